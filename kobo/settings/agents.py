"""Settings for running agents: memory, models, gates, councils, autonomy, tools, evals and the app."""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Literal

from pydantic import Field, ValidationError, WrapValidator
from pydantic_core import PydanticCustomError

from kobo.settings.base import Count, Dollars, OpenShare, Positive, Section, Share, Tier


class MemorySettings(Section):
    """How the team's memory is indexed and searched. See docs/explanations/memory.md."""

    # Where embeddings come from: "local", "openai" (any compatible server) or "none".
    embeddings: Literal["local", "openai", "none"] = "local"
    # The embedding model. For "local", a Hugging Face repository, or a folder with onnx/model.onnx and
    # tokenizer.json.
    embedding_model: str = "Xenova/all-MiniLM-L6-v2"
    # The server's address, for "openai".
    embedding_url: str = "https://api.openai.com/v1"
    # An optional cross-encoder that reranks the best hits, such as cross-encoder/ms-marco-MiniLM-L6-v2.
    reranker: str = ""
    # Whether passages are ranked by keywords (BM25).
    use_keywords: bool = True
    # Whether authors and dates that a query names count in the ranking.
    use_authors_and_dates: bool = True
    # Whether a broad query is answered from the tree of summaries.
    use_summaries: bool = True
    # The share of nearby passages' scores that a passage gains. It applies to documents that were imported
    # with the same `thread`, such as the messages of one conversation.
    thread_share: Share = 0.4
    # How many links a search follows from its best hits, from 0 to 3.
    hops: Annotated[int, Field(ge=0, le=3)] = 1
    # The weight of links through a shared name or author.
    entity_weight: Share = 0.8
    # The weight of causal links, such as "superseded by".
    causal_weight: Share = 0.4
    # The weight of links between similar documents, and of any link that is not causal or through a shared
    # name.
    semantic_weight: Share = 0.0
    # If a query asks for one kind of link, as "why" asks for causal links, the weight of that kind is
    # multiplied by this.
    asked_graph_factor: Positive = 1.5
    # The constant k of reciprocal rank fusion, which scores a rank as 1 / (k + rank).
    fusion_k: Positive = 10
    # The cosine similarity from which two documents are linked as similar.
    similar_cosine: Share = 0.6
    # How well the best passages must match a query, from 0 to 1, to count as enough evidence.
    enough_evidence: Share = 0.45
    # The token budget of the evidence that goes into a prompt.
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
    """Which language model serves each tier, and limits on cost and time. See docs/reference/models.md."""

    # Whether KOBO may call a language model at all.
    enabled: bool = True
    # The Claude model for tier T1: a council's summary, and irreversible or very hard tasks.
    t1: str = "claude-opus-5-6"
    # The Claude model for tier T2: council members' answers, reviews and drafts.
    t2: str = "claude-sonnet-5-6"
    # The Claude model for tier T3: classifying tasks and checking claims.
    t3: str = "claude-haiku-5-5"
    # Another address for Anthropic's API, such as a proxy's.
    anthropic_url: str = ""
    # The address of an OpenAI-compatible server. That server is the fallback, or the only provider if there
    # is no Anthropic key.
    openai_url: str = ""
    # The model to ask that server for.
    openai_model: str = ""
    # Another of that server's models for a tier, as in `{ t1 = "my-large-model" }`.
    openai_tiers: dict[Tier, str] = {}
    # Whether to ask for token probabilities. Most hosted models refuse, so "auto" asks only your own server.
    openai_logprobs: bool | Literal["auto"] = "auto"
    # The address of a server for tier T4, which rewords drafts. Without one, T4's requests go to T3.
    t4_url: str = ""
    # The model to ask the T4 server for.
    t4_model: str = ""
    # Whether T4's requests may go to T3's models when the T4 server fails.
    t4_fallback: bool = False
    # The base model of the trained adapter that serves T4. `kobo train` sets it.
    t4_base: str = ""
    # That adapter's folder. `kobo train` sets it.
    t4_adapter: str = ""
    # The weight of each word of a task's goal in choosing the task's tier. `kobo refit` sets it.
    router_words: dict[str, float] = {}
    # Dollars for a million tokens in and out, as in `{ my-model = [1, 5] }`. These override the list prices.
    prices: dict[str, tuple[Dollars, Dollars]] = {}
    # The most to spend on models in a month.
    month_budget_usd: Dollars = 15
    # The most to spend on one run, such as a council, a task or an evaluation.
    run_budget_usd: Dollars = 2
    # The limit on a reply and the thinking before it: one number, or one for each tier.
    max_tokens: Annotated[
        Count | dict[Tier, Count],
        _one_or_by_tier("a whole number above 0, or one for each tier, as in { t1 = 20000, t2 = 12000 }"),
    ] = _MAX_TOKENS
    # How hard a model thinks: "low", "medium", "high", "xhigh" or "max". Give one value, or one for each
    # tier.
    effort: Annotated[
        Effort | dict[Tier, Effort],
        _one_or_by_tier(
            '"low", "medium", "high", "xhigh" or "max", or one for each tier, as in { t2 = "high" }'
        ),
    ] = _EFFORT
    # How long to wait for a reply.
    timeout_seconds: Positive = 300
    # How many times a model is tried after rate limits, server errors and timeouts, the first try included.
    attempts: Count = 3
    # The wait before the first retry. It doubles with each further retry.
    retry_seconds: Positive = 1
    # KOBO gives up on a model if a retry would need a longer wait than this.
    max_wait_seconds: Positive = 90
    # A model whose median reply over the last minute was slower than this is tried last.
    slow_seconds: dict[Tier, Positive] = {"t1": 90, "t2": 45, "t3": 15}
    # A model that failed more than this share of the last minute's calls is tried last.
    max_error_rate: Share = 0.05

    def max_tokens_of(self, tier: Tier) -> int:
        return self.max_tokens if isinstance(self.max_tokens, int) else (_MAX_TOKENS | self.max_tokens)[tier]

    def effort_of(self, tier: Tier) -> Effort:
        return self.effort if isinstance(self.effort, str) else (_EFFORT | self.effort)[tier]


