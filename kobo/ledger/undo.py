"""Taking back a write. Its rows stay in the chain, and count at no date."""

from kobo.errors import KoboError
from kobo.ledger.chain import Entry, RowSet
from kobo.ledger.reading import ERASE, UNDO
from kobo.ledger.store import Ledger


def undo(ledger: Ledger, entry_id: int) -> int:
    """Take back one entry as if it had never been made, and return how many rows go."""
    with ledger.write(UNDO) as writer:
        history = writer.entries()
        target = next((entry for entry in history if entry.id == entry_id), None)
        if target is None:
            raise KoboError(f"The ledger has no entry {entry_id}. `kobo log` lists them.")
        if target.action in (UNDO, ERASE):
            raise KoboError(f"Entry {entry_id} is an {target.action}, which cannot be taken back.")
        if "action" in target.details["kinds"]:
            raise KoboError(
                f"Entry {entry_id} records a write outside KOBO. Taking it back could run that twice."
            )
        undone = {entry.details["entry"] for entry in history if entry.action == UNDO}
        if entry_id in undone:
            raise KoboError(f"Entry {entry_id} has been undone already.")
        standing = [entry for entry in history if entry.id != entry_id and entry.id not in undone]
        kept = RowSet(
            [*(span for entry in standing for span in _claims(entry)), *writer.removed_rows().ranges]
        )
        rows = [row_id for row_id in RowSet(_claims(target)).ids() if row_id not in kept]
        writer.detail = {"entry": entry_id, "rows": RowSet.of(rows).ranges}
    return len(rows)


def _claims(entry: Entry) -> list[list[int]]:
    """The rows that an entry wrote, and those that it would have written had they not been there."""
    return [[entry.first_row, entry.next_row - 1], *entry.details.get("repeats", [])]
