"""A glance at a ledger file, for readers of scores, who would otherwise wait for SQLAlchemy to load."""

import sqlite3
from contextlib import closing
from pathlib import Path


def newest_hash(path: Path) -> str | None:
    """That of the last audit entry, or None where only opening the ledger properly can tell."""
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True)) as connection:
            row = connection.execute("select hash from audit_entries order by id desc limit 1").fetchone()
    except sqlite3.Error:
        return None
    return row[0] if row else None
