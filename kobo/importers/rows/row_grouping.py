"""Splitting flat rows into records, and merging the rows that describe the same record."""

from collections.abc import Iterator, Sequence
from typing import Any

from kobo.importers.rows.flat_rows import RowLayout
from kobo.importers.tables.table import Table
from kobo.recording.findings import Findings
from kobo.recording.incoming_records import Part, Parts, Row
from kobo.records.answer_matching import as_choice
from kobo.records.ledger_schema import CALL, GRADE, RecordType
from kobo.records.refusals import quoted
from kobo.records.typed_records import Fields


def rows_at(numbers: Sequence[int], columns: dict[str, list[Any]], findings: Findings) -> Iterator[Row]:
    """The rows with these numbers, leaving out rejected rows and absent values."""
    picked = (map(column.__getitem__, numbers) for column in columns.values())
    for number, cells in zip(numbers, zip(*picked, strict=True), strict=True):
        if number not in findings.problems:
            values = dict(zip(columns, cells, strict=False))
            if None in cells:
                values = {name: cell for name, cell in values.items() if cell is not None}
            yield Row(number, values)


class Splitter:
    """Turns the rows of one question into its records."""

    def __init__(self, layout: RowLayout, table: Table, findings: Findings) -> None:
        self.layout, self._table, self._findings = layout, table, findings

    def split(self, rows: list[Row]) -> Parts:
        return {record_type: self._parts(record_type, rows) for record_type in self.layout.names}

    def _parts(self, record_type: RecordType, rows: list[Row]) -> list[Part]:
        names = self.layout.names[record_type]
        parts: dict[tuple[Any, ...], Part] = {}
        disputed = []
        # A log repeats its question and outcome on every call's row.
        may_repeat = record_type.key == ("question",) and not self.layout.is_decisions
        part, last_cells = None, None
        for row in rows:
            if may_repeat:
                cells = [*map(row.values.get, names)]
                if part and cells == last_cells:
                    part.rows.append(row)
                    continue
                part, last_cells = None, cells
            if (fields := self.layout.fields_of(record_type, row.values)) is None:
                continue
            key = record_type.key_of(fields)
            part = parts.get(key)
            if part is None:
                part = parts[key] = Part(fields, [row])
                continue
            part.rows.append(row)
            if fields != part.fields:
                disputed += [(key, name) for name in merge_into(part.fields, fields)]
        for key, name in dict.fromkeys(disputed):
            reject_contradiction(parts[key].rows, name, record_type.name, self._table, self._findings)
        return list(parts.values())


def merge_into(merged: Fields, fields: Fields) -> list[str]:
    """Fill the blanks of `merged`, and return the fields on which the two disagree."""
    return [name for name, value in fields.items() if not _agree(name, merged.setdefault(name, value), value)]


def reject_contradiction(rows: list[Row], field: str, what: str, table: Table, findings: Findings) -> None:
    """Reject every row that gives this field, since nothing says which of them is right."""
    first, *others = (row for row in rows if field in row.values)
    differing = [row for row in others if not _agree(field, first.values[field], row.values[field])]
    numbers = {row.number for row in differing}
    for row in (first, *others):
        other = first if row.number in numbers else differing[0]
        said = table.cells(field)[other.number] if field in table.places else other.values[field]
        reason = f"contradicts {table.line_of(other.number)}, which has {quoted(said)} for the same {what}"
        fix = {"repeats_are_samples": True} if what in (CALL.name, GRADE.name) else None
        findings.reject(row.number, field, reason, is_echo=row.number not in numbers, fix=fix)


def _agree(field: str, one: Any, other: Any) -> bool:
    if field in ("answer", "outcome", "action"):
        return one == other or as_choice(one) == as_choice(other)
    return sorted(one) == sorted(other) if field == "options" else one == other
