"""Splitting flat rows into records, and merging the rows that describe the same record."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from kobo.importers.findings import Findings, Fix, quoted
from kobo.importers.tables.table import Table
from kobo.records.answer_matching import as_choice
from kobo.records.record_types import CALL, DECISION, GRADE, OUTCOME, QUESTION, REVIEW, Fields, RecordType

_KINDS_IN = {
    "calls": (QUESTION, CALL, GRADE, OUTCOME),
    "questions": (QUESTION, OUTCOME),
    "decisions": (QUESTION, DECISION, OUTCOME),
    "outcomes": (OUTCOME,),
    "reviews": (REVIEW,),
}
# A row holds a record of these kinds only if it gives one of these fields.
_SUBSTANCE = {QUESTION: set(QUESTION.fields) - {"question"}, GRADE: {"correct"}, OUTCOME: {"outcome", "pnl"}}


class Row(NamedTuple):
    number: int
    values: Fields


def rows_at(numbers: Sequence[int], columns: dict[str, list[Any]], findings: Findings) -> Iterator[Row]:
    """These rows of the parsed columns, without the bad ones and without absent values."""
    picked = (map(column.__getitem__, numbers) for column in columns.values())
    for number, cells in zip(numbers, zip(*picked, strict=True), strict=True):
        if number not in findings.problems:
            values = dict(zip(columns, cells, strict=False))
            if None in cells:
                values = {name: cell for name, cell in values.items() if cell is not None}
            yield Row(number, values)


@dataclass(slots=True)
class Part:
    """One record, and the rows that it came from."""

    fields: Fields
    rows: list[Row]

    def reject(self, findings: Findings, field: str, reason: str, fix: Fix | None = None) -> None:
        for row in [row for row in self.rows if field in row.values] or self.rows:
            findings.reject(row.number, field, reason, fix=fix)


Parts = dict[RecordType, list[Part]]


class Splitter:
    def __init__(self, file_kind: str, fields: Iterable[str], table: Table, findings: Findings) -> None:
        self._table = table
        self._findings = findings
        self._is_decisions = file_kind == "decisions"
        present = set(fields)
        self._names = {}
        for kind in _KINDS_IN[file_kind]:
            # Two calls on one question may have different tags, so a call keeps its own.
            own = present - {"tags"} if (file_kind, kind) == ("calls", QUESTION) else present
            if file_kind == "questions" or not own.isdisjoint(_SUBSTANCE.get(kind, own)):
                self._names[kind] = [name for name in kind.fields if name in own]
        # A file of questions may declare one by its id alone.
        self._substance = {k: v for k, v in _SUBSTANCE.items() if (k, file_kind) != (QUESTION, "questions")}

    @property
    def kinds(self) -> list[RecordType]:
        return list(self._names)

    def split(self, rows: list[Row]) -> Parts:
        return {kind: self._parts(kind, rows) for kind in self._names}

    def _parts(self, kind: RecordType, rows: list[Row]) -> list[Part]:
        names, substance = self._names[kind], self._substance.get(kind)
        parts: dict[tuple[Any, ...], Part] = {}
        disputed = []
        # A log repeats its question and outcome on every call's row.
        may_repeat = kind.key == ("question",) and not self._is_decisions
        part, last_cells = None, None
        for row in rows:
            values = row.values
            if may_repeat:
                cells = [*map(values.get, names)]
                if part and cells == last_cells:
                    part.rows.append(row)
                    continue
                part, last_cells = None, cells
            fields = {name: values[name] for name in names if name in values}
            # A decision's pnl with a date of its own is known from then, so it goes with the outcome.
            if self._is_decisions and (kind is DECISION) == ("resolved_at" in values):
                fields.pop("pnl", None)
            if substance and substance.isdisjoint(fields):
                continue
            key = kind.key_of(fields)
            part = parts.get(key)
            if part is None:
                part = parts[key] = Part(fields, [row])
                continue
            part.rows.append(row)
            if fields != part.fields:
                disputed += [(key, name) for name in merge_into(part.fields, fields)]
        for key, name in dict.fromkeys(disputed):
            reject_contradiction(parts[key].rows, name, kind.name, self._table, self._findings)
        return list(parts.values())


def merge_into(merged: Fields, fields: Fields) -> list[str]:
    """Fill the blanks of `merged`, and return the fields on which the two disagree."""
    return [name for name, value in fields.items() if not _agree(name, merged.setdefault(name, value), value)]


def reject_contradiction(rows: list[Row], field: str, what: str, table: Table, findings: Findings) -> None:
    """Nothing says which row is right, so all that take a side are bad."""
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
