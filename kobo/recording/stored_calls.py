"""Finding a stored call, to give it back to its caller, to grade it later or to pool it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from difflib import get_close_matches
from typing import NamedTuple

from kobo.base.clock import stamp
from kobo.base.errors import KoboError, nearest_name, unknown_name
from kobo.ledger.reading import Key, Reader, Version
from kobo.ledger.store import Ledger
from kobo.ledger.writing import Writer
from kobo.recording.call_states import counting_calls, is_stray
from kobo.recording.check_and_store import record
from kobo.recording.question_aliases import stored_id
from kobo.records.answer_matching import PENDING, as_choice, no_result
from kobo.records.context import CONTEXT_DIMENSIONS
from kobo.records.field_rules import clean_name
from kobo.records.ledger_schema import CALL, GRADE, OUTCOME, QUESTION
from kobo.records.question_ids import aliases_of
from kobo.records.question_kinds import kind_of
from kobo.records.refusals import Refusal
from kobo.records.standing_calls import in_order, standing_calls
from kobo.records.typed_records import Call, Fields, Grade

# Comparing a name with more would hold up the caller.
_QUESTIONS_COMPARED = 20_000
_ALIKE = 0.8


@dataclass(frozen=True, kw_only=True)
class StoredCall(Call):
    """A call as it is given back to whoever recorded it, with its grade and its whole context."""

    made_at: datetime
    status: str = "answered"
    correct: float | None = None
    # The question's context, with the call's own tags.
    context: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        """Skip the checks, since an earlier release may have stored what is refused today."""


def as_made(versions: list[Version]) -> Fields:
    """A call's latest version with its time and sample filled in, and its ledger key under `key`."""
    call = versions[-1].fields
    sample = {"sample": call["adopted_sample"]} if "adopted_sample" in call else {}
    key = {name: call[name] for name in CALL.key if name in call}
    return {"made_at": versions[0].known_at} | call | sample | {"key": key}


def calls_on(reader: Reader, question: str) -> list[Fields]:
    """Every call on the question, under any of its ids, oldest first."""
    return in_order(map(as_made, reader.versions(CALL, aliases_of(question)).values()))


class QuestionRecords(NamedTuple):
    """All that is stored of one question, under any of its ids."""

    about: Fields
    calls: dict[Key, Fields]
    grades: dict[Key, Fields]
    outcomes: list[Fields]


def records_of(reader: Reader, question: str) -> QuestionRecords:
    asked, calls, grades, outcomes = reader.versions_by_type(
        (QUESTION, CALL, GRADE, OUTCOME), aliases_of(question)
    )
    return QuestionRecords(
        next((versions[-1].fields for versions in asked.values()), {}),
        {key: as_made(versions) for key, versions in calls.items()},
        {key: as_resolved(versions) for key, versions in grades.items()},
        [as_resolved(versions) for versions in outcomes.values()],
    )


def calls_that_count(
    stored: QuestionRecords, priced_at: datetime | None, count_replays: bool
) -> list[Fields]:
    """The calls that dbt would grade, in order. One that was late or only replayed is given as a failure.

    `priced_at` is when prices first settled one of them, if they have.
    """
    _, calls, grades, outcomes = stored
    closes_at = stamp(priced_at - timedelta(microseconds=1)) if priced_at else None
    for outcome in outcomes:
        if outcome.get("outcome") == PENDING:
            grades = {}
        elif "outcome" in outcome:
            closes_at = outcome["resolved_at"]
    left_out, standing = counting_calls(calls, grades, closes_at, count_replays)
    failures = [
        call | {"status": "failed"}
        for key, call in calls.items()
        if key in left_out or call.get("status") == "failed"
    ]
    return in_order([*(calls[key] for samples in standing for key in samples), *failures])


def as_resolved(versions: list[Version]) -> Fields:
    """A grade's or an outcome's latest version. With no date of its own, it dates from its first."""
    return {"resolved_at": versions[0].known_at} | versions[-1].fields


def context_of(question: Mapping[str, object]) -> dict[str, str]:
    """A question record's dimensions and tags."""
    tags = question.get("tags")
    dimensions = {name: str(question[name]) for name in CONTEXT_DIMENSIONS if name in question}
    return dimensions | (tags if isinstance(tags, dict) else {})


