"""The one way into the ledger for questions, calls, grades, decisions, outcomes and reviews.

Councils, tasks, reviews and Python call `record` with typed records. An import has too many rows to build
a class for each: it cleans each distinct cell by the same field rules, and then takes the same steps
(`stored_about`, `Rules.apply` and `append_checked`), which lets it go on past a bad row.
"""

from collections.abc import Collection, Iterable, Sequence

from kobo.base.clock import stamp
from kobo.ledger.reading import IMPORT, Key, Reader
from kobo.ledger.writing import Writer
from kobo.recording.findings import Findings
from kobo.recording.incoming_records import Part, Parts, Row
from kobo.recording.number_rules import is_estimate
from kobo.recording.question_aliases import StoredIds
from kobo.recording.rules import Rules, Stored
from kobo.recording.samples import adopt_stored_calls
from kobo.records.answer_matching import PENDING, no_result, option_for
from kobo.records.ledger_schema import (
    CALL,
    DECISION,
    GRADE,
    OUTCOME,
    QUESTION,
    REVIEW,
    RecordType,
    record_type_of,
)
from kobo.records.limits import MAX_AGENTS_ON_A_QUESTION
from kobo.records.refusals import FieldRefusal
from kobo.records.typed_records import Fields, Record

_ABOUT_A_QUESTION = (QUESTION, CALL, GRADE, DECISION, OUTCOME)


def record(writer: Writer, records: Iterable[Record], *, restore: bool = False) -> list[Key]:
    """Add records to a write, or raise `Refusal` and add none. Returns the keys that the calls got.

    With `restore`, a record that equals an earlier version, since corrected, brings that version back.
    """
    rows: list[Row] = []
    given = []
    for each in records:
        rows.append(Row(len(rows), each.as_fields()))
        given.append((record_type_of(each), Part(dict(rows[-1].values), [rows[-1]])))
    by_question = _by_question(writer, given)
    asked = [name for name, parts in by_question.items() if parts.keys() != {REVIEW}]
    stored, rules = (
        stored_about(writer, asked, _ABOUT_A_QUESTION, _moment_that_matters(writer, by_question)),
        Rules(stamp(writer.now), Findings(), restore),
    )
    reopened = [name for name in asked if _check(name, by_question[name], stored.get(name, {}), rules)]
    for problem in rules.findings.problems.values():
        field = str(problem.field)
        raise FieldRefusal(field, rows[problem.row].values.get(field), problem.reason)
    batches = {
        record_type: [part.fields for parts in by_question.values() for part in parts.get(record_type, ())]
        for record_type in (*_ABOUT_A_QUESTION, REVIEW)
    }
    append_checked(writer, batches, reopened, restore)
    return list(CALL.keys_of(batches[CALL]))


def stored_about(
    reader: Reader, questions: Collection[str], types: Iterable[RecordType], made_at: str | None = None
) -> dict[str, Stored]:
    """The stored versions of these types of record, by question. `made_at` narrows the calls."""
    stored: dict[str, Stored] = {}
    for record_type in types if questions else ():
        for key, versions in reader.versions(
            record_type, questions, made_at if record_type is CALL else None
        ).items():
            stored.setdefault(key[0], {}).setdefault(record_type, {})[key] = versions
    return stored


def append_checked(
    writer: Writer, batches: dict[RecordType, list[Fields]], reopened: Sequence[str], restore: bool
) -> None:
    """Append records that have passed `Rules.apply`, and take back the outcomes of `reopened` questions."""
    defaults = {"status": "answered", "origin": "imported" if writer.action == IMPORT else "live"}
    for name, default in defaults.items():
        for call in batches.get(CALL, ()):
            if call.get(name) == default:
                del call[name]
    for record_type, batch in batches.items():
        if batch:
            writer.append_past_rules(record_type, batch, can_restore=restore)
    if reopened:
        pending = [{"question": name, "outcome": PENDING} for name in reopened]
        writer.append_past_rules(OUTCOME, pending, can_restore=True)


