"""The columns of each kind of file: what they hold, and the other names that they go by."""

from dataclasses import dataclass
from typing import Literal

from kobo.errors import unknown_name
from kobo.ledger.kinds import CONTEXT_DIMENSIONS, MARKET_SERIES

CellType = Literal[
    "name", "prose", "agent", "symbol", "status", "origin", "verdict", "boolean", "options", "weights",
    "context", "chance", "share", "number", "seconds", "days", "rate", "price", "open", "start", "end", "day",
]  # fmt: skip


@dataclass(frozen=True)
class Column:
    type: CellType
    # Separated by spaces, the likeliest first. The field's own name ranks first unless it is listed.
    synonyms: str = ""


@dataclass(frozen=True)
class Schema:
    kind: str
    columns: dict[str, Column]
    # A file needs one column from each group.
    required: tuple[tuple[str, ...], ...]

    def names_of(self, field: str) -> list[str]:
        synonyms = self.columns[field].synonyms.split()
        return synonyms if field in synonyms else [field, *synonyms]


_WHEN = "timestamp datetime created_at date time day"
_ID = Column("name", "question_id qid question")
_OWN_ID = Column("name", "question_id qid id question")
_AGENT = Column("agent", "agent_name agent_id model model_name analyst forecaster")
_SYMBOL = Column("symbol", "ticker ticker_symbol stock instrument")
_ABOUT = {
    "text": Column("prose", "question_text question"),
    "options": Column("options", "choices"),
    "symbol": _SYMBOL,
    "horizon_days": Column("days", "horizon holding_days"),
    "resolve_by": Column("end", "deadline due_date"),
    "convene": Column("boolean"),
    "context": Column("context"),
    **dict.fromkeys(CONTEXT_DIMENSIONS, Column("name")),
}
_OUTCOME = Column("name", "actual actual_outcome truth ground_truth correct_answer resolution")
_PNL = Column("number", "p&l profit profit_loss")
_RESOLVED = "resolved resolved_on resolved_date resolution_date outcome_date"
_RESULT = {"outcome": _OUTCOME, "pnl": _PNL, "resolved_at": Column("end", _RESOLVED)}
# The second names are Stooq's.
_DATE = Column("day", "observation_date data datetime timestamp day trade_date effective_date month")
_CLOSE = "close close/last zamkniecie closing_price close_price last price"
_ADJUSTED = "adj_close adjusted_close close_adjusted"

RECORD_SCHEMAS = {
    "calls": Schema(
        "calls",
        {
            "question": _ID,
            "agent": _AGENT,
            "variant": Column("name", "version prompt_version model_version"),
            "made_at": Column("start", f"made_on called_at call_date predicted_at forecast_date {_WHEN}"),
            "answer": Column("name", "signal prediction direction call vote choice"),
            "confidence": Column("chance", "conf conviction certainty"),
            "probability": Column("chance", "prob p_yes probability_yes"),
            "correct": Column("share", "is_correct was_correct grade"),
            "status": Column("status"),
            "origin": Column("origin"),
            **_RESULT,
            **_ABOUT,
        },
        (("question", "symbol"), ("agent",), ("made_at",)),
    ),
    "questions": Schema("questions", {"question": _OWN_ID, **_RESULT, **_ABOUT}, (("question",),)),
    "decisions": Schema(
        "decisions",
        {
            "question": _ID,
            "action": Column("name", "decision side"),
            "decided_at": Column("start", f"decided_on decision_date {_WHEN}"),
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
    "outcomes": Schema(
        "outcomes",
        {
            "question": _OWN_ID,
            "outcome": Column("name", f"{_OUTCOME.synonyms} result"),
            "pnl": _PNL,
            "resolved_at": Column("end", f"{_RESOLVED} {_WHEN}"),
        },
        (("question",), ("outcome", "pnl")),
    ),
    "reviews": Schema(
        "reviews",
        {
            "question": _ID,
            "task": Column("name", "task_id"),
            "agent": _AGENT,
            "verdict": Column("verdict", "review"),
            "reviewed_at": Column("start", f"reviewed_on review_date {_WHEN}"),
            "reviewer": Column("name", "reviewed_by"),
            "reason": Column("prose", "comment feedback"),
            "final_answer": Column("name"),
            "final_text": Column("prose", "final revised_response revised"),
            "rating": Column("number", "stars"),
            "edit_seconds": Column("seconds"),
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
