"""One record from Python, under the same rules as a row of a file."""

import math
from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from kobo.errors import unknown_name
from kobo.ingest.cells import cell_text
from kobo.ingest.columns import parse_columns
from kobo.ingest.findings import BadCell, Findings, Refusal, quoted
from kobo.ingest.limits import MAX_ROW_CHARACTERS, TOO_DEEP, TOO_LONG, is_too_deep
from kobo.ingest.options import ImportOptions
from kobo.ingest.records import RecordFile
from kobo.ingest.schemas import RECORD_SCHEMAS, Schema
from kobo.ingest.table import Table
from kobo.ingest.words import read_name
from kobo.ledger.kinds import DECISION, OUTCOME
from kobo.ledger.store import RECORD, Ledger
from kobo.ledger.writing import Receipt, Writer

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


def append_record(writer: Writer, kind: str, values: Mapping[str, object]) -> None:
    """Add a record to a write that the caller holds. One that is refused appends nothing."""
    schema = RECORD_SCHEMAS.get(kind) or RECORD_SCHEMAS.get(f"{kind}s")
    if schema is None:
        raise unknown_name("kind of record", kind, RECORD_SCHEMAS)
    cells = _cells(schema, values) or {"question": ""}
    time_field = _EVENT_TIMES.get(schema.kind)
    waived = time_field if time_field not in cells and _is_stored(writer, schema.kind, cells) else None
    if time_field and time_field not in cells and not waived:
        cells[time_field] = cell_text(writer.now)
    places = {field: place for place, field in enumerate(cells)}
    table = Table(None, list(cells), places, [[cell] for cell in cells.values()], [1])
    findings = Findings()
    columns = {field: each.values for field, each in parse_columns(table, schema, _OPTIONS, findings).items()}
    contents = RecordFile(schema.kind, table, columns, _OPTIONS, default_origin="live", waived=waived)
    contents.store(writer, writer.now, findings)
    if findings.problems:
        raise table.refusal(findings.problems[0])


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
            if is_nested and schema.columns[field].type not in ("options", "weights", "context"):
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
            question = read_name(cells.get("question", "").strip())
            return bool(writer.versions(_ONE_PER_QUESTION[kind], [question]))
    return False
