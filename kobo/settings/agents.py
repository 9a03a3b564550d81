"""Settings for running agents: memory, models, gates, councils, autonomy, tools, evals and the app."""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Literal

from pydantic import Field, ValidationError, WrapValidator
from pydantic_core import PydanticCustomError

from kobo.settings.base import Count, Dollars, OpenShare, Positive, Section, Share, Tier


class MemorySettings(Section):
    """How memory is indexed and searched."""

    embeddings: Literal["local", "openai", "none"] = "local"
    # For "local", a Hugging Face repository or a folder with onnx/model.onnx and tokenizer.json.
    embedding_model: str = "Xenova/all-MiniLM-L6-v2"
    embedding_url: str = "https://api.openai.com/v1"
    # An optional cross-encoder that reranks the best hits, such as cross-encoder/ms-marco-MiniLM-L6-v2.
    reranker: str = ""
    use_keywords: bool = True
    use_authors_and_dates: bool = True
    use_summaries: bool = True
    thread_share: Share = 0.4
    hops: Annotated[int, Field(ge=0, le=3)] = 1
    entity_weight: Share = 0.8
    causal_weight: Share = 0.4
    semantic_weight: Share = 0.0
    # Multiplies the weight of the graph that suits the query, such as the causal graph for "why".
    asked_graph_factor: Positive = 1.5
    # The constant k of reciprocal rank fusion, which scores a rank as 1 / (k + rank).
    fusion_k: Positive = 10
    similar_cosine: Share = 0.6
    enough_evidence: Share = 0.45
    budget_tokens: Count = 4000
    # How long outcomes and reviews stay in memory after they were recorded. 0 keeps them for ever.
    episode_days: Annotated[int, Field(ge=0, le=36_500)] = 90


Effort = Literal["low", "medium", "high", "xhigh", "max"]
_MAX_TOKENS: dict[Tier, int] = {"t1": 16_000, "t2": 8000, "t3": 4000, "t4": 2000}
_EFFORT: dict[Tier, Effort] = {"t1": "high", "t2": "medium", "t3": "low", "t4": "low"}


def _one_or_by_tier(wanted: str) -> WrapValidator:
    """Say what a setting takes in one sentence. Pydantic would complain of each of its two forms."""

    def validate(value: object, usual_validation: Callable[[object], object]) -> object:
        parts = value.values() if isinstance(value, dict) else [value]
        if not any(isinstance(each, bool) for each in parts):
            with suppress(ValidationError):
                return usual_validation(value)
        raise PydanticCustomError("one_or_by_tier", "give {wanted}", {"wanted": wanted})

    return WrapValidator(validate)


class ModelSettings(Section):
    """Which language model serves each tier, and the limits on spending and waiting."""

    enabled: bool = True
    t1: str = "claude-opus-5-6"
    t2: str = "claude-sonnet-5-6"
    t3: str = "claude-haiku-5-5"
    anthropic_url: str = ""
    # An OpenAI-compatible server. It is the fallback, or the only provider if there is no Anthropic key.
    openai_url: str = ""
    openai_model: str = ""
    openai_tiers: dict[Tier, str] = {}
    # Whether to ask for token probabilities. Most hosted models refuse, so "auto" asks only your own server.
    openai_logprobs: bool | Literal["auto"] = "auto"
    # A server for tier T4. Without one, T4's requests go to T3.
    t4_url: str = ""
    t4_model: str = ""
    # Whether T4's requests may go to T3's models when that server fails.
    t4_fallback: bool = False
    # Tuning and training set these three when they promote a model.
    t4_base: str = ""
    t4_adapter: str = ""
    router_words: dict[str, float] = {}
    # Dollars for a million tokens in and out, by model. They override the list prices.
    prices: dict[str, tuple[Dollars, Dollars]] = {}
    month_budget_usd: Dollars = 15
    run_budget_usd: Dollars = 2
    # The limit on a reply and the thinking before it: one number, or one for each tier.
    max_tokens: Annotated[
        Count | dict[Tier, Count],
        _one_or_by_tier("a whole number above 0, or one for each tier, as in { t1 = 20000, t2 = 12000 }"),
    ] = _MAX_TOKENS
    effort: Annotated[
        Effort | dict[Tier, Effort],
        _one_or_by_tier(
            '"low", "medium", "high", "xhigh" or "max", or one for each tier, as in { t2 = "high" }'
        ),
    ] = _EFFORT
    timeout_seconds: Positive = 300
    attempts: Count = 3
    retry_seconds: Positive = 1
    max_wait_seconds: Positive = 90
    # A model that has been slower than this, or failed more often, over the last minute is tried last.
    slow_seconds: dict[Tier, Positive] = {"t1": 90, "t2": 45, "t3": 15}
    max_error_rate: Share = 0.05

    def max_tokens_of(self, tier: Tier) -> int:
        return self.max_tokens if isinstance(self.max_tokens, int) else (_MAX_TOKENS | self.max_tokens)[tier]

    def effort_of(self, tier: Tier) -> Effort:
        return self.effort if isinstance(self.effort, str) else (_EFFORT | self.effort)[tier]


