"""The thresholds behind regimes, scores, forecasts and reports."""

from typing import Annotated, Literal

from pydantic import Field

from kobo.settings.base import Count, Method, OpenShare, Positive, Section, Share


class RegimeSettings(Section):
    """The levels that define each market regime. See docs/explanations/grading.md."""

    # A VIX above this is `high_volatility`.
    high_vix: Positive = 30
    # `bull_low_rates` needs a VIX under this.
    calm_vix: Positive = 20
    # `bear_high_rates` needs a VIX above this.
    bear_vix: Positive = 25
    # A bull regime needs the S&P 500's return over the past year to be at least this.
    bull_return: float = 0.10
    # A bear regime needs that return to be under this.
    bear_return: float = 0.0
    # The Fed Funds rate, in percent, from which rates count as high.
    high_rate: float = 3.0
    # How long a daily value stands in for missing ones. After that the regime is `unknown`.
    carry_days: Count = 7
    # The same for a monthly Fed Funds rate.
    monthly_carry_days: Count = 62
    # How many trading days a new regime must hold before it convenes councils.
    hold_days: Count = 5


class CredibilitySettings(Section):
    """How credibility is scored. See docs/explanations/credibility.md.

    The keys after `half_life_days` belong to the steps of the method `multi_factor`.
    """

    # The method of scoring: "adaptive", "multi_factor" or "simple" (the plain mean).
    method: Method = "adaptive"
    # The confidence level of the intervals.
    interval_level: OpenShare = 0.95
    # Whether to count replayed calls by a language model or your own function, which may already know what
    # happened after those dates.
    count_replays: bool = False
    # In `multi_factor`, the age at which a call counts half as much as a new one. In `adaptive`, a record
    # counts as half as many calls once its team has been inactive for this long, which widens the interval.
    half_life_days: Positive = 730.5
    # Another half-life for an agent, as in `{ critic = 90 }`.
    agent_half_life_days: dict[str, Positive] = {}
    # How many calls must match a context for the context to count.
    context_min_calls: Count = 10
    # The weight of the accuracy on calls that match two thirds of the context.
    context_close_weight: Share = 0.7
    # The weight of the accuracy on calls that match one third of the context.
    context_loose_weight: Share = 0.3
    # How many calls in the current regime earn `regime_many_weight`.
    regime_many_calls: Count = 50
    # The weight of the accuracy in the current regime, with many calls.
    regime_many_weight: Share = 0.7
    # How many calls in the current regime earn `regime_few_weight`.
    regime_few_calls: Count = 10
    # The weight of the accuracy in the current regime, with few calls.
    regime_few_weight: Share = 0.3
    # The trend is a line fitted to the accuracy in blocks of this many days.
    trend_block_days: Count = 28
    # How many of the latest blocks the line is fitted to.
    trend_blocks: Annotated[int, Field(ge=3)] = 13
    # How many of those blocks must have calls.
    trend_min_blocks: Annotated[int, Field(ge=3)] = 8
    # A trend counts only if its R² is above this.
    trend_min_r2: Share = 0.3
    # A trend counts only if its p-value is under this.
    trend_max_p: OpenShare = 0.05
    # The share of the trend's expected change that is added to the score.
    trend_weight: Share = 0.3
    # How far ahead the trend is projected.
    trend_ahead_days: Positive = 182.625


class AdaptiveSettings(Section):
    """The half-lives of the credibility method `adaptive`. See docs/explanations/credibility.md."""

    # The half-lives tried for the team's recent accuracy. Those that predict best get the most weight.
    level_half_lives_days: Annotated[tuple[Positive, ...], Field(min_length=1)] = (7, 14, 30, 90, 365, 1461)
    # The half-lives tried for an agent's recent form.
    form_half_lives_days: Annotated[tuple[Positive, ...], Field(min_length=1)] = (90, 180, 365)
    # The half-life of an agent's lasting edge over its teammates.
    lasting_half_life_days: Positive = 730
    # How much evidence it takes to favour one half-life over the others. Higher values keep their weights
    # more even. Each half-life's log likelihood is divided by this, because neighbouring questions are not
    # independent.
    caution: Positive = 4


