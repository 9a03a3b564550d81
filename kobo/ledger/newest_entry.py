"""Reading the newest audit entry's hash without SQLAlchemy, whose import would slow down reading a score."""

import sqlite3
import time
from contextlib import closing
from functools import lru_cache
from pathlib import Path

from kobo.base.sqlite_files import connect_existing, size_of

# File times are coarse on some systems, so a write this soon after another may leave them as they were.
_SETTLED_NS = 3 * 10**9


def newest_hash(path: Path) -> str | None:
    """Return the hash of the newest audit entry in a SQLite ledger.

    Return None if the file is missing, unreadable or has no entries. The caller must then use `open_ledger`
    to find out which.
    """
    # Opening an emptied file would delete its write-ahead log, which may hold records.
    if not size_of(path):
        return None
    try:
        # The log is looked at first, since its records move into the file before it goes.
        has_log, status = size_of(path.with_name(f"{path.name}-wal")), path.stat()
        if has_log or time.time_ns() - status.st_mtime_ns < _SETTLED_NS:
            return _read_hash(path)
        return _hash_at_rest(path, (status.st_ino, status.st_size, status.st_mtime_ns))
    except (OSError, sqlite3.Error):
        return None


@lru_cache(maxsize=32)
def _hash_at_rest(path: Path, version: tuple[int, ...]) -> str | None:
    """Connecting takes a third of a lookup's time, so a file that has not changed is not opened again."""
    return _read_hash(path)


def _read_hash(path: Path) -> str | None:
    with closing(connect_existing(path)) as connection:
        row = connection.execute("select hash from audit_entries order by id desc limit 1").fetchone()
    return row[0] if row else None