class GateSettings(Section):
    """The checks that a model's answer must pass: its claims, its consistency and its confidence."""

    # The number of drafts made for each answer. All but the first serve only to measure its consistency.
    samples: Annotated[int, Field(ge=1, le=10)] = 2
    verifies: bool = True
    # A local entailment model that checks claims in place of a language model, such as
    # cross-encoder/nli-deberta-v3-xsmall.
    entailment_model: str = ""
    low_claim_confidence: Share = 0.5
    coverage_weight: Share = 0.35
    consistency_weight: Share = 0.25
    unflagged_weight: Share = 0.25
    token_probability_weight: Share = 0.15
    min_answer_confidence: Share = 0.5
    cache_hours: Annotated[float, Field(ge=0, le=1e5)] = 24
    cache_cosine: Share = 0.92


class CouncilSettings(Section):
    # The members for each kind of decision. For a kind that is not listed, the personas decide who sits.
    members: dict[str, tuple[str, ...]] = {}
    rounds: Annotated[int, Field(ge=0, le=5)] = 1
    quorum: Share = 0.6
    min_consensus: OpenShare = 0.4
    # Symbols, each with a horizon in trading days, that get a council when the regime changes.
    watch: dict[str, Count] = {}


class AutonomySettings(Section):
    """When an agent's work may be approved without a person."""

    decay_per_day: Positive = 0.02
    min_reviews: Count = 10
    # The score needed for each of the tiers notify, auto and full.
    tier_thresholds: tuple[Share, Share, Share] = (0.3, 0.6, 0.8)
    min_confidence: Share = 0.85
    window_hours: Annotated[float, Field(gt=0, le=1e5)] = 24
    max_assumptions_per_100_words: Positive = 3


class ToolServer(Section):
    """An MCP server whose tools agents may call."""

    command: Annotated[tuple[str, ...], Field(min_length=1)]
    # The names of the environment variables that are passed to the server.
    env: tuple[str, ...] = ()
    # The roles that may use each tool. A tool that is listed in neither is refused.
    reads: dict[str, tuple[str, ...]] = {}
    writes: dict[str, tuple[str, ...]] = {}
    timeout_seconds: Positive = 60


class ToolSettings(Section):
    servers: dict[str, ToolServer] = {}
    code_roles: tuple[str, ...] = ("builder",)


class WebSettings(Section):
    # Further host names that the app answers to, such as that of a proxy in front of it.
    allowed_hosts: tuple[str, ...] = ()
    # Whether the JSON API needs KOBO_API_TOKEN even on loopback.
    requires_api_token: bool = False


class EvalSettings(Section):
    # The smallest gain in the pass rate that is worth shipping.
    min_effect: Share = 0.05
    nightly_budget_usd: Dollars = 0