class BacktestSettings(Section):
    """How `kobo backtest` tests the scores on the past. See docs/explanations/backtests.md."""

    # How far ahead scores are tested. A quarter of the log's span is used if that is shorter.
    max_horizon_days: Positive = 182
    # How many dates are tested within each horizon.
    steps_per_horizon: Count = 6
    # How many calls an agent needs before a date, and in the horizon after it, to be tested there.
    min_calls: Count = 5


class CalibrationSettings(Section):
    """How stated confidence becomes the chance of being right. See docs/explanations/calibration.md."""

    # "platt", "temperature", "isotonic" or "none". "auto" uses whichever has predicted best so far.
    calibrator: Literal["auto", "platt", "temperature", "isotonic", "none"] = "auto"
    # How many graded calls the first calibration curve needs.
    min_calls: Count = 10
    # How many graded calls a curve for one domain needs.
    min_domain_calls: Count = 30
    # With this many calls, an agent's own curve gets half of the weight, and its team's curve the rest.
    prior_calls: Positive = 20
    # A curve is fitted again when its record has grown by this factor.
    refit_growth: Annotated[float, Field(ge=1)] = 1.3
    # A curve is also fitted again after this many days, if enough calls are new.
    refit_days: Count = 180


class AbstentionSettings(Section):
    """When an answer may stand without a person. See docs/explanations/calibration.md."""

    # The highest error rate that you allow among the answers that stand without a person.
    alpha: OpenShare = 0.05
    # Another alpha for a domain, as in `{ trivia = 0.15 }`.
    domain_alpha: dict[str, OpenShare] = {}
    # How sure KOBO must be that the error rate is at most alpha.
    confidence: OpenShare = 0.90
    # A threshold of confidence can be certified only after this many settled questions have reached it.
    min_questions: Count = 100

    def alpha_in(self, domain: str) -> float:
        """The alpha of a domain, whose name is given in lower case."""
        return {name.lower(): alpha for name, alpha in self.domain_alpha.items()}.get(domain, self.alpha)


class PoolingSettings(Section):
    """How the calls on a question become the team's answer. See docs/explanations/pooling.md."""

    # "mixed" blends five ways of pooling. "credibility" uses only the mean weighted by credibility.
    method: Literal["mixed", "credibility"] = "mixed"
    # How fast the mix favours the better pools. A pool's share is in proportion to `exp(-mix_rate * its log
    # loss so far)`.
    mix_rate: Positive = 0.2
    # How fast the `exponential` pool moves weight to the agents that do well.
    learning_rate: Positive = 2
    # How far the `exponential` pool's weights return toward equal with each call.
    fixed_share: OpenShare = 0.01
    # For weights, credibility is capped at this, and floored at 1 minus this.
    max_credibility: Annotated[float, Field(gt=0.5, lt=1)] = 0.98
    # The least weight that an agent gets in the `credibility` pool.
    min_weight: Positive = 0.01
    # How alike two agents must be to start sharing one vote. The squared distance between their forecasts
    # must be under this share of their squared errors, and also under this share of their usual squared
    # distance from other agents.
    copy_distance: Positive = 0.25
    # How many settled questions are needed before the `credibility` pool is recalibrated.
    min_questions: Count = 20


