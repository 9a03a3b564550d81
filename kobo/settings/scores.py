"""The thresholds behind regimes, scores, forecasts and reports."""

from typing import Annotated, Literal

from pydantic import Field

from kobo.settings.base import Count, Method, OpenShare, Positive, Section, Share


class RegimeSettings(Section):
    """The levels of the VIX, the yearly return and the interest rate that define each market regime."""

    high_vix: Positive = 30
    calm_vix: Positive = 20
    bear_vix: Positive = 25
    bull_return: float = 0.10
    bear_return: float = 0.0
    high_rate: float = 3.0
    carry_days: Count = 7
    monthly_carry_days: Count = 62
    hold_days: Count = 5


class CredibilitySettings(Section):
    """The choice of credibility method, and the parameters of `multi_factor`'s steps."""

    method: Method = "adaptive"
    interval_level: OpenShare = 0.95
    count_replays: bool = False
    half_life_days: Positive = 730.5
    agent_half_life_days: dict[str, Positive] = {}
    context_min_calls: Count = 10
    context_close_weight: Share = 0.7
    context_loose_weight: Share = 0.3
    regime_many_calls: Count = 50
    regime_many_weight: Share = 0.7
    regime_few_calls: Count = 10
    regime_few_weight: Share = 0.3
    trend_block_days: Count = 28
    trend_blocks: Annotated[int, Field(ge=3)] = 13
    trend_min_blocks: Annotated[int, Field(ge=3)] = 8
    trend_min_r2: Share = 0.3
    trend_max_p: OpenShare = 0.05
    trend_weight: Share = 0.3
    trend_ahead_days: Positive = 182.625


class AdaptiveSettings(Section):
    """The half-lives of the `adaptive` method. Where several are listed, it learns which predict best."""

    level_half_lives_days: Annotated[tuple[Positive, ...], Field(min_length=1)] = (7, 14, 30, 90, 365, 1461)
    form_half_lives_days: Annotated[tuple[Positive, ...], Field(min_length=1)] = (90, 180, 365)
    lasting_half_life_days: Positive = 730
    # The log likelihood of each half-life is divided by this, because neighbouring questions are not
    # independent.
    caution: Positive = 4


class BacktestSettings(Section):
    max_horizon_days: Positive = 182
    steps_per_horizon: Count = 6
    min_calls: Count = 5


class CalibrationSettings(Section):
    calibrator: Literal["auto", "platt", "temperature", "isotonic", "none"] = "auto"
    min_calls: Count = 10
    min_domain_calls: Count = 30
    # With this many calls, an agent's own calibration curve gets half of the weight.
    prior_calls: Positive = 20
    refit_growth: Annotated[float, Field(ge=1)] = 1.3
    refit_days: Count = 180


class AbstentionSettings(Section):
    """With probability `confidence`, the error rate among the answered calls is at most `alpha`."""

    alpha: OpenShare = 0.05
    domain_alpha: dict[str, OpenShare] = {}
    confidence: OpenShare = 0.90
    min_questions: Count = 100

    def alpha_in(self, domain: str) -> float:
        """The alpha of a domain, whose name is given in lower case."""
        return {name.lower(): alpha for name, alpha in self.domain_alpha.items()}.get(domain, self.alpha)


class PoolingSettings(Section):
    # "credibility" is the weighted mean alone, which is one of the pools that "mixed" blends.
    method: Literal["mixed", "credibility"] = "mixed"
    # A pool's share of the mix is in proportion to exp(-mix_rate * its log loss so far).
    mix_rate: Positive = 0.2
    # These two belong to the exponential weights.
    learning_rate: Positive = 2
    fixed_share: OpenShare = 0.01
    max_credibility: Annotated[float, Field(gt=0.5, lt=1)] = 0.98
    min_weight: Positive = 0.01
    copy_distance: Positive = 0.25
    min_questions: Count = 20


class NumberSettings(Section):
    """How estimates are graded and pooled."""

    # The share of the outcome by which an estimate may miss, where its question gives no tolerance.
    tolerance: Positive = 0.10
    # An agent's weight is in proportion to exp(-weight_rate * its past loss relative to the median's).
    weight_rate: Annotated[float, Field(ge=0, le=100)] = 10
    half_life_days: Positive = 84
    # Where outcomes are rare, the half-life lasts until this many have come.
    half_life_questions: Count = 20
    # Every record begins with this many imaginary questions at this relative loss.
    prior_questions: Positive = 10
    prior_relative_loss: Positive = 1.2


