"""Which calls count, and what becomes of each, told without a refresh. A test holds this to dbt's grading."""

from collections.abc import Mapping, Sequence

from kobo.ledger.reading import Key
from kobo.records import answer_matching
from kobo.records.answer_matching import CHOSEN_ONLY, NEUTRAL, NO, VOID, YES
from kobo.records.question_kinds import is_graded_by_direction, kind_of
from kobo.records.standing_calls import in_order, standing_calls
from kobo.records.typed_records import FORECASTS, Fields


def states_of(
    calls: Mapping[Key, Fields], grades: Mapping[Key, Fields], question: Fields, outcome: Fields, now: str
) -> dict[Key, str]:
    """The state of each of one question's calls, as `call_summary` names them. Every call has a `made_at`."""
    states = {
        key: status for key, call in calls.items() if (status := call.get("status", "answered")) != "answered"
    }
    result = _result_of(question, outcome, list(calls.values()), now)
    left_out, standing = counting_calls(calls, grades)
    states = left_out | states
    for samples in standing:
        is_counted = False
        for key in samples:
            state = states.get(key) or _settled(calls[key], grades.get(key), question, result, now)
            states[key] = "sample" if is_counted and state == "graded" else state
            is_counted |= state == "graded"
    return dict.fromkeys(calls, "superseded") | states


def counting_calls(
    calls: Mapping[Key, Fields],
    grades: Mapping[Key, Fields],
    closes_at: str | None = None,
    count_replays: bool = False,
) -> tuple[dict[Key, str], list[list[Key]]]:
    """Which of one question's calls count, as the samples that stand for each agent and variant.

    Before those it returns the calls that are a "replay" or "late". Any other call failed or was replaced.
    `closes_at` is when the question's result became known, after which a call is late.
    """
    left_out = {
        key: "replay"
        for key, call in calls.items()
        if call.get("origin") == "replay" and not (count_replays or call.get("is_rule_based"))
    }
    # Most questions have one call from each agent, and then nothing is a revision or a sample.
    if closes_at is None and len({key[1] for key in calls}) == len(calls):
        return left_out, [
            [key] for key in calls if key not in left_out and calls[key].get("status") != "failed"
        ]
    left_out |= {
        key: "late" for key in calls if key not in left_out and _is_late(key, calls, grades, closes_at)
    }
    rivals = [call | {"key": key} for key, call in calls.items() if key not in left_out]
    return left_out, [[call["key"] for call in samples] for samples in standing_calls(in_order(rivals))]


def is_stray(outcome: str, question: Fields, calls: Sequence[Fields]) -> bool:
    """Whether the outcome can grade nobody, since every answer is yes or no and it is neither."""
    if "options" in question or kind_of(question) != "choice" or answer_matching.no_result(outcome):
        return False
    if answer_matching.as_choice(outcome) in (YES, NO, "up", "down", *CHOSEN_ONLY):
        return False
    answered = [call for call in calls if call.get("status", "answered") == "answered"]
    said = [word for call in answered for word in call.get("probabilities") or [call.get("answer")] if word]
    return bool(said) and all(map(answer_matching.is_yes_or_no, said))


def _result_of(question: Fields, outcome: Fields, calls: Sequence[Fields], now: str) -> str | None:
    """The outcome as a choice, `VOID`, "stray", or None while there is none."""
    said = outcome.get("outcome")
    if said is None or outcome.get("resolved_at", now)[:10] > now[:10]:
        return None
    if said not in question.get("options", ()) and answer_matching.no_result(said) == VOID:
        return VOID
    return (
        "stray"
        if is_stray(said, question, calls)
        else answer_matching.as_choice(said, kind_of(question) == "market")
    )


def _is_late(
    key: Key, calls: Mapping[Key, Fields], grades: Mapping[Key, Fields], closes_at: str | None
) -> bool:
    """Whether it came after the question's result, or after the grade of a call that it would replace."""
    made_at, sample = key[3], calls[key].get("sample")
    if made_at is None:
        return False
    return made_at > (closes_at or made_at) or any(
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
    if not call.keys().isdisjoint(FORECASTS):
        return "graded"
    if "answer" not in call or result == "stray":
        return "ungradable"
    # Asked in this order because an import asks it of every call, and few calls are neutral.
    takes_no_side = NEUTRAL in (result, answer_matching.signal_of(call["answer"]))
    return "ungradable" if takes_no_side and is_graded_by_direction(question, result) else "graded"
