"""Every threshold, typed. A workspace overrides them in its kobo.toml."""

import tomllib
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from kobo.errors import KoboError, unknown_name

Share = Annotated[float, Field(ge=0, le=1)]
OpenShare = Annotated[float, Field(gt=0, lt=1)]
Positive = Annotated[float, Field(gt=0)]
Count = Annotated[int, Field(ge=1)]
Method = Literal["simple", "multi_factor", "adaptive"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class RegimeSettings(Section):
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
    level_half_lives_days: Annotated[tuple[Positive, ...], Field(min_length=1)] = (7, 14, 30, 90, 365, 1461)
    form_half_lives_days: Annotated[tuple[Positive, ...], Field(min_length=1)] = (90, 180, 365)
    lasting_half_life_days: Positive = 730
    # Evidence for a half-life is divided by this, since neighbouring questions are not independent.
    caution: Positive = 4


class BacktestSettings(Section):
    max_horizon_days: Positive = 182
    steps_per_horizon: Count = 6
    min_calls: Count = 5


class CalibrationSettings(Section):
    calibrator: Literal["auto", "platt", "temperature", "isotonic", "none"] = "auto"
    min_calls: Count = 10
    min_domain_calls: Count = 30
    # An agent's own curve counts for half once it has this many calls.
    prior_calls: Positive = 20
    refit_growth: Annotated[float, Field(ge=1)] = 1.3
    refit_days: Count = 180


class AbstentionSettings(Section):
    alpha: OpenShare = 0.05
    domain_alpha: dict[str, OpenShare] = {}
    confidence: OpenShare = 0.90
    min_questions: Count = 100


class PoolingSettings(Section):
    max_credibility: Annotated[float, Field(gt=0.5, lt=1)] = 0.98
    min_weight: Positive = 0.01
    copy_distance: Positive = 0.25
    min_questions: Count = 20


class TuningSettings(Section):
    # The latest share of the calls, which a search never sees and on which its winner is judged.
    held_out_share: OpenShare = 0.3
    min_questions: Count = 100
    # The least fall in the Brier score that is worth a change.
    min_gain: Share = 0.001
    promotes: bool = True
    # The share of live questions that are pooled with the challenger's settings. 0 keeps it in shadow.
    live_share: Share = 0.0
    min_resolution_accuracy: Share = 0.80
    max_override_rate: Share = 0.25
    max_latency_ms: Positive = 500


class OverrideSettings(Section):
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
    min_calls: Count = 10
    min_gap: Share = 0.25
    lesson_min_score: Share = 0.70
    lesson_min_calls: Count = 20


class AttributionSettings(Section):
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
    min_observations: Count = 10
    doubtful_share: Share = 0.05
    min_periods: Count = 5
    verdict_level: OpenShare = 0.95
    drop_gap: Share = 0.05
    recent_share: OpenShare = 0.33


class MarketSettings(Section):
    fred_url: str = "https://api.stlouisfed.org/fred"
    timeout_seconds: Positive = 20
    attempts: Count = 3
    max_gap_days: Count = 7
    max_seam_move: Positive = 0.25
    # Outside these bounds an import is questioned. They sit well clear of anything on record.
    vix_range: tuple[float, float] = (7, 150)
    fed_funds_range: tuple[float, float] = (-1, 25)
    min_index_level: Positive = 90
    max_index_jump: Positive = 0.5
    max_disagreement: Positive = 0.05
    split_tolerance: OpenShare = 0.08


class MemorySettings(Section):
    embeddings: Literal["local", "openai", "none"] = "local"
    # For "local", a Hugging Face repository or a folder with onnx/model.onnx and tokenizer.json.
    embedding_model: str = "Xenova/all-MiniLM-L6-v2"
    embedding_url: str = "https://api.openai.com/v1"
    # Such as cross-encoder/ms-marco-MiniLM-L6-v2.
    reranker: str = ""
    use_keywords: bool = True
    use_authors_and_dates: bool = True
    use_summaries: bool = True
    thread_share: Share = 0.4
    hops: Annotated[int, Field(ge=0, le=3)] = 2
    entity_weight: Share = 0.8
    causal_weight: Share = 0.4
    semantic_weight: Share = 0.0
    # The graph that a question's kind leans on counts this many times over.
    asked_graph_factor: Positive = 1.5
    fusion_k: Positive = 10
    similar_cosine: Share = 0.6
    enough_evidence: Share = 0.45
    budget_tokens: Count = 4000
    # How long outcomes and reviews stay in memory after they were recorded. 0 is for ever.
    episode_days: Annotated[int, Field(ge=0, le=36_500)] = 90


class ScheduleSettings(Section):
    time_zone: str = "UTC"
    daily: str = "0 6 * * *"
    weekly: str = "0 7 * * 1"
    monthly: str = "0 8 1 * *"
    sensor_seconds: Count = 15
    # After a failed refresh the sensor waits this long, and twice as long after each further one.
    retry_seconds: Count = 60
    max_retry_seconds: Count = 3600
    inbox_quiet_seconds: Annotated[float, Field(ge=0)] = 5

    @field_validator("time_zone")
    @classmethod
    def _is_a_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(f"{name!r} is not a time zone such as 'Europe/London'") from None
        return name


class Era(Section):
    """A past span in which a promotion gave some settings other values than they have now."""

    until: datetime
    values: dict[str, Any]


class Promoted(Section):
    """What the ledger's promotions add. kobo.toml cannot set it."""

    earlier: tuple[Era, ...] = ()
    challenger: dict[str, Any] = {}


class Settings(Section):
    regimes: RegimeSettings = RegimeSettings()
    credibility: CredibilitySettings = CredibilitySettings()
    adaptive: AdaptiveSettings = AdaptiveSettings()
    backtest: BacktestSettings = BacktestSettings()
    calibration: CalibrationSettings = CalibrationSettings()
    abstention: AbstentionSettings = AbstentionSettings()
    pooling: PoolingSettings = PoolingSettings()
    overrides: OverrideSettings = OverrideSettings()
    resolution: ResolutionSettings = ResolutionSettings()
    attribution: AttributionSettings = AttributionSettings()
    elo: EloSettings = EloSettings()
    metrics: MetricSettings = MetricSettings()
    report: ReportSettings = ReportSettings()
    market: MarketSettings = MarketSettings()
    memory: MemorySettings = MemorySettings()
    schedule: ScheduleSettings = ScheduleSettings()
    tuning: TuningSettings = TuningSettings()
    promoted: Promoted = Promoted()

    def flattened(self) -> dict[str, Any]:
        """Every value under its dotted name, such as `credibility.half_life_days`."""
        return {
            f"{section}.{name}": value
            for section, values in self.model_dump(mode="json", exclude={"promoted"}).items()
            for name, value in values.items()
        }

    def pinned(self) -> set[str]:
        """The dotted names that kobo.toml sets."""
        return {
            f"{section}.{name}"
            for section in self.model_fields_set
            for name in getattr(self, section).model_fields_set
        }

    def changed(self, values: Mapping[str, Any]) -> "Settings":
        """These settings with some dotted names given other values, and as if they had always been so."""
        sections = self.model_dump(exclude={"promoted"})
        for dotted, value in values.items():
            section, _, name = dotted.partition(".")
            if name not in sections.get(section, ()):
                raise unknown_name("setting", dotted, self.flattened())
            sections[section][name] = value
        try:
            return Settings.model_validate(sections)
        except ValidationError as error:
            raise KoboError(describe_problems(error)) from None


def load_settings(path: Path) -> Settings:
    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if "promoted" in written:
            raise KoboError(f"{path}: promoted: there is no such setting")
        return Settings.model_validate(written)
    except FileNotFoundError:
        return Settings()
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise KoboError(f"{path} is not valid TOML: {error}") from None
    except ValidationError as error:
        raise KoboError(f"{path}: {describe_problems(error)}") from None


def describe_problems(error: ValidationError) -> str:
    return "; ".join(
        f"{'.'.join(map(str, problem['loc']))}: "
        + ("there is no such setting" if problem["type"] == "extra_forbidden" else problem["msg"])
        for problem in error.errors()
    )
