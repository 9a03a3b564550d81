"""What each write said about a record, read back from the rows and the audit entries."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from kobo.ledger.audit_chain import Entry, RowSet
from kobo.ledger.reading import ERASE, UNDO, Key, Reader, Row
from kobo.ledger.repeats import Names, Said, all_rows_said_by, restoring_rows, rows_said_by
from kobo.records.record_types import ACCESS, DOCUMENT, Fields, RecordType, record_type_named


class Statement(NamedTuple):
    entry: Entry
    fields: Fields
    can_restore: bool


class _Part(NamedTuple):
    # The id by which the entry knew the row.
    row_id: int
    fields: Fields


class Statements:
    """Of every write, undone or not. An undo or an erasure says nothing: its rows only restate others."""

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
        """Where the rows that the entry wrote or repeated are now."""
        said = all_rows_said_by(entry)
        moved = [self._latest_id(row_id) for row_id in self._later_ids if row_id in said]
        return RowSet([*said.ranges, *RowSet.of(moved).ranges])

    def about(self, kind: RecordType, rows: Iterable[Row]) -> dict[Key, list[Statement]]:
        """In the order in which they were made. `rows` are all those of each key, removed ones too."""
        by_id = {row_id: row for row in rows for row_id in self._every_id(row.id)}
        ids = sorted(by_id)
        parts: defaultdict[Key, defaultdict[int, list[_Part]]] = defaultdict(lambda: defaultdict(list))
        for first, last, entry_id, names in self._spans:
            for row_id in ids[bisect_left(ids, first) : bisect_right(ids, last)]:
                fields = by_id[row_id].fields
                parts[kind.key_of(fields)][entry_id].append(_Part(row_id, _only(kind, fields, names)))
        return {
            key: [each for entry_id, own in said.items() for each in self._joined(kind, entry_id, own)]
            for key, said in parts.items()
        }

    def _joined(self, kind: RecordType, entry_id: int, parts: list[_Part]) -> Iterator[Statement]:
        """What an entry repeated of a merged record belongs with the first row that it wrote for it."""
        entry, restoring = self._writes[entry_id], self._restoring(entry_id)
        parts.sort(key=lambda part: part.row_id)
        repeated = sum(part.row_id < entry.first_row for part in parts)
        count = repeated + 1 if kind.is_merged else max(repeated, 1)
        for group in (parts[:count], *([part] for part in parts[count:])):
            merged = {name: value for part in group for name, value in part.fields.items()}
            yield Statement(
                entry, merged if kind.is_merged else group[-1].fields, group[-1].row_id in restoring
            )

    def _latest_id(self, row_id: int) -> int:
        while row_id in self._later_ids:
            row_id = self._later_ids[row_id]
        return row_id

    def _every_id(self, row_id: int) -> Iterator[int]:
        yield row_id
        while row_id := self._earlier_ids.get(row_id, 0):
            yield row_id


def as_first_written(reader: Reader) -> Callable[[Said], Said]:
    """Names each row by the id that it had before any erasure restated it."""
    first_ids: dict[int, int] = {}
    for earlier, later in _restated_by_erasures(reader, reader.entries(ERASE)):
        first_ids[later] = first_ids.get(earlier, earlier)

    def traced(said: Said) -> Said:
        return {
            names: RowSet.of(first_ids.get(row_id, row_id) for row_id in RowSet(spans).ids()).ranges
            for names, spans in said.items()
        }

    return traced if first_ids else dict


def _only(kind: RecordType, fields: Fields, names: Names) -> Fields:
    return fields if names is None else {name: fields[name] for name in (*kind.key, *names) if name in fields}


def _restated_by_erasures(reader: Reader, history: Sequence[Entry]) -> Iterator[tuple[int, int]]:
    """The id of each erased row that came back under a pseudonym, with the id that it came back as."""
    for entry in history:
        if entry.action == ERASE and entry.row_count:
            listed = entry.details.get("restated")
            earlier = list(RowSet(listed).ids()) if listed else _standing_records(reader, entry)
            yield from zip(earlier, range(entry.first_row, entry.next_row), strict=False)


def _standing_records(reader: Reader, erasure: Entry) -> list[int]:
    """An erasure that does not list what it restated did so, in order, with each record that stood."""
    removed = reader.removed_rows(through=erasure.id - 1)
    return [
        row_id
        for row_id, name in reader.kinds_of(erasure.details["rows"])
        if row_id not in removed
        and not record_type_named(name).is_derived
        and name not in (DOCUMENT.name, ACCESS.name)
    ]
