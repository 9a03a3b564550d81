"""A live question's calls, from the ledger or from the caller, laid out as the marts would lay them."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from numbers import Real
from typing import Any

from kobo.errors import KoboError, unknown_name
from kobo.ingest.choices import as_choice
from kobo.ledger.kinds import CALL, CONTEXT_DIMENSIONS, QUESTION, Fields
from kobo.ledger.store import Ledger
from kobo.results.ballots import Poll, arrange
from kobo.results.frames import typed_frame
from kobo.results.scorer import checked_context
from kobo.scoring.running import MOMENT

_CALL_COLUMNS = dict.fromkeys(("question", "agent", "answer", "choice"), "str") | {
    "made_at": MOMENT,
    "confidence": float,
    "probability": float,
}
_QUESTION_COLUMNS = dict.fromkeys(
    ("question", "options", "symbol", "context", *CONTEXT_DIMENSIONS), "str"
) | {"option_count": float}


def live_poll(
    ledger: Ledger,
    question: str | None,
    calls: Sequence[Mapping[str, Any]] | None,
    options: str | Sequence[str] | None,
    context: Mapping[str, object] | None,
    now: datetime,
) -> Poll:
    about: Fields = {}
    if question is not None:
        with ledger.read() as reader:
            about = next(iter(reader.current(QUESTION, [question])), {})
            if calls is None:
                calls = sorted(reader.current(CALL, [question]), key=lambda call: call["made_at"])
                if not calls:
                    raise KoboError(f"No call on the question {question!r} has been recorded.")
    if options is not None:
        about["options"] = [
            str(each).strip() for each in (options.split("|") if isinstance(options, str) else options)
        ]
    return poll_of(calls or [], about | checked_context(context), now)


def poll_of(calls: Sequence[Mapping[str, Any]], about: Fields, now: datetime) -> Poll:
    """`about` is a question's record. Of an agent's calls the last counts, and a failure is no call."""
    listed = about.get("options") or []
    if listed and len({each.lower() for each in listed}) < 2:
        raise KoboError("A question needs two or more options, as a list or as A|B|C.")
    # Elsewhere "hold" or "strong_buy" may be options in their own right.
    is_market = "symbol" in about or sorted(each.lower() for each in listed) in ([], ["down", "up"])
    checked = [_checked(call) for call in calls]
    latest = {call["agent"]: call for call in checked if call["status"] != "failed"}
    answered = [call for call in latest.values() if call["status"] == "answered"]
    rows = [_row(call, listed, is_market) | {"question": "", "made_at": now} for call in answered]
    asked = about | {
        "question": "",
        "context": json.dumps({name: about[name] for name in CONTEXT_DIMENSIONS if name in about}),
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
        "answer": None if call.get("answer") is None else str(call["answer"]).strip(),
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
    choice = as_choice(call["answer"], is_market)
    if listed and choice not in {as_choice(option, is_market) for option in listed}:
        raise unknown_name("option", call["answer"], listed)
    return call | {"choice": choice}