class RoutingSettings(Section):
    """Whom to ask, and when to stop."""

    # Everyone is asked until this many questions have an outcome, and then on one in `ask_all_every`.
    warm_up_questions: Count = 40
    ask_all_every: Annotated[int, Field(ge=2)] = 10
    # How many agents have been asked by the end of each stage. A last stage asks the rest.
    stages: Annotated[tuple[Count, ...], Field(min_length=1)] = (1, 2, 3, 5, 7)
    stop_at: OpenShare = 0.9
    # Agents are ordered by their odds of being right over their cost to this power. 0 ignores cost.
    cost_exponent: Annotated[float, Field(ge=0)] = 0.5


class TuningSettings(Section):
    # The most recent share of the calls. The search never sees them, and its winner is judged on them.
    held_out_share: OpenShare = 0.3
    min_questions: Count = 100
    # The smallest fall in the Brier score that is worth a change.
    min_gain: Share = 0.001
    promotes: bool = True
    # The share of live questions that are pooled with the challenger's settings. At 0 the challenger is
    # scored but never used.
    live_share: Share = 0.0
    min_resolution_accuracy: Share = 0.80
    max_override_rate: Share = 0.25
    max_latency_ms: Positive = 500


class OverrideSettings(Section):
    """How people's overrides of an agent lower its score, and when they are flagged."""

    window_days: Count = 365
    min_reviews: Count = 10
    moderate_rate: Share = 0.20
    moderate_factor: Share = 0.85
    high_rate: Share = 0.40
    high_factor: Share = 0.70
    flag_rate: Share = 0.30
    flag_months: Count = 3
    flag_context_share: Share = 0.60
    flag_context_overrides: Count = 5


class ResolutionSettings(Section):
    """When credibility may settle a disagreement, or assign a lesson, without a person."""

    min_calls: Count = 10
    min_gap: Share = 0.25
    # In a council, an agent also prevails if it won this share of the questions on which the two differed.
    min_win_share: Share = 0.8
    lesson_min_score: Share = 0.70
    lesson_min_calls: Count = 20


class AttributionSettings(Section):
    """The parameters of the Shapley games that split credit among agents."""

    threshold: float = 0.6
    smoothness: Positive = 0.05
    risk_weight: Share = 0.3
    signal_support: tuple[Share, Share, Share, Share, Share] = (1.0, 0.7, 0.4, 0.15, 0.0)
    max_exact_agents: Annotated[int, Field(ge=1, le=20)] = 16
    permutations: Annotated[int, Field(ge=4)] = 1000
    seed: Annotated[int, Field(ge=0)] = 0


class EloSettings(Section):
    start: float = 1000
    k_factor: Positive = 32
    use_shapley_attribution: bool = True


class MetricSettings(Section):
    ece_bins: Count = 10
    ece_target: Share = 0.05


class ReportSettings(Section):
    """How much evidence the report needs for a verdict on an agent."""

    min_observations: Count = 10
    doubtful_share: Share = 0.05
    min_periods: Count = 5
    verdict_level: OpenShare = 0.95
    drop_gap: Share = 0.05
    drop_brier_gap: Share = 0.02
    # The shares of wealth that the evidence bets in each period, for verdicts and for changes.
    bets: Annotated[tuple[OpenShare, ...], Field(min_length=1)] = (0.1, 0.2, 0.4, 0.7)
    change_bets: Annotated[tuple[OpenShare, ...], Field(min_length=1)] = (0.2, 0.4, 0.7)
    change_alarm: Count = 300
    # The same for an agent with several calls a day.
    change_alarm_when_busy: Count = 1000
    # How many calls set an agent's usual level, before any change from it is looked for.
    change_min_calls: Count = 50
    recent_share: OpenShare = 0.33
    # A log on at most this many days, one of which has this many questions, is read as one batch.
    batch_days: Count = 5
    batch_questions: Count = 10
