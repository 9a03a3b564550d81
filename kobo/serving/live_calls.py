"""A live question and its calls, from the ledger or from the caller."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from numbers import Real
from typing import Any

from kobo.base.errors import KoboError, unknown_name
from kobo.importers.files.cell_text import cell_text
from kobo.importers.python_arguments import read_values
from kobo.importers.rows.quantile_cells import quantile_fields
from kobo.importers.tables.schemas import RECORD_SCHEMAS
from kobo.ledger.store import Ledger
from kobo.recording.stored_calls import calls_on, calls_that_count, context_of, nearest_question, records_of
from kobo.records.field_rules import clean_name
from kobo.records.ledger_schema import CALL
from kobo.records.question_ids import aliases_of
from kobo.records.question_kinds import kind_of
from kobo.records.refusals import BadValue, FieldRefusal
from kobo.records.typed_records import FORECASTS, Fields, fault_of_forecast
from kobo.results.credibility.scorer import checked_context
from kobo.warehouse.snapshot import Snapshot

# The status given here to a recorded call that was made, but has nothing to pool.
BARE = "bare"


@dataclass(frozen=True)
class LiveCall:
    agent: str
    status: str = "answered"
    answer: str | None = None
    confidence: float | None = None
    probability: float | None = None
    variant: str | None = None
    sample: str | None = None
    tags: Mapping[str, str] | None = None
    probabilities: Mapping[str, float] | None = None
    estimate: float | None = None
    quantiles: Mapping[str, float] | None = None


@dataclass(frozen=True)
class LiveQuestion:
    # None for calls that were given with no question.
    name: str | None
    # Oldest first. Failures are among them, so that a router asks someone else.
    calls: Sequence[LiveCall]
    options: Sequence[str]
    symbol: str | None
    context: Mapping[str, str]
    is_number: bool = False
    unit: str | None = None

    @property
    def domain(self) -> str:
        """In lower case, and empty if it has none."""
        return self.context.get("domain", "").lower()


def live_question(
    ledger: Ledger,
    snapshot: Snapshot,
    question: str | None,
    calls: Sequence[Mapping[str, Any]] | None,
    options: str | Sequence[str] | None,
    context: Mapping[str, object] | None,
) -> LiveQuestion:
    """The question as it is recorded, with its calls that count. Whatever else is given takes their place."""
    about: Fields = {}
    if not isinstance(calls, Sequence | None) or isinstance(calls, str):
        raise KoboError(
            f'calls is a list of mappings, not a {type(calls).__name__}. Try .to_dict("records").'
        )
    if question is not None:
        question = checked_name("question", question)
        with ledger.read() as reader:
            stored = records_of(reader, question)
        about = stored.about
        if calls is None:
            priced_at = _first_priced(snapshot, question) if "symbol" in about else None
            counted = calls_that_count(stored, priced_at, snapshot.settings.credibility.count_replays)
            calls = list(map(_as_position, counted))
    listed = about.get("options") or []
    if options is not None:
        listed = [str(each).strip() for each in (options.split("|") if isinstance(options, str) else options)]
    if listed and len({each.lower() for each in listed}) < 2:
        raise KoboError("A question needs two or more options, as a list or as A|B|C.")
    asked = context_of(about) | checked_context(context)
    live = [*map(_checked, calls or [])]
    is_number = kind_of(about) == "number" or any(
        each.estimate is not None or each.quantiles for each in live
    )
    return LiveQuestion(question, live, listed, about.get("symbol"), asked, is_number, about.get("unit"))


def require_calls(ledger: Ledger, question: str) -> None:
    """Raise, with the likeliest id that was meant, if nobody has called the question."""
    with ledger.read() as reader:
        if not calls_on(reader, question):
            guess = nearest_question(reader, question)
            raise KoboError(f"No call on the question {question!r} has been recorded.{guess}")


def _first_priced(snapshot: Snapshot, question: str) -> datetime | None:
    """When prices first settled a call on the question. Only dbt works out the windows, so it is asked."""
    tables = (
        snapshot.table("calls", ["resolved_at"], question=name, grade_source="prices")
        for name in aliases_of(question)
    )
    return min((moment.to_pydatetime() for table in tables for moment in table["resolved_at"]), default=None)


def _as_position(call: Fields) -> Fields:
    """A stored call's fields. One with no answer, such as a bare grade, takes no side."""
    is_silent = call.keys().isdisjoint(("answer", "status", *FORECASTS))
    return {name: call[name] for name in CALL.fields if name in call} | (
        {"status": BARE} if is_silent else {}
    )


def checked_name(field: str, name: object) -> str:
    """An id or an agent's name as recording would store it."""
    try:
        return clean_name(cell_text(name))
    except BadValue as error:
        raise FieldRefusal(field, str(name), str(error)) from None


def checked_chance(name: str, value: object) -> float | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise KoboError(f"{name} is a number from 0 to 1, or None, not {value!r}.")
    return float(value)


def _checked(call: object) -> LiveCall:
    if not isinstance(call, Mapping) or not str(call.get("agent") or "").strip():
        raise KoboError(
            'Each call is a mapping such as {"agent": "critic", "answer": "no", "confidence": 0.7}.'
        )
    of_forecasts = {*FORECASTS, *quantile_fields(map(str, call))} - {"probability"}
    if unknown := sorted(map(str, call.keys() - CALL.fields.keys() - of_forecasts)):
        raise unknown_name("field of a call", unknown[0], CALL.fields)
    forecast = read_values(RECORD_SCHEMAS["calls"], {name: call[name] for name in call.keys() & of_forecasts})
    if fault := fault_of_forecast(forecast):
        raise KoboError(f"In the call of {call['agent']}, {' '.join(fault)}.")

    def text(name: str) -> str | None:
        return None if call.get(name) is None else str(call[name]).strip()

    return LiveCall(
        agent=checked_name("agent", call["agent"]),
        status=call.get("status") or "answered",
        answer=text("answer"),
        confidence=checked_chance("confidence", call.get("confidence")),
        probability=checked_chance("probability", call.get("probability")),
        variant=text("variant"),
        sample=text("sample"),
        tags=checked_context(call["tags"]) if call.get("tags") else None,
        **forecast,
    )
