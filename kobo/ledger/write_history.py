"""Reconstructing what each write gave for a record, from the rows and audit entries. An undo replays this."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from kobo.ledger.audit_chain import Entry, RowSet
from kobo.ledger.reading import ERASE, UNDO, Key, Reader, Row
from kobo.ledger.repeats import Names, Said, all_rows_said_by, restoring_rows, rows_said_by
from kobo.records.ledger_schema import ACCESS, DOCUMENT, RecordType, record_type_named
from kobo.records.typed_records import Fields


class Statement(NamedTuple):
    """The fields that one write gave for one record, whether it stored them or only repeated them."""

    entry: Entry
    fields: Fields
    can_restore: bool


class _Part(NamedTuple):
    """The fields of one row that a write stored or repeated."""

    # The row's id as the entry lists it. An erasure may since have moved the content to a new row.
    row_id: int
    fields: Fields


class Statements:
    """Looks up the statements of every write, including those that were undone.

    Undos and erasures make no statements, since their rows only replace the rows of other writes.
    """

    def __init__(self, reader: Reader, history: Sequence[Entry]) -> None:
        self._writes = {entry.id: entry for entry in history if entry.action not in (UNDO, ERASE)}
        self._spans = [
            (first, last, entry.id, names)
            for entry in self._writes.values()
            for names, spans in rows_said_by(entry).items()
            for first, last in spans
        ]
        self._later_ids = dict(_restated_by_erasures(reader, history))
        self._earlier_ids = {later: earlier for earlier, later in self._later_ids.items()}
        self._restoring = cache(lambda entry_id: restoring_rows(self._writes[entry_id]))

    def rows_of(self, entry: Entry) -> RowSet:
        """Return the rows that the entry wrote or repeated, and any that erasures have replaced them with."""
        said = all_rows_said_by(entry)
        moved = [self._latest_id(row_id) for row_id in self._later_ids if row_id in said]
        return RowSet([*said.ranges, *RowSet.of(moved).ranges])

    def about(self, record_type: RecordType, rows: Iterable[Row]) -> dict[Key, list[Statement]]:
        """Return the statements about each record, oldest first.

        `rows` must include every row of each record, even those that were undone.
        """
        by_id = {row_id: row for row in rows for row_id in self._every_id(row.id)}
        ids = sorted(by_id)
        parts: defaultdict[Key, defaultdict[int, list[_Part]]] = defaultdict(lambda: defaultdict(list))
        for first, last, entry_id, names in self._spans:
            for row_id in ids[bisect_left(ids, first) : bisect_right(ids, last)]:
                fields = by_id[row_id].fields
                parts[record_type.key_of(fields)][entry_id].append(
                    _Part(row_id, _only_fields(record_type, fields, names))
                )
        return {
            key: [
                each
                for entry_id, entry_parts in said.items()
                for each in self._statements_from(record_type, entry_id, entry_parts)
            ]
            for key, said in parts.items()
        }

    def _statements_from(
        self, record_type: RecordType, entry_id: int, parts: list[_Part]
    ) -> Iterator[Statement]:
        """Combine one entry's parts of a record into the statements that it made.

        For a merged record type, the fields that the entry repeated and the first row that it wrote are one
        statement.
        """
        entry, restoring = self._writes[entry_id], self._restoring(entry_id)
        parts.sort(key=lambda part: part.row_id)
        repeated = sum(part.row_id < entry.first_row for part in parts)
        count = repeated + 1 if record_type.is_merged else max(repeated, 1)
        for group in (parts[:count], *([part] for part in parts[count:])):
            merged = {name: value for part in group for name, value in part.fields.items()}
            yield Statement(
                entry, merged if record_type.is_merged else group[-1].fields, group[-1].row_id in restoring
            )

    def _latest_id(self, row_id: int) -> int:
        while row_id in self._later_ids:
            row_id = self._later_ids[row_id]
        return row_id

    def _every_id(self, row_id: int) -> Iterator[int]:
        """Yield the row's id, and then the ids of the erased rows that it replaced, newest first."""
        yield row_id
        while row_id := self._earlier_ids.get(row_id, 0):
            yield row_id


def as_first_written(reader: Reader) -> Callable[[Said], Said]:
    """Return a function that maps row ids back to what they were before any erasure replaced the rows."""
    first_ids: dict[int, int] = {}
    for earlier, later in _restated_by_erasures(reader, reader.entries(ERASE)):
        first_ids[later] = first_ids.get(earlier, earlier)

    def traced(said: Said) -> Said:
        return {
            names: RowSet.of(first_ids.get(row_id, row_id) for row_id in RowSet(spans).ids()).ranges
            for names, spans in said.items()
        }

    return traced if first_ids else dict


def _only_fields(record_type: RecordType, fields: Fields, names: Names) -> Fields:
    return (
        fields
        if names is None
        else {name: fields[name] for name in (*record_type.key, *names) if name in fields}
    )


def _restated_by_erasures(reader: Reader, history: Sequence[Entry]) -> Iterator[tuple[int, int]]:
    """Yield (old id, new id) for each erased row that was stored again with a pseudonym."""
    for entry in history:
        if entry.action == ERASE and entry.row_count:
            listed = entry.details.get("restated")
            earlier = list(RowSet(listed).ids()) if listed else _infer_restated_rows(reader, entry)
            yield from zip(earlier, range(entry.first_row, entry.next_row), strict=False)


def _infer_restated_rows(reader: Reader, erasure: Entry) -> list[int]:
    """Work out which rows an erasure stored again, where its audit entry does not list them.

    Such an erasure replaced, in order, each of its rows that had not been removed already, except for
    documents, access records and derived records.
    """
    removed = reader.removed_rows(through=erasure.id - 1)
    return [
        row_id
        for row_id, name in reader.kinds_of(erasure.details["rows"])
        if row_id not in removed
        and not record_type_named(name).is_derived
        and name not in (DOCUMENT.name, ACCESS.name)
    ]
