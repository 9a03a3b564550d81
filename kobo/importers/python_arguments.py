"""The arguments of `Workspace.record_call` and its like, turned into typed records and recorded.

A value may be given as it would stand in a file's cell: "58%", "2026-05-29" or "A|B|C".
"""

import math
from collections.abc import Iterable, Mapping
from datetime import datetime

import numpy as np

from kobo.base.clock import stamp
from kobo.base.errors import unknown_name
from kobo.importers.cells import readers
from kobo.importers.cells.dates import date_order
from kobo.importers.files.cell_text import cell_text
from kobo.importers.files.limits import TOO_DEEP, is_too_deep
from kobo.importers.rows.flat_rows import RowLayout, complete_call, drop_grade_of_no_answer, spread_context
from kobo.importers.rows.quantile_cells import gather_quantiles, quantile_fields
from kobo.importers.tables.schemas import RECORD_SCHEMAS, Schema
from kobo.ledger.reading import RECORD, Key, Reader
from kobo.ledger.store import Ledger
from kobo.ledger.writing import Receipt, Writer
from kobo.recording.check_and_store import record as store_records
from kobo.recording.market_questions import MarketRecord, market_questions
from kobo.recording.question_aliases import stored_id
from kobo.recording.stored_calls import StoredCall, grade_call, stored_call
from kobo.records.ledger_schema import DECISION, OUTCOME
from kobo.records.limits import MAX_ROW_CHARACTERS, TOO_LONG
from kobo.records.refusals import BadValue, FieldRefusal, Refusal
from kobo.records.typed_records import Fields, Record

_EVENT_TIMES = {
    "calls": "made_at",
    "decisions": "decided_at",
    "outcomes": "resolved_at",
    "reviews": "reviewed_at",
}
# A question has one of each, so a repeat with no time is the same event.
_ONE_PER_QUESTION = {"decisions": DECISION, "outcomes": OUTCOME}
_NESTED_TYPES = ("options", "weights", "context", "tags", "probabilities", "quantiles")


def record(ledger: Ledger, kind: str, values: Mapping[str, object]) -> Receipt:
    """Commit one row. `kind` is calls, questions, decisions, outcomes or reviews."""
    with ledger.write(RECORD) as writer:
        _record(writer, kind, values)
    return writer.receipt


def record_all(ledger: Ledger, rows: Iterable[tuple[str, Mapping[str, object]]]) -> None:
    """Commit several rows, each with its kind: all of them, or none."""
    with ledger.write(RECORD) as writer:
        for kind, values in rows:
            _record(writer, kind, values)


def record_call(ledger: Ledger, values: Mapping[str, object]) -> StoredCall:
    with ledger.write(RECORD) as writer:
        (key,) = _record(writer, "calls", values)
        return stored_call(writer, key)


def record_grade(ledger: Ledger, values: Mapping[str, object]) -> StoredCall:
    """Grade a stored call. `values` name it by question, agent, variant and sample, and give the grade."""
    row = read_values(RECORD_SCHEMAS["calls"], values)
    _require(row, values, (("question",), ("agent",), ("correct",)))
    if "resolved_at" in row:
        row["resolved_at"] = datetime.fromisoformat(row["resolved_at"])
    with ledger.write(RECORD) as writer:
        return grade_call(writer, **row)


def read_values(schema: Schema, values: Mapping[str, object]) -> Fields:
    """Parse each value by its column's reader, leaving out those that are absent."""
    schema = schema.with_levels(map(str, values))
    texts = {field: _as_text(schema, field, value) for field, value in values.items() if value is not None}
    if sum(map(len, texts.values())) > MAX_ROW_CHARACTERS:
        raise Refusal(f"The record {TOO_LONG}.")
    types = {field: schema.columns[field].type for field in texts}
    orders = {date_order(texts[field]) for field in texts if types[field] in readers.TIME_TYPES}
    row = {}
    for field, text in texts.items():
        if text and text.lower() not in readers.blanks_for(field, types[field]):
            try:
                row[field] = _read(field, types[field], text, orders)
            except BadValue as error:
                raise FieldRefusal(field, text, str(error)) from None
    row = {field: value for field, value in row.items() if value is not None}
    gather_quantiles(row, quantile_fields(row))
    return row


