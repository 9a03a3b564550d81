"""Memory, models, gates and councils."""

from typing import Annotated, Literal

from pydantic import Field

from kobo.settings.base import Count, Dollars, OpenShare, Positive, Section, Share, Tier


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
    hops: Annotated[int, Field(ge=0, le=3)] = 1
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


# List prices in dollars for a million tokens in and out. They change, so `prices` overrules them.
_KNOWN_PRICES = {
    "claude-opus-4-6": (5.0, 25.0),
    "claude-sonnet-4-6": (3.0, 15.0),
    "claude-haiku-4-5": (1.0, 5.0),
    "gpt-4o": (2.5, 10.0),
    "gpt-4o-mini": (0.15, 0.6),
}


class ModelSettings(Section):
    enabled: bool = True
    t1: str = "claude-opus-4-6"
    t2: str = "claude-sonnet-4-6"
    t3: str = "claude-haiku-4-5"
    anthropic_url: str = ""
    # An OpenAI-compatible server: the fallback, or with no Anthropic key the only one.
    openai_url: str = ""
    openai_model: str = ""
    openai_tiers: dict[Tier, str] = {}
    # Some models refuse a request that asks for token probabilities.
    openai_logprobs: bool = True
    # A server for tier T4, which otherwise falls to T3.
    t4_url: str = ""
    t4_model: str = ""
    # A promotion sets these three.
    t4_base: str = ""
    t4_adapter: str = ""
    router_words: dict[str, float] = {}
    prices: dict[str, tuple[Dollars, Dollars]] = {}
    month_budget_usd: Dollars = 15
    run_budget_usd: Dollars = 2
    max_tokens: Count = 2000
    timeout_seconds: Positive = 120
    attempts: Count = 3
    retry_seconds: Positive = 1
    max_wait_seconds: Positive = 90
    # A model that has been slower than this, or failed more often, over the last minute is tried last.
    slow_seconds: dict[Tier, Positive] = {"t1": 90, "t2": 45, "t3": 15}
    max_error_rate: Share = 0.05

    @property
    def all_prices(self) -> dict[str, tuple[float, float]]:
        return _KNOWN_PRICES | self.prices


class GateSettings(Section):
    # Drafts made for each answer. All but the first only measure its consistency.
    samples: Annotated[int, Field(ge=1, le=10)] = 2
    verifies: bool = True
    # A local judge of claims in place of a model call, such as cross-encoder/nli-deberta-v3-xsmall.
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
    # By kind of decision. For a kind that is not named here, the personas say who sits.
    members: dict[str, tuple[str, ...]] = {}
    rounds: Annotated[int, Field(ge=0, le=5)] = 1
    quorum: Share = 0.6
    min_consensus: OpenShare = 0.4
    # Symbols, each with a horizon in trading days, that get a council when the regime changes.
    watch: dict[str, Count] = {}


class AutonomySettings(Section):
    decay_per_day: Positive = 0.02
    min_reviews: Count = 10
    # For the tiers notify, auto and full.
    tier_thresholds: tuple[Share, Share, Share] = (0.3, 0.6, 0.8)
    min_confidence: Share = 0.85
    window_hours: Annotated[float, Field(gt=0, le=1e5)] = 24
    max_assumptions_per_100_words: Positive = 3


class ToolServer(Section):
    command: Annotated[tuple[str, ...], Field(min_length=1)]
    # The names of the environment variables that it is given.
    env: tuple[str, ...] = ()
    # Each tool, and the roles that may use it. Any other is refused.
    reads: dict[str, tuple[str, ...]] = {}
    writes: dict[str, tuple[str, ...]] = {}
    timeout_seconds: Positive = 60


class ToolSettings(Section):
    servers: dict[str, ToolServer] = {}
    code_roles: tuple[str, ...] = ("builder",)


class WebSettings(Section):
    # Names that the review app goes by, such as a proxy's.
    allowed_hosts: tuple[str, ...] = ()


class EvalSettings(Section):
    # The least gain in the share of cases passed that is worth shipping.
    min_effect: Share = 0.05
    nightly_budget_usd: Dollars = 0
