"""Reading records and audit entries over one connection, and so from one moment of the ledger."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, func, select

from kobo.ledger.chain import Entry, RowSet
from kobo.ledger.kinds import Fields, Kind
from kobo.ledger.tables import entries, records

UNDO = "undo"
ERASE = "erase"
_SUBJECTS_PER_QUERY = 5000
_ROWS_PER_BATCH = 100_000

Key = tuple[Any, ...]


class Version(NamedTuple):
    row_id: int
    known_at: str
    # The whole record as this version left it: for a merged kind, with the earlier fields too.
    fields: Fields


class Reader:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    def head(self) -> Entry | None:
        row = self.connection.execute(select(entries).order_by(entries.c.id.desc()).limit(1)).first()
        return Entry(**row._asdict()) if row else None

    def entry(self, entry_id: int) -> Entry | None:
        row = self.connection.execute(select(entries).where(entries.c.id == entry_id)).first()
        return Entry(**row._asdict()) if row else None

    def entries(self, *actions: str, after: int = 0) -> list[Entry]:
        query = select(entries).where(entries.c.id > after).order_by(entries.c.id)
        if actions:
            query = query.where(entries.c.action.in_(actions))
        return [Entry(**row._asdict()) for row in self.connection.execute(query)]

    def removed_rows(self, after: int = 0) -> RowSet:
        """The rows that were undone or erased by entries later than `after`."""
        removals = self.entries(UNDO, ERASE, after=after)
        return RowSet(span for entry in removals for span in entry.details["rows"])

    def versions(self, kind: Kind, subjects: Iterable[str] | None = None) -> dict[Key, list[Version]]:
        """Each record's standing versions, oldest first."""
        removed = self.removed_rows()
        found: dict[Key, list[Version]] = {}
        for row_id, known_at, body in self._rows(kind, subjects):
            if body is None or row_id in removed:
                continue
            fields = json.loads(body)
            earlier = found.setdefault(kind.key_of(fields), [])
            if earlier and kind.is_merged:
                fields = earlier[-1].fields | fields
            earlier.append(Version(row_id, known_at, fields))
        return found

    def current(self, kind: Kind, subjects: Iterable[str] | None = None) -> list[Fields]:
        """The latest version of each record about these subjects (questions, symbols or series), or all."""
        return [versions[-1].fields for versions in self.versions(kind, subjects).values()]

    def latest_row(self, kinds: Iterable[Kind]) -> int:
        """The id of the newest row of these kinds, or 0."""
        query = select(func.max(records.c.id)).where(records.c.kind.in_([kind.name for kind in kinds]))
        return self.connection.scalar(query) or 0

    def batches(self, after_row: int) -> Iterator[Sequence[Any]]:
        """Rows in order as (id, entry_id, kind, known_at, is_correction, body), removed ones included."""
        columns = records.c["id", "entry_id", "kind", "known_at", "is_correction", "body"]
        query = select(*columns).where(records.c.id > after_row).order_by(records.c.id)
        return self.connection.execute(query).partitions(_ROWS_PER_BATCH)

    def _rows(self, kind: Kind, subjects: Iterable[str] | None) -> Iterator[Any]:
        query = select(records.c.id, records.c.known_at, records.c.body).where(records.c.kind == kind.name)
        # By subject first, which lets the index give the order.
        query = query.order_by(records.c.subject, records.c.id)
        if subjects is None:
            yield from self.connection.execute(query)
            return
        wanted = sorted(set(subjects))
        for start in range(0, len(wanted), _SUBJECTS_PER_QUERY):
            some = wanted[start : start + _SUBJECTS_PER_QUERY]
            yield from self.connection.execute(query.where(records.c.subject.in_(some)))
