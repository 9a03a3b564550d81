"""The columns of each kind of file: what they hold, and the other names that they go by."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, cast

from kobo.base.errors import unknown_name
from kobo.importers.cells.levels import level_named
from kobo.records.context import CONTEXT_DIMENSIONS
from kobo.records.ledger_schema import MARKET_SERIES
from kobo.records.typed_records import Call, Decision, Outcome, Question, Record, Review

CellType = Literal[
    "name", "prose", "agent", "symbol", "status", "origin", "verdict", "boolean", "options", "weights",
    "context", "tags", "chance", "share", "number", "amount", "days", "rate", "price",
    "sample", "open", "start", "end", "day", "kind", "tolerance", "probabilities", "quantiles", "level",
]  # fmt: skip


@dataclass(frozen=True)
class Column:
    type: CellType
    # Separated by spaces, the likeliest first. The field's own name ranks first unless it is listed.
    synonyms: str = ""
    # Names that often mean this field, but not always. The cells must bear them out.
    guesses: str = ""
    # Its own name is too common to go by, so only a flag or `number_columns` gives it a column.
    is_unnamed: bool = False


@dataclass(frozen=True)
class Schema:
    kind: str
    columns: dict[str, Column]
    # A file needs one column from each group.
    required: tuple[tuple[str, ...], ...]

    def names_of(self, field: str) -> list[str]:
        column = self.columns[field]
        synonyms = column.synonyms.split()
        is_listed = field in synonyms or field in column.guesses.split()
        return synonyms if is_listed or column.is_unnamed else [field, *synonyms]

    def with_levels(self, fields: Iterable[str]) -> "Schema":
        """A schema of calls that also has those of these fields which name a quantile, such as q0.1."""
        levels = [field for field in fields if field not in self.columns and level_named(field)]
        if self.kind != "calls" or not levels:
            return self
        return replace(self, columns=self.columns | dict.fromkeys(levels, Column("number", is_unnamed=True)))


_CALLED = (
    "made_on called_at call_date predicted_at forecast_date forecast_timestamp forecast_time forecasted_at "
    "prediction_timestamp prediction_time call_time call_timestamp answered_at forecast_at"
)
# These do not say what happened at that time.
ANY_TIME = "timestamp datetime created_at date time day"
_ID = Column("name", "question_id qid question")
_OWN_ID = Column("name", "question_id qid id question")
_AGENT = Column("agent", "agent_name agent_id model model_name analyst forecaster")
_SYMBOL = Column("symbol", "ticker ticker_symbol stock instrument")
_ABOUT = {
    "text": Column("prose", "question_text question"),
    "options": Column("options", "choices"),
    "symbol": _SYMBOL,
    "horizon_days": Column("days", "horizon holding_days"),
    "kind": Column("kind", guesses="kind"),
    "tolerance": Column("tolerance", guesses="tolerance"),
    "unit": Column("name", guesses="unit units"),
    "resolve_by": Column("end", "deadline due_date"),
    "convene": Column("boolean"),
    "context": Column("context"),
    "tags": Column("tags", guesses="tags"),
    **dict.fromkeys(CONTEXT_DIMENSIONS, Column("name")),
}
_OUTCOME = Column("name", "actual actual_outcome truth ground_truth correct_answer resolution")
_PNL = Column("number", "p&l profit profit_loss")
_RESOLVED = "resolved resolved_on resolved_date resolution_date outcome_date"
_RESOLVED += " resolve_time resolution_time actual_resolve_time"
_RESULT = {"outcome": _OUTCOME, "pnl": _PNL, "resolved_at": Column("end", _RESOLVED)}
# The second names are Stooq's.
_DATE = Column("day", "observation_date data datetime timestamp day trade_date effective_date month")
_CLOSE = "close close/last zamkniecie closing_price close_price last price"
_ADJUSTED = "adj_close adjusted_close close_adjusted"


def _schema(
    kind: str, typed: type[Record], columns: dict[str, Column], required: tuple[tuple[str, ...], ...]
) -> Schema:
    """Any field of the record that `columns` leaves out is a column too, known by its own name alone."""
    own = {name: rule for name, rule in typed.rules().items() if not rule.is_internal and name not in columns}
    return Schema(
        kind, columns | {name: Column(cast(CellType, rule.name)) for name, rule in own.items()}, required
    )


RECORD_SCHEMAS = {
    "calls": _schema(
        "calls",
        Call,
        {
            "question": Column(
                "name",
                _ID.synonyms,
                "task_id case_id test_id problem_id instance_id example_id item_id prompt_id doc_id "
                "prompt input",
            ),
            "agent": _AGENT,
            "variant": Column("name", "version prompt_version model_version"),
            "sample": Column("sample", guesses="trial epoch run"),
            "made_at": Column("start", f"{_CALLED} {ANY_TIME}"),
            "answer": Column("name", "signal prediction direction call vote choice"),
            "confidence": Column("chance", "conf conviction certainty"),
            "probability": Column("chance", "prob p_yes probability_yes"),
            "probabilities": Column("probabilities", guesses="probabilities probs"),
            "estimate": Column("number", guesses="estimate"),
            "quantiles": Column("quantiles", guesses="quantiles"),
            # A range, with how often it should hold as its level. Or one quantile's level and value.
            "level": Column("level", is_unnamed=True),
            **dict.fromkeys(("lower", "upper", "value"), Column("number", is_unnamed=True)),
            "correct": Column("share", "is_correct was_correct grade", "passed pass reward score success"),
            "status": Column("status"),
            # An error's message. A row that has one is a failure.
            "failed_with": Column("prose"),
            "origin": Column("origin"),
            "cost_usd": Column("amount", guesses="cost total_cost total_cost_usd"),
            "latency_seconds": Column(
                "amount", guesses="latency_s latency_sec duration_seconds duration_s elapsed_seconds latency"
            ),
            "latency_ms": Column("amount", guesses="latency_ms duration_ms elapsed_ms"),
            "prompt": Column("prose", guesses="prompt input"),
            "response": Column("prose", guesses="response output completion"),
            **_RESULT,
            **_ABOUT,
        },
        (("question", "symbol"), ("agent",)),
    ),
    "questions": _schema("questions", Question, {"question": _OWN_ID, **_RESULT, **_ABOUT}, (("question",),)),
    "decisions": _schema(
        "decisions",
        Decision,
        {
            "question": _ID,
            "action": Column("name", "decision side"),
            "decided_at": Column("start", f"decided_on decision_date {ANY_TIME}"),
            "decided_by": Column("name", "decider"),
            "size": Column("number", "quantity position_size"),
            "weights": Column("weights"),
            "risk": Column("share"),
            "rationale": Column("prose", "reason why"),
            **_RESULT,
            **_ABOUT,
        },
        (("question", "symbol"), ("action",), ("decided_at",)),
    ),
    "outcomes": _schema(
        "outcomes",
        Outcome,
        {
            "question": _OWN_ID,
            "outcome": Column("name", f"{_OUTCOME.synonyms} result"),
            "pnl": _PNL,
            "resolved_at": Column("end", f"{_RESOLVED} {ANY_TIME}"),
        },
        (("question",), ("outcome", "pnl")),
    ),
    "reviews": _schema(
        "reviews",
        Review,
        {
            "question": _ID,
            "task": Column("name", "task_id"),
            "agent": _AGENT,
            "verdict": Column("verdict", "review"),
            "reviewed_at": Column("start", f"reviewed_on review_date {ANY_TIME}"),
            "reviewer": Column("name", "reviewed_by"),
            "reason": Column("prose", "comment feedback"),
            "final_answer": Column("name"),
            "final_text": Column("prose", "final revised_response revised"),
            "rating": Column("number", "stars"),
            "edit_seconds": Column("amount"),
            "task_type": Column("name"),
            "prompt": Column("prose", "input instruction"),
            "draft": Column("prose", "response output original"),
        },
        (("question", "task"), ("agent",), ("verdict",), ("reviewed_at",)),
    ),
}
PRICES = Schema(
    "prices",
    {
        "symbol": _SYMBOL,
        "date": _DATE,
        "open": Column("open", "otwarcie open_price"),
        "adjusted": Column("price", _ADJUSTED),
        "close": Column("price", f"{_CLOSE} value"),
    },
    (("date",), ("close", "adjusted")),
)
# What each series is called in headers, symbols and file names.
SERIES_NAMES = {
    "sp500": ("sp500", "s&p500", "spx", "gspc"),
    "vix": ("vix", "vixcls"),
    "fed_funds": ("dff", "fed_funds", "effr"),
}
IMPORT_KINDS = (*RECORD_SCHEMAS, "market", "prices")


def market_schema(series: str) -> Schema:
    if series not in MARKET_SERIES:
        raise unknown_name("market series", series, MARKET_SERIES)
    names = " ".join(SERIES_NAMES[series])
    if series == "fed_funds":
        value = Column("rate", f"{names} rate")
    else:
        value = Column("price", f"{names} {series}_close {_CLOSE} {_ADJUSTED}")
    return Schema("market", {"date": _DATE, "value": value, "symbol": _SYMBOL}, (("date",), ("value",)))