def _record(writer: Writer, kind: str, values: Mapping[str, object]) -> list[Key]:
    records = _typed_records(writer, RECORD_SCHEMAS[kind], values)
    try:
        # A caller who repeats a value that has since been corrected means to bring it back.
        return store_records(writer, records, restore=True)
    except FieldRefusal as refusal:
        # The rules saw the parsed value, but the caller will know it as they wrote it.
        written = _written(values, refusal.field) or refusal.value
        raise FieldRefusal(refusal.field, written, refusal.reason) from None


def _written(values: Mapping[str, object], field: str) -> str | None:
    return cell_text(values.get(field)).strip() or None


def _require(row: Fields, values: Mapping[str, object], groups: Iterable[tuple[str, ...]]) -> None:
    """Refuse a row that has no field of some group. It may have been given as a placeholder, like "n/a"."""
    for group in groups:
        if row.keys().isdisjoint(group):
            field = next((name for name in group if _written(values, name)), group[0])
            needs = f" (one of {' and '.join(group)} is needed)" if len(group) > 1 else ""
            raise FieldRefusal(field, _written(values, field), f"is missing{needs}")


def _typed_records(writer: Writer, schema: Schema, values: Mapping[str, object]) -> list[Record]:
    row, time_field = read_values(schema, values), _EVENT_TIMES.get(schema.kind)
    if time_field and _written(values, time_field):
        # A time such as "n/a" does not mean now. As in a file, only an outcome may go without one.
        _require(row, values, [] if schema.kind == "outcomes" else [(time_field,)])
    elif time_field and not _is_stored(writer, schema.kind, row):
        row[time_field] = stamp(writer.now)
    if "question" not in row and "symbol" in row and time_field:
        about = (row["symbol"], row.get("horizon_days"), row[time_field], row.get("agent"))
        (row["question"],) = market_questions(writer, [MarketRecord(*about, schema.kind == "decisions")], {})
    _require(row, values, (group for group in schema.required if group != (time_field,)))
    if "context" in row and (reason := spread_context(row)):
        raise FieldRefusal("context", cell_text(values["context"]), reason)
    if schema.kind == "calls":
        complete_call(row)
        drop_grade_of_no_answer(row)
    layout = RowLayout(schema.kind, row)
    return [
        record_type.typed.from_fields(fields)
        for record_type in layout.names
        if record_type.typed and (fields := layout.fields_of(record_type, row))
    ]


def _as_text(schema: Schema, field: str, value: object) -> str:
    if field not in schema.columns:
        raise unknown_name(f"field of {schema.kind}", str(field), schema.columns)
    if is_too_deep(value):
        raise Refusal(f"{field} {TOO_DEEP}.")
    try:
        # As text, a NaN would pass for a name or an answer.
        if isinstance(value, float | np.floating) and not math.isfinite(value):
            raise BadValue("is not a number. Pass None for a value that is absent")
        text = cell_text(value)
        if isinstance(value, Mapping | list | tuple) and schema.columns[field].type not in _NESTED_TYPES:
            raise BadValue("is not a single value")
    except BadValue as error:
        raise FieldRefusal(field, value, str(error)) from None
    return text.strip().rstrip("\0")


def _read(field: str, type_: str, text: str, orders: set[str | None]) -> object:
    """`orders` is what the row's dates show of whether the day or the month comes first."""
    if type_ in readers.TEXT_READERS:
        return readers.TEXT_READERS[type_](text)
    if type_ in readers.SHARE_TYPES:
        return readers.read_share(field, text)
    if type_ == "tolerance":
        return readers.read_tolerance("point", text)
    if type_ not in readers.TIME_TYPES:
        return readers.read_quantity(type_, "point", text)
    if (order := date_order(text)) == "either":
        if len(shown := orders - {None, "either"}) != 1:
            raise BadValue("could have the day or the month first. Write it as 2026-05-29")
        order = shown.pop()
    return readers.read_time(type_, order, text)


def _is_stored(reader: Reader, kind: str, row: Fields) -> bool:
    """Whether this repeats or corrects a decision or an outcome, whose time then stands."""
    if kind not in _ONE_PER_QUESTION or "question" not in row:
        return False
    return bool(reader.versions(_ONE_PER_QUESTION[kind], [stored_id(reader, row["question"], DECISION)]))
