"""Reading the ledger's records as they stood at an earlier entry."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from kobo.base.errors import KoboError
from kobo.ledger.audit_chain import GENESIS_HASH, Entry, RowSet
from kobo.ledger.reading import Key, Reader, Version
from kobo.records.ledger_schema import RecordType


def require_entry(reader: Reader, entry_id: int, entry_hash: str) -> Entry | None:
    """The last entry that a refresh read, if it read any. Raises KoboError if this ledger lacks it."""
    entry = reader.entry(entry_id)
    if (entry.hash if entry else GENESIS_HASH) != entry_hash:
        raise KoboError("The ledger is not the one that the last refresh read. Run `kobo refresh`.")
    return entry


class EarlierReader(Reader):
    """A reader whose `versions` and `current` ignore what was written or undone after an entry.

    Entry 0 is the empty ledger. What has been erased since is gone all the same.
    """

    def __init__(self, reader: Reader, entry_id: int, entry_hash: str) -> None:
        super().__init__(reader.connection)
        entry = require_entry(reader, entry_id, entry_hash)
        self._last_entry, self._next_row = entry_id, entry.next_row if entry else 0

    def removed_rows(self, after: int = 0, through: int = 2**62) -> RowSet:
        return super().removed_rows(after, min(through, self._last_entry))

    def versions_by_type(
        self, record_types: Sequence[RecordType], subjects: Iterable[str]
    ) -> list[dict[Key, list[Version]]]:
        wanted = list(subjects)
        return [self.versions(each, wanted) for each in record_types]

    def _rows(
        self, record_type: RecordType, subjects: Iterable[str] | None, made_at: str | None
    ) -> Iterator[Any]:
        return (row for row in super()._rows(record_type, subjects, made_at) if row.id < self._next_row)
