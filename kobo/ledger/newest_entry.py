"""Reading the newest audit entry's hash without SQLAlchemy, whose import would slow down reading a score."""

import sqlite3
from contextlib import closing
from pathlib import Path

from kobo.base.sqlite_files import connect_existing, size_of


def newest_hash(path: Path) -> str | None:
    """Return the hash of the newest audit entry in a SQLite ledger.

    Return None if the file is missing, unreadable or has no entries. The caller must then use `open_ledger`
    to find out which.
    """
    # Opening an emptied file would delete its write-ahead log, which may hold records.
    if not size_of(path):
        return None
    try:
        with closing(connect_existing(path)) as connection:
            row = connection.execute("select hash from audit_entries order by id desc limit 1").fetchone()
    except sqlite3.Error:
        return None
    return row[0] if row else None
