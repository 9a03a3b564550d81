"""Browsing the ledger's audit entries, and finding the one that `kobo undo` is asked to take back."""

import pandas as pd

from kobo.base.errors import KoboError
from kobo.ledger.audit_chain import Entry
from kobo.ledger.entry_descriptions import describe, last_import
from kobo.ledger.reading import UNDO, Reader
from kobo.ledger.undo import undone_entries


def latest_entries(reader: Reader, count: int) -> list[Entry]:
    """The last `count` entries, oldest first, or all if `count` is 0."""
    head = reader.head()
    last = head.id if head else 0
    return reader.entries(after=max(last - count, 0) if count else 0, through=last)


def log_table(reader: Reader, count: int) -> pd.DataFrame:
    """The latest entries as `kobo log` prints them, each with what it was about and whether it is undone."""
    undone = undone_entries(reader.entries(UNDO))
    rows = [
        (
            entry.id,
            pd.Timestamp(entry.recorded_at),
            entry.action,
            entry.summary(),
            entry.id in undone,
            describe(reader, entry),
        )
        for entry in latest_entries(reader, count)
    ]
    return pd.DataFrame(rows, columns=["entry", "recorded_at", "action", "records", "is_undone", "about"])


def entry_to_undo(reader: Reader, entry_id: int | None) -> Entry:
    """The entry with this id, or with None the last import. It is an error if there is no such entry."""
    if entry := last_import(reader) if entry_id is None else reader.entry(entry_id):
        return entry
    missing = "There is no import to take back" if entry_id is None else f"The ledger has no entry {entry_id}"
    raise KoboError(f"{missing}. `kobo log` lists the entries, and `kobo undo ID` takes one back.")
