"""Finding a stored call: to give it back to its caller, to grade it later, or to pool it."""

from collections.abc import Mapping
from dataclasses import fields
from datetime import datetime

from kobo.base.errors import KoboError, nearest_name, unknown_name
from kobo.ledger.reading import Reader, Version
from kobo.records.calls import Call, in_order, standing_calls
from kobo.records.context import CONTEXT_DIMENSIONS
from kobo.records.question_ids import aliases_of
from kobo.records.record_types import CALL, GRADE, QUESTION, Fields

# Comparing a name with more would hold up the caller.
_QUESTIONS_COMPARED = 20_000


def as_made(versions: list[Version]) -> Fields:
    """A call's latest version with its time and sample filled in, and its ledger key under `key`."""
    call = versions[-1].fields
    sample = {"sample": call["adopted_sample"]} if "adopted_sample" in call else {}
    key = {name: call[name] for name in CALL.key if name in call}
    return {"made_at": versions[0].known_at} | call | sample | {"key": key}


def calls_on(reader: Reader, question: str) -> list[Fields]:
    """In order, under any of the question's ids."""
    return in_order(map(as_made, reader.versions(CALL, aliases_of(question)).values()))


def context_of(question: Mapping[str, object]) -> dict[str, str]:
    """A question record's dimensions and tags."""
    tags = question.get("tags")
    dimensions = {name: str(question[name]) for name in CONTEXT_DIMENSIONS if name in question}
    return dimensions | (tags if isinstance(tags, dict) else {})


def stored_call(reader: Reader, key: tuple[object, ...]) -> Call:
    subject = [str(key[0])]
    call = as_made(reader.versions(CALL, subject)[key])
    grades = reader.versions(GRADE, subject).get(key)
    question = next(iter(reader.current(QUESTION, subject)), {})
    values = {each.name: call[each.name] for each in fields(Call) if each.name in call}
    values["made_at"] = datetime.fromisoformat(call["made_at"])
    return Call(
        **values,
        correct=grades[-1].fields["correct"] if grades else None,
        context=context_of(question) | call.get("tags", {}),
    )


def call_to_grade(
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
    known = {name for kind in (CALL, QUESTION) for name in reader.latest_subjects(kind, _QUESTIONS_COMPARED)}
    return nearest_name(question, known - {question})
