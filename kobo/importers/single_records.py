"""One record from Python, under the same rules as a row of a file."""

import math
from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from kobo.base.clock import stamp
from kobo.base.errors import unknown_name
from kobo.importers.cells.columns import parse_columns
from kobo.importers.cells.text import read_name
from kobo.importers.files.cell_text import cell_text
from kobo.importers.files.limits import MAX_ROW_CHARACTERS, TOO_DEEP, TOO_LONG, is_too_deep
from kobo.importers.findings import BadCell, Findings, Refusal, quoted
from kobo.importers.options import ImportOptions
from kobo.importers.rows.record_file import RecordFile
from kobo.importers.tables.schemas import RECORD_SCHEMAS, Schema
from kobo.importers.tables.table import Table
from kobo.ledger.reading import RECORD
from kobo.ledger.store import Ledger
from kobo.ledger.writing import Receipt, Writer
from kobo.recording.call_states import is_stray
from kobo.recording.question_aliases import stored_id
from kobo.recording.stored_calls import call_to_grade, nearest_question, stored_call
from kobo.records.calls import Call
from kobo.records.record_types import CALL, DECISION, GRADE, OUTCOME, QUESTION

_EVENT_TIMES = {
    "calls": "made_at",
    "decisions": "decided_at",
    "outcomes": "resolved_at",
    "reviews": "reviewed_at",
}
# A question has one of each, so a repeat with no time is the same event.
_ONE_PER_QUESTION = {"decisions": DECISION, "outcomes": OUTCOME}
# One value shows no scale, and a caller who repeats an earlier value means it.
_OPTIONS = ImportOptions(decimal="point", scale="fraction", restore=True)


def record(ledger: Ledger, kind: str, values: Mapping[str, object]) -> Receipt:
    """Commit one call, question, decision, outcome or review. `kind` may be singular or plural."""
    with ledger.write(RECORD) as writer:
        append_record(writer, kind, values)
    return writer.receipt


def record_call(ledger: Ledger, values: Mapping[str, object]) -> Call:
    with ledger.write(RECORD) as writer:
        key = append_record(writer, "calls", values).last_call
        assert key is not None
        return stored_call(writer, key)


def record_grade(ledger: Ledger, values: Mapping[str, object]) -> Call:
    """Grade a stored call. `values` name it by question, agent, variant and sample, and give the grade."""
    schema, findings = RECORD_SCHEMAS["calls"], Findings()
    table = _one_row(cells := _cells(schema, values))
    said = {name: each.values[0] for name, each in parse_columns(table, schema, _OPTIONS, findings).items()}
    for name in ("question", "agent", "correct"):
        if name not in cells or said[name] is None:
            findings.reject(0, name, "is missing")
    if findings.problems:
        raise table.refusal(findings.problems[0])
    with ledger.write(RECORD) as writer:
        call = call_to_grade(writer, said["question"], said["agent"], said.get("variant"), said.get("sample"))
        key, grade = GRADE.key_of(call["key"]), call["key"] | {"correct": said["correct"]}
        # A second grade corrects the first, whose time stands.
        if said.get("resolved_at") or key not in writer.versions(GRADE, [call["question"]]):
            grade["resolved_at"] = said.get("resolved_at") or stamp(writer.now)
        if grade.get("resolved_at", call["made_at"]) < call["key"].get("made_at", ""):
            raise Refusal(f"resolved_at is before the call, which was made at {call['made_at'][:19]} UTC.")
        writer.append(GRADE, [grade], can_restore=True)
        return stored_call(writer, key)


def doubt_of_outcome(ledger: Ledger, question: object) -> str | None:
    """Why the outcome that was just recorded for this question may grade nobody."""
    with ledger.read() as reader:
        name = stored_id(reader, read_name(cell_text(question).strip()))
        if not reader.is_about(name):
            nearest = nearest_question(reader, name)
            return f"Nobody has called {name!r}, so its outcome grades nobody yet.{nearest}"
        asked, outcome = (next(iter(reader.current(kind, [name])), {}) for kind in (QUESTION, OUTCOME))
        if "outcome" in outcome and is_stray(outcome["outcome"], asked, reader.current(CALL, [name])):
            return (
                f"Every answer to {name!r} is yes or no, so the outcome {outcome['outcome']!r} grades nobody."
            )
    return None


def append_record(writer: Writer, kind: str, values: Mapping[str, object]) -> RecordFile:
    """Add a record to a write that the caller holds. One that is refused appends nothing."""
    schema = RECORD_SCHEMAS.get(kind) or RECORD_SCHEMAS.get(f"{kind}s")
    if schema is None:
        raise unknown_name("kind of record", kind, RECORD_SCHEMAS)
    cells = _cells(schema, values) or {"question": ""}
    time_field = _EVENT_TIMES.get(schema.kind)
    waived = time_field if time_field not in cells and _is_stored(writer, schema.kind, cells) else None
    if time_field and time_field not in cells and not waived:
        cells[time_field] = cell_text(writer.now)
    table, findings = _one_row(cells), Findings()
    columns = {field: each.values for field, each in parse_columns(table, schema, _OPTIONS, findings).items()}
    contents = RecordFile(schema.kind, table, columns, _OPTIONS, default_origin="live", waived=waived)
    contents.store(writer, writer.now, findings)
    if findings.problems:
        raise table.refusal(findings.problems[0])
    return contents


def _one_row(cells: dict[str, str]) -> Table:
    places = {field: place for place, field in enumerate(cells)}
    return Table(None, list(cells), places, [[cell] for cell in cells.values()], [1])


def _cells(schema: Schema, values: Mapping[str, object]) -> dict[str, str]:
    cells = {}
    for field, value in values.items():
        if value is None:
            continue
        if field not in schema.columns:
            raise unknown_name(f"field of {schema.kind}", str(field), schema.columns)
        try:
            # As text, a NaN would pass for a name or an answer.
            if isinstance(value, float | np.floating) and not math.isfinite(value):
                raise BadCell("is not a number. Pass None for a value that is absent")
            if is_too_deep(value):
                raise Refusal(f"{field} {TOO_DEEP}.")
            text = cell_text(value)
            is_nested = isinstance(value, Mapping | list | tuple)
            if is_nested and schema.columns[field].type not in ("options", "weights", "context", "tags"):
                raise BadCell("is not a single value")
        except BadCell as error:
            raise Refusal(f"{field}: {quoted(value)} {error}.") from None
        if text.strip():
            cells[field] = text
    if sum(map(len, cells.values())) > MAX_ROW_CHARACTERS:
        raise Refusal(f"The record {TOO_LONG}.")
    return cells


def _is_stored(writer: Writer, kind: str, cells: dict[str, str]) -> bool:
    """Whether this repeats or corrects a decision or outcome, whose time then stands."""
    if kind in _ONE_PER_QUESTION:
        with suppress(BadCell):
            question = stored_id(writer, read_name(cells.get("question", "").strip()), DECISION)
            return bool(writer.versions(_ONE_PER_QUESTION[kind], [question]))
    return False
