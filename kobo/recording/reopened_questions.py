"""Whether a row that says "pending" takes a stored outcome back, or is only older than it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from kobo.ledger.audit_chain import RowSet
from kobo.ledger.reading import IMPORT, UNDO, Reader, Version
from kobo.ledger.repeats import all_rows_said_by
from kobo.ledger.undo import undone_entries

# The audit entry of a file that says "pending" keeps the file's hash under this name.
FILE_HASH = "file_hash"


@dataclass
class Reopening:
    reader: Reader
    file_hash: str
    _rows_by_entry: dict[int, RowSet | None] = field(default_factory=dict)

    def is_news(self, outcome: Version, own_rows: Iterable[int] | None) -> bool:
        """Whether "pending" in this file is newer than the stored outcome, and so takes it back.

        It is not if the same file was imported before the outcome came. Nor is it in a log of calls whose
        outcomes come from elsewhere, since nobody updates that log's column. `own_rows` are the question's
        stored rows of the file's own type, or None for a file of outcomes.
        """
        entry_id = self.reader.entry_id_of(outcome.row_id)
        if entry_id not in self._rows_by_entry:
            self._rows_by_entry[entry_id] = (
                None if self._was_imported_before(entry_id) else self._rows_of(entry_id)
            )
        written = self._rows_by_entry[entry_id]
        return written is not None and (own_rows is None or any(row in written for row in own_rows))

    def _was_imported_before(self, entry_id: int) -> bool:
        earlier = self.reader.entries(IMPORT, through=entry_id - 1)
        undone = undone_entries(self.reader.entries(UNDO))
        return any(
            each.details.get(FILE_HASH) == self.file_hash and each.id not in undone for each in earlier
        )

    def _rows_of(self, entry_id: int) -> RowSet:
        """The rows that an audit entry wrote or repeated."""
        entry = self.reader.entry(entry_id)
        assert entry is not None
        return all_rows_said_by(entry)