class GateSettings(Section):
    """The checks on a model's claims, consistency and confidence. See docs/reference/models.md."""

    # The number of drafts made for each answer. All but the first serve only to measure its consistency.
    samples: Annotated[int, Field(ge=1, le=10)] = 2
    # Whether a draft's check questions are answered by a second call that never sees the draft.
    verifies: bool = True
    # A local entailment model that checks claims in place of a language model, such as
    # cross-encoder/nli-deberta-v3-xsmall.
    entailment_model: str = ""
    # A claim whose confidence is under this is doubtful, and brings a revision.
    low_claim_confidence: Share = 0.5
    # The weight, in an answer's confidence, of the share of its claims that were verified.
    coverage_weight: Share = 0.35
    # The weight, in an answer's confidence, of agreement between the samples.
    consistency_weight: Share = 0.25
    # The weight, in an answer's confidence, of the checks having flagged nothing.
    unflagged_weight: Share = 0.25
    # The weight, in an answer's confidence, of the model's token probabilities.
    token_probability_weight: Share = 0.15
    # `kobo ask` abstains if its answer's confidence is under this.
    min_answer_confidence: Share = 0.5
    # How long `kobo ask` may reuse an answer.
    cache_hours: Annotated[float, Field(ge=0, le=1e5)] = 24
    # The cosine similarity that a question needs with an earlier one to reuse its answer.
    cache_cosine: Share = 0.92


class CouncilSettings(Section):
    """Who sits on a council, and how it decides. See docs/explanations/councils.md."""

    # The members for each kind of decision, as in `{ market = ["trend", "my.py:judge"] }`. For a kind that is
    # not listed, the personas' files say who sits.
    members: dict[str, tuple[str, ...]] = {}
    # How many rounds of reviewing each other's positions the members hold, from 0 to 5.
    rounds: Annotated[int, Field(ge=0, le=5)] = 1
    # The share of the members who must answer for anything to be decided.
    quorum: Share = 0.6
    # The lead that the first option needs over the second, as a share of all votes, to win outright.
    min_consensus: OpenShare = 0.4
    # Symbols that get a council when the regime changes, each with a horizon in trading days, as in `{ SPY =
    # 21 }`.
    watch: dict[str, Count] = {}


class AutonomySettings(Section):
    """When an agent's work may be approved without a person. See docs/explanations/tasks.md."""

    # How fast a review's weight falls with its age. 0.02 is a half-life of 35 days.
    decay_per_day: Positive = 0.02
    # How many reviews an agent needs on a type of task before it can earn a tier.
    min_reviews: Count = 10
    # The score needed for each of the tiers notify, auto and full.
    tier_thresholds: tuple[Share, Share, Share] = (0.3, 0.6, 0.8)
    # A draft or a council's decision waits for a person unless its confidence is above this.
    min_confidence: Share = 0.85
    # In the tier notify, how long a person has to settle a draft before it goes ahead.
    window_hours: Annotated[float, Field(gt=0, le=1e5)] = 24
    # A draft with this many assumptions in 100 words, or more, waits for a person. A shorter draft counts
    # as 100 words.
    max_assumptions_per_100_words: Positive = 3


class ToolServer(Section):
    """An MCP server whose tools agents may call. Each server has a section of its own."""

    # The command that starts the server, as a list of words.
    command: Annotated[tuple[str, ...], Field(min_length=1)]
    # The names of the environment variables that are passed to the server.
    env: tuple[str, ...] = ()
    # The server's read-only tools, each with the personas that may use it, as in `{ search_issues = ["pm"]
    # }`.
    reads: dict[str, tuple[str, ...]] = {}
    # The server's tools that write, each with the personas that may use it. A write waits for approval, and a
    # tool that is in neither `reads` nor `writes` is refused.
    writes: dict[str, tuple[str, ...]] = {}
    # How long to wait for the server to answer.
    timeout_seconds: Positive = 60


class ToolSettings(Section):
    """The tools that agents may use in a task. See docs/explanations/tasks.md."""

    # The MCP servers, by name.
    servers: dict[str, ToolServer] = {}
    # The personas that may run Python in the sandbox.
    code_roles: tuple[str, ...] = ("builder",)


class WebSettings(Section):
    """Who may reach the app and its JSON API. See docs/reference/app.md."""

    # Further host names that the app answers to, such as that of a proxy in front of it. They need
    # KOBO_TOKEN.
    allowed_hosts: tuple[str, ...] = ()
    # Whether the JSON API needs KOBO_API_TOKEN even on loopback.
    requires_api_token: bool = False


class EvalSettings(Section):
    """How `kobo eval` and the nightly evaluation judge systems. See docs/explanations/learning.md."""

    # The smallest gain in the pass rate that is worth shipping.
    min_effect: Share = 0.05
    # The most that the nightly evaluation may spend on models. At 0 it tests retrieval alone.
    nightly_budget_usd: Dollars = 0