def _moment_that_matters(reader: Reader, by_question: dict[str, Parts]) -> str | None:
    """For a write of one call, its time, if no stored call of another time can bear on it."""
    if len(by_question) != 1:
        return None
    ((name, parts),) = by_question.items()
    if len(calls := parts.get(CALL, [])) != 1 or OUTCOME in parts:
        return None
    stored = next(iter(reader.current(QUESTION, [name])), {})
    asked = stored | (parts[QUESTION][0].fields if QUESTION in parts else {})
    # New options, or a new kind, must suit every stored call.
    is_changed = any(asked.get(field) != stored.get(field) for field in ("options", "kind", "symbol"))
    if is_changed or (is_estimate(calls[0].fields) and "kind" not in stored):
        return None
    return calls[0].fields.get("made_at") if reader.count_agents(name) < MAX_AGENTS_ON_A_QUESTION else None


def _by_question(reader: Reader, records: list[tuple[RecordType, Part]]) -> dict[str, Parts]:
    """Group the records under their stored ids, since a market question may be stored under an alias."""
    groups: dict[str, Parts] = {}
    for record_type, part in records:
        groups.setdefault(part.fields.get("question", ""), {}).setdefault(record_type, []).append(part)
    if not (ids := StoredIds(reader, filter(None, groups))):
        return groups
    renamed: dict[str, Parts] = {}
    for name, parts in groups.items():
        own = [part.fields for each in parts.values() for part in each]
        agent = next((fields["agent"] for fields in own if "agent" in fields), None)
        stored_name = ids.of(name, DECISION if DECISION in parts and agent is None else CALL, agent)
        for fields in own if name else ():
            fields["question"] = stored_name
        for record_type, each in parts.items():
            renamed.setdefault(stored_name, {}).setdefault(record_type, []).extend(each)
    return renamed


def _check(name: str, parts: Parts, stored: Stored, rules: Rules) -> bool:
    """Apply the rules to one question's records. Returns whether they take its stored outcome back."""
    for record_type in (QUESTION, DECISION, OUTCOME):
        for repeat in parts.get(record_type, [])[1:]:
            repeat.reject(rules.findings, "question", f"has two {record_type.name} records in one write")
    for decision in parts.get(DECISION, ()):
        if "decided_at" not in decision.fields and DECISION not in stored:
            decision.reject(rules.findings, "decided_at", "is missing")
    _adopt_stored_calls(parts, stored)
    was_resolved = any(
        versions[-1].fields.get("outcome", PENDING) != PENDING
        for versions in stored.get(OUTCOME, {}).values()
    )
    is_reopened = _take_pending(parts, stored) and was_resolved
    rules.apply(name, parts, stored, is_reopened)
    return is_reopened


def _adopt_stored_calls(parts: Parts, stored: Stored) -> None:
    """A call that adopts a stored one keeps that one's key, and so must its grade."""
    grades = {GRADE.key_of(part.fields): part.fields for part in parts.get(GRADE, ())}
    calls = {CALL.key_of(part.fields): part.fields for part in parts.get(CALL, ())}
    adopt_stored_calls(calls.values(), stored.get(CALL, {}))
    for key, call in calls.items():
        if "adopted_sample" in call and key in grades:
            grades[key].pop("sample", None)


def _take_pending(parts: Parts, stored: Stored) -> bool:
    """Remove an outcome that says "pending", unless that is an option. Returns whether there was one."""
    outcome = next((part.fields for part in parts.get(OUTCOME, ())), {})
    if "outcome" not in outcome or no_result(outcome["outcome"]) != PENDING:
        return False
    asked = [
        *(versions[-1].fields for versions in stored.get(QUESTION, {}).values()),
        *(part.fields for part in parts.get(QUESTION, ())),
    ]
    if any(option_for(outcome["outcome"], each["options"]) for each in asked if "options" in each):
        return False
    del outcome["outcome"]
    if "pnl" not in outcome:
        del parts[OUTCOME]
    return True
