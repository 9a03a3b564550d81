"""A glance at a ledger file, for readers of scores, who would otherwise wait for SQLAlchemy to load."""

import sqlite3
from contextlib import closing
from pathlib import Path

from kobo.base.sqlite_files import connect_existing, size_of


def newest_hash(path: Path) -> str | None:
    """That of the last audit entry, or None where only opening the ledger properly can tell."""
    # Opening an emptied file would delete its write-ahead log, which may hold records.
    if not size_of(path):
        return None
    try:
        with closing(connect_existing(path)) as connection:
            row = connection.execute("select hash from audit_entries order by id desc limit 1").fetchone()
    except sqlite3.Error:
        return None
    return row[0] if row else None