class NumberSettings(Section):
    """How estimates of a number are graded and pooled. See docs/explanations/numbers.md."""

    # The share of the outcome by which an estimate may miss, where its question gives no tolerance.
    tolerance: Positive = 0.10
    # How strongly the pool favours accurate agents. A weight is in proportion to `exp(-weight_rate * the
    # agent's past loss relative to the median's)`.
    weight_rate: Annotated[float, Field(ge=0, le=100)] = 10
    # The age at which a past loss counts half as much as a new one.
    half_life_days: Positive = 84
    # The half-life is this many outcomes instead, if they take longer than `half_life_days` to arrive.
    half_life_questions: Count = 20
    # Every agent's record begins with this many imaginary questions.
    prior_questions: Positive = 10
    # The relative loss on those imaginary questions. Above 1, a newcomer starts with less weight.
    prior_relative_loss: Positive = 1.2


class RoutingSettings(Section):
    """Whom to ask, and when to stop. See docs/explanations/routing.md."""

    # Every agent is asked until this many questions have an outcome.
    warm_up_questions: Count = 40
    # After that, every agent is asked on one question in this many, so that no record goes stale.
    ask_all_every: Annotated[int, Field(ge=2)] = 10
    # How many agents have been asked by the end of each stage. A last stage asks the rest.
    stages: Annotated[tuple[Count, ...], Field(min_length=1)] = (1, 2, 3, 5, 7)
    # Routing stops after the first stage at which the answer is this likely.
    stop_at: OpenShare = 0.9
    # How much cost matters. Agents are asked in order of `odds of being right / cost ** cost_exponent`,
    # highest first. 0 ignores cost.
    cost_exponent: Annotated[float, Field(ge=0)] = 0.5


class TuningSettings(Section):
    """When tuned settings are put in force, and when a check warns of poor results.

    See docs/explanations/tuning.md.
    """

    # The share of the calls, counted back from the newest, that is hidden from the search. The search's
    # winner is judged on those calls.
    held_out_share: OpenShare = 0.3
    # How many graded questions a search needs.
    min_questions: Count = 100
    # The smallest fall in the Brier score that is worth a change.
    min_gain: Share = 0.001
    # Whether winning settings are put in force automatically.
    promotes: bool = True
    # The share of live questions that are pooled with the challenger's settings. At 0 the challenger is
    # scored but never used.
    live_share: Share = 0.0
    # A check warns if credibility picks the right side in less than this share of the disagreements that it
    # settles.
    min_resolution_accuracy: Share = 0.80
    # A check warns if more than this share of reviews are overrides.
    max_override_rate: Share = 0.25
    # A check warns if one credibility score takes longer than this.
    max_latency_ms: Positive = 500


class OverrideSettings(Section):
    """What follows when people override an agent. See docs/explanations/credibility.md.

    Overrides lower only the score of the method `multi_factor`.
    """

    # How far back reviews count.
    window_days: Count = 365
    # How many reviews an agent needs before its overrides count.
    min_reviews: Count = 10
    # Above this share of overrides, the score is multiplied by `moderate_factor`.
    moderate_rate: Share = 0.20
    # The multiplier for a moderate rate of overrides.
    moderate_factor: Share = 0.85
    # Above this share of overrides, the score is multiplied by `high_factor` instead.
    high_rate: Share = 0.40
    # The multiplier for a high rate of overrides.
    high_factor: Share = 0.70
    # Overrides are flagged as persistent if their share is above this month after month.
    flag_rate: Share = 0.30
    # How many months in a row that takes.
    flag_months: Count = 3
    # A context is flagged if at least this share of an agent's overrides fall in it, and that is more than
    # the context's share of all the agent's reviews.
    flag_context_share: Share = 0.60
    # How many overrides an agent needs before any context is flagged.
    flag_context_overrides: Count = 5


class ResolutionSettings(Section):
    """When credibility may settle a disagreement or assign a lesson. See docs/explanations/councils.md."""

    # How many graded calls each side of a disagreement needs.
    min_calls: Count = 10
    # The lead in credibility that one side needs to prevail. The lead must also be more than noise.
    min_gap: Share = 0.25
    # When two members of a council disagree, one also prevails if it was right on this share of the past
    # questions on which they differed.
    min_win_share: Share = 0.8
    # The lesson from a bad decision goes to an agent only if its credibility is above this.
    lesson_min_score: Share = 0.70
    # That agent must also have more graded calls than this. Otherwise the lesson goes to a person.
    lesson_min_calls: Count = 20