def stored_call(reader: Reader, key: Key) -> StoredCall:
    subject, made_at = [str(key[0])], key[CALL.key.index("made_at")]
    call = as_made(reader.versions(CALL, subject, made_at)[key])
    grades = reader.versions(GRADE, subject, made_at).get(key)
    question = next(iter(reader.current(QUESTION, subject)), {})
    values = {name: call[name] for name in CALL.fields if name in call}
    values["made_at"] = datetime.fromisoformat(call["made_at"])
    return StoredCall(
        **values,
        correct=grades[-1].fields["correct"] if grades else None,
        context=context_of(question) | call.get("tags", {}),
    )


def grade_call(
    writer: Writer,
    question: str,
    agent: str,
    correct: float,
    variant: str | None = None,
    sample: str | None = None,
    resolved_at: datetime | None = None,
) -> StoredCall:
    """Grade an agent's standing call. A second grade corrects the first, whose time stands."""
    call = _call_to_grade(writer, question, agent, variant, sample)
    key = GRADE.key_of(call["key"])
    if resolved_at is None and key not in writer.versions(GRADE, [call["question"]]):
        resolved_at = writer.now
    if resolved_at and stamp(resolved_at) < call["key"].get("made_at", ""):
        raise Refusal(f"resolved_at is before the call, which was made at {call['made_at'][:19]} UTC.")
    grade = replace(Grade.from_fields(call["key"] | {"correct": correct}), resolved_at=resolved_at)
    record(writer, [grade], restore=True)
    return stored_call(writer, key)


def doubt_of_outcome(ledger: Ledger, question: str) -> str | None:
    """Why the outcome that was just recorded for this question may grade nobody."""
    with ledger.read() as reader:
        name = stored_id(reader, clean_name(question))
        if not reader.is_about(name):
            nearest = nearest_question(reader, name)
            return f"Nobody has called {name!r}, so its outcome grades nobody yet.{nearest}"
        asked, outcome = (
            next(iter(reader.current(record_type, [name])), {}) for record_type in (QUESTION, OUTCOME)
        )
        calls = reader.current(CALL, [name])
    if (word := outcome.get("outcome")) is None:
        return None
    if is_stray(word, asked, calls):
        return f"Every answer to {name!r} is yes or no, so the outcome {word!r} grades nobody."
    if meant := _answer_mistyped(word, asked, calls):
        return f"Nobody answered {word!r} to {name!r}, so every call is wrong. Did you mean {meant!r}?"
    return None


def _answer_mistyped(outcome: str, asked: Fields, calls: list[Fields]) -> str | None:
    """The answer that an outcome nearly is, where it is none of them. A near number is just another one."""
    if "options" in asked or kind_of(asked) != "choice" or any(map(str.isdigit, outcome)):
        return None
    answers = {as_choice(call["answer"]): call["answer"] for call in calls if "answer" in call}
    if no_result(outcome) or as_choice(outcome) in answers:
        return None
    return next((answers[each] for each in get_close_matches(as_choice(outcome), answers, 1, _ALIKE)), None)


def _call_to_grade(
    reader: Reader, question: str, agent: str, variant: str | None, sample: str | None
) -> Fields:
    """The agent's one standing call on the question, among those of the variant and sample if given."""
    calls = calls_on(reader, question)
    if not calls:
        nearest = nearest_question(reader, question)
        raise KoboError(f"No call on {question!r} is recorded, so there is none to grade.{nearest}")
    if agent not in (agents := {call["agent"] for call in calls}):
        raise unknown_name(f"call on {question!r} by", agent, agents)
    found = [call for samples in standing_calls(calls) for call in samples if call["agent"] == agent]
    found = [call for call in found if call.get("status", "answered") == "answered"]
    if not found:
        raise KoboError(f"{agent!r} failed or abstained on {question!r}, so there is no answer to grade.")
    for name, wanted in (("variant", variant), ("sample", sample)):
        known = {call.get(name) for call in found}
        if wanted is None and len(known) > 1 and None not in known:
            listed = ", ".join(sorted(map(str, known)))
            raise KoboError(f"{agent!r} has several calls on {question!r}. Say which with {name}=: {listed}.")
        if wanted is not None and wanted not in known:
            raise unknown_name(name, wanted, filter(None, known))
        found = [call for call in found if len(known) == 1 or call.get(name) == wanted]
    return found[0]


def nearest_question(reader: Reader, question: str) -> str:
    """A sentence that names the likeliest question meant, or nothing."""
    known = {
        name
        for record_type in (CALL, QUESTION)
        for name in reader.latest_subjects(record_type, _QUESTIONS_COMPARED)
    }
    return nearest_name(question, known - {question})
