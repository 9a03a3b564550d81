"""What becomes of each call of an import, told at once. A test holds this to dbt, which has the last word."""

from collections.abc import Mapping, Sequence

from kobo.ledger.reading import Key
from kobo.records import answer_matching
from kobo.records.answer_matching import CHOSEN_ONLY, NEUTRAL, NO, VOID, YES
from kobo.records.calls import in_order, standing_calls
from kobo.records.record_types import Fields


def states_of(
    calls: Mapping[Key, Fields], grades: Mapping[Key, Fields], question: Fields, outcome: Fields, now: str
) -> dict[Key, str]:
    """The state of each of one question's calls, as `accounting` names them. Every call has a `made_at`."""
    states = {
        key: "replay" if call.get("origin") == "replay" and status == "answered" else status
        for key, call in calls.items()
        if (status := call.get("status", "answered")) != "answered" or call.get("origin") == "replay"
    }
    result = _result_of(question, outcome, list(calls.values()), now)
    # Most questions have one call from each agent, and then nothing is a revision or a sample.
    if len({key[1] for key in calls}) == len(calls):
        standing = [[key] for key in calls if key not in states]
    else:
        states |= {
            key: "late" for key, call in calls.items() if key not in states and _is_late(key, calls, grades)
        }
        rivals = [
            call | {"key": key} for key, call in calls.items() if states.get(key) not in ("late", "replay")
        ]
        standing = [[call["key"] for call in samples] for samples in standing_calls(in_order(rivals))]
    for samples in standing:
        is_counted = False
        for key in samples:
            state = states.get(key) or _settled(calls[key], grades.get(key), question, result, now)
            states[key] = "sample" if is_counted and state == "graded" else state
            is_counted |= state == "graded"
    return dict.fromkeys(calls, "superseded") | states


def is_stray(outcome: str, question: Fields, calls: Sequence[Fields]) -> bool:
    """Whether every answer is yes or no and the outcome is neither."""
    if "options" in question or "symbol" in question or answer_matching.no_result(outcome):
        return False
    if answer_matching.as_choice(outcome) in (YES, NO, "up", "down", *CHOSEN_ONLY):
        return False
    said = [
        call["answer"] for call in calls if "answer" in call and call.get("status", "answered") == "answered"
    ]
    return bool(said) and all(map(answer_matching.is_yes_or_no, said))


def _result_of(question: Fields, outcome: Fields, calls: Sequence[Fields], now: str) -> str | None:
    """The outcome as a choice, `VOID`, "stray", or None while there is none."""
    said = outcome.get("outcome")
    if said is None or outcome.get("resolved_at", now)[:10] > now[:10]:
        return None
    if said not in question.get("options", ()) and answer_matching.no_result(said) == VOID:
        return VOID
    return (
        "stray" if is_stray(said, question, calls) else answer_matching.as_choice(said, "symbol" in question)
    )


def _is_late(key: Key, calls: Mapping[Key, Fields], grades: Mapping[Key, Fields]) -> bool:
    """Whether an earlier call that it would replace had been graded by then."""
    made_at, sample = key[3], calls[key].get("sample")
    return made_at is not None and any(
        grade["resolved_at"] < made_at
        for other, grade in grades.items()
        if other[1:3] == key[1:3] and other in calls and sample in (None, calls[other].get("sample"))
    )


def _settled(call: Fields, grade: Fields | None, question: Fields, result: str | None, now: str) -> str:
    if result == VOID:
        return "void"
    if grade:
        return "graded" if grade["resolved_at"][:10] <= now[:10] else "open"
    if result is None:
        return "priced" if "symbol" in question else "open"
    if "probability" in call:
        return "graded"
    if "answer" not in call or result == "stray":
        return "ungradable"
    is_market = "symbol" in question or ("options" not in question and result in ("up", "down"))
    return (
        "ungradable"
        if is_market and NEUTRAL in (result, answer_matching.signal_of(call["answer"]))
        else "graded"
    )