class AttributionSettings(Section):
    """The Shapley games that split credit among agents. See docs/explanations/credit.md."""

    # The weighted support that a group of agents needs to carry a decision.
    threshold: float = 0.6
    # How soft that threshold is in the game `smooth`.
    smoothness: Positive = 0.05
    # A risky decision needs more support: its `risk`, times this, is added to `threshold`.
    risk_weight: Share = 0.3
    # How much the signals strong_bull, bull, neutral, bear and strong_bear support "up". The order is
    # reversed for "down".
    signal_support: tuple[Share, Share, Share, Share, Share] = (1.0, 0.7, 0.4, 0.15, 0.0)
    # Shapley values are exact for up to this many agents, and sampled for more.
    max_exact_agents: Annotated[int, Field(ge=1, le=20)] = 16
    # When Shapley values are sampled, at least this many random orderings of the agents are used.
    permutations: Annotated[int, Field(ge=4)] = 1000
    # The random seed of that sample.
    seed: Annotated[int, Field(ge=0)] = 0


class EloSettings(Section):
    """The Elo ratings of agents' variants. See docs/explanations/credit.md."""

    # Each variant's first rating.
    start: float = 1000
    # How far one question can move a rating.
    k_factor: Positive = 32
    # Whether a variant's result on a question is its Shapley credit. Otherwise it is the call's grade.
    use_shapley_attribution: bool = True


class MetricSettings(Section):
    """The expected calibration error (ECE) in the table `eval_metrics`. See docs/explanations/verdicts.md."""

    # How many equal bins of confidence the ECE is measured over.
    ece_bins: Count = 10
    # The ECE that an agent should stay under.
    ece_target: Share = 0.05


class ReportSettings(Section):
    """How much evidence the report needs for a verdict on an agent. See docs/explanations/verdicts.md."""

    # There is no verdict on fewer graded calls than this.
    min_observations: Count = 10
    # There is no verdict if more than this share of the agent's grades are doubtful.
    doubtful_share: Share = 0.05
    # There is no verdict on fewer periods than this. A period is usually a day, or one question of a batch.
    min_periods: Count = 5
    # The confidence that "clearly" stands for, in verdicts and in `kobo compare`.
    verdict_level: OpenShare = 0.95
    # An agent that clearly trails its teammates is dropped if the gap in accuracy is at least this.
    drop_gap: Share = 0.05
    # The same for a forecaster's gap in Brier score.
    drop_brier_gap: Share = 0.02
    # The evidence for a verdict is an e-process, which works like a gambler who bets on each period's result:
    # the more the gambler wins, the stronger the evidence. Each number here is a share of the gambler's money
    # to stake.
    bets: Annotated[tuple[OpenShare, ...], Field(min_length=1)] = (0.1, 0.2, 0.4, 0.7)
    # The stakes, as in `bets`, of the e-process that tests whether an agent has got better or worse.
    change_bets: Annotated[tuple[OpenShare, ...], Field(min_length=1)] = (0.2, 0.4, 0.7)
    # How much of that evidence raises the alarm. Higher values give fewer false alarms, and later true ones.
    change_alarm: Count = 300
    # The same for an agent with several calls a day.
    change_alarm_when_busy: Count = 1000
    # How many calls set an agent's usual level, before any change from it is looked for.
    change_min_calls: Count = 50
    # The share of an agent's calls, counted back from the newest, that are recent. There is no verdict if the
    # agent is ahead over its whole record but behind on its recent calls, or the reverse.
    recent_share: OpenShare = 0.33
    # A log on at most this many days can be read as one batch, in which each question is a period.
    batch_days: Count = 5
    # To be read as a batch, the log also needs this many questions on one of its days.
    batch_questions: Count = 10
