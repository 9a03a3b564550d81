"""A live question's calls, from the ledger or from the caller, laid out as the marts would lay them."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from numbers import Real
from typing import Any

from kobo.base.errors import KoboError, unknown_name
from kobo.ledger.reading import Reader
from kobo.ledger.store import Ledger
from kobo.recording.stored_calls import calls_on, calls_that_count, context_of, nearest_question
from kobo.records.answer_matching import option_for
from kobo.records.context import CONTEXT_DIMENSIONS
from kobo.records.ledger_schema import CALL, QUESTION
from kobo.records.question_ids import aliases_of
from kobo.records.question_kinds import is_pooled_by_direction
from kobo.records.standing_calls import standing_calls
from kobo.records.typed_records import Fields
from kobo.results.credibility.scorer import checked_context
from kobo.results.forecasts.ballots import Poll, arrange
from kobo.results.frames import typed_frame
from kobo.scoring.running_sums import MOMENT
from kobo.warehouse.snapshot import Snapshot

_CALL_COLUMNS = dict.fromkeys(("question", "agent", "variant", "sample", "answer", "tags"), "str") | {
    "is_market": bool,
    "made_at": MOMENT,
    "confidence": float,
    "probability": float,
}
_QUESTION_COLUMNS = dict.fromkeys(
    ("question", "options", "symbol", "context", *CONTEXT_DIMENSIONS), "str"
) | {"option_count": float}


def live_poll(
    ledger: Ledger,
    snapshot: Snapshot,
    question: str | None,
    calls: Sequence[Mapping[str, Any]] | None,
    options: str | Sequence[str] | None,
    context: Mapping[str, object] | None,
    now: datetime,
) -> Poll:
    """The poll of `calls`, or else of the question's recorded calls that count."""
    about: Fields = {}
    if question is not None:
        with ledger.read() as reader:
            about = next(iter(reader.current(QUESTION, aliases_of(question))), {})
            if calls is None:
                calls = _recorded_calls(reader, snapshot, question, about)
    if options is not None:
        about["options"] = [
            str(each).strip() for each in (options.split("|") if isinstance(options, str) else options)
        ]
    asked = checked_context(context)
    dimensions = {name: asked.pop(name) for name in CONTEXT_DIMENSIONS if name in asked}
    tags = about.get("tags", {}) | asked
    return poll_of(calls or [], about | dimensions | {"tags": tags}, now)


def _recorded_calls(reader: Reader, snapshot: Snapshot, question: str, about: Fields) -> list[Fields]:
    if not calls_on(reader, question):
        guess = nearest_question(reader, question)
        raise KoboError(f"No call on the question {question!r} has been recorded.{guess}")
    priced_at = _first_priced(snapshot, question) if "symbol" in about else None
    counted = calls_that_count(reader, question, priced_at, snapshot.settings.credibility.count_replays)
    return list(map(_as_position, counted))


def _first_priced(snapshot: Snapshot, question: str) -> datetime | None:
    """When prices first settled a call on the question. Only dbt works out the windows, so it is asked."""
    tables = (
        snapshot.table("calls", ["resolved_at"], question=name, grade_source="prices")
        for name in aliases_of(question)
    )
    return min((moment.to_pydatetime() for table in tables for moment in table["resolved_at"]), default=None)


def _as_position(call: Fields) -> Fields:
    """A stored call's fields. One with no answer, such as a bare grade, is treated as abstaining."""
    is_silent = call.keys().isdisjoint(("answer", "probability", "status"))
    return {name: call[name] for name in CALL.fields if name in call} | (
        {"status": "abstained"} if is_silent else {}
    )


def poll_of(calls: Sequence[Mapping[str, Any]], about: Fields, now: datetime) -> Poll:
    """Lay out these calls, given oldest first, on the question whose record is `about`."""
    listed = about.get("options") or []
    if listed and len({each.lower() for each in listed}) < 2:
        raise KoboError("A question needs two or more options, as a list or as A|B|C.")
    standing = [call for samples in standing_calls(map(_checked, calls)) for call in samples]
    answered = [call for call in standing if call["status"] == "answered"]
    is_market = is_pooled_by_direction(about, (call["answer"] or "" for call in answered))
    rows = [
        _row(call, listed, is_market) | {"question": "", "made_at": now, "is_market": is_market}
        for call in answered
    ]
    asked = about | {
        "question": "",
        "context": json.dumps(context_of(about)),
        "options": "|".join(listed) or None,
        "option_count": len(listed) or None,
    }
    poll = (
        arrange(typed_frame(rows, _CALL_COLUMNS), typed_frame([asked], _QUESTION_COLUMNS)) if rows else None
    )
    if poll is None or poll.calls.empty:
        raise KoboError("There is nothing to pool: no call on this question takes a side.")
    return poll


def checked_chance(name: str, value: object) -> float | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise KoboError(f"{name} is a number from 0 to 1, or None, not {value!r}.")
    return float(value)


def _checked(call: object) -> dict[str, Any]:
    if not isinstance(call, Mapping) or not str(call.get("agent") or "").strip():
        raise KoboError(
            'Each call is a mapping such as {"agent": "critic", "answer": "no", "confidence": 0.7}.'
        )
    if unknown := sorted(map(str, call.keys() - CALL.fields.keys())):
        raise unknown_name("field of a call", unknown[0], CALL.fields)
    return {
        "agent": str(call["agent"]).strip(),
        "status": call.get("status") or "answered",
        **{
            name: None if call.get(name) is None else str(call[name]).strip()
            for name in ("variant", "sample", "answer")
        },
        "tags": json.dumps(checked_context(call["tags"])) if call.get("tags") else None,
        **{name: checked_chance(name, call.get(name)) for name in ("confidence", "probability")},
    }


def _row(call: dict[str, Any], listed: list[str], is_market: bool) -> dict[str, Any]:
    if (probability := call["probability"]) is not None:
        if len(listed) > 2:
            raise KoboError(
                f"{call['agent']} gave a probability of yes, but the question has {len(listed)} options."
            )
        return call | {"confidence": max(probability, 1 - probability)}
    if not call["answer"]:
        raise KoboError(f"{call['agent']}'s call has neither an answer nor a probability.")
    answer = option_for(call["answer"], listed, is_market) if listed else call["answer"]
    if answer is None:
        raise unknown_name("option", call["answer"], listed)
    return call | {"answer": answer}
