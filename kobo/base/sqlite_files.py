"""Opening SQLite files, and telling a damaged one from one that is only busy or on a full disk."""

import sqlite3
from contextlib import closing
from pathlib import Path

_PRIMARY_CODE_MASK = 0xFF


def is_damage(error: BaseException | None) -> bool:
    """Whether a SQLite error means that the file is corrupt, is not a database or has lost a table."""
    code = getattr(error, "sqlite_errorcode", 0) & _PRIMARY_CODE_MASK
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or "no such table" in str(error)


def size_of(path: Path) -> int | None:
    """Return the file's size in bytes, or None if it is missing."""
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return None


def connect_existing(path: Path, timeout_seconds: float = 5) -> sqlite3.Connection:
    """Connect in autocommit mode. Unlike `sqlite3.connect`, this fails rather than create a missing file."""
    address = f"{path.absolute().as_uri()}?mode=rw"
    return sqlite3.connect(address, timeout=timeout_seconds, isolation_level=None, uri=True)


def is_unreadable(path: Path) -> bool:
    """Whether the file is missing, empty, truncated or not a database. It reads no rows, so it is quick."""
    if not size_of(path):
        return True
    try:
        with closing(connect_existing(path)) as connection:
            connection.execute("select count(*) from sqlite_master").fetchone()
    except sqlite3.Error as error:
        return is_damage(error)
    return False


def with_side_files(path: Path) -> list[Path]:
    """List a database file together with its write-ahead log and other side files.

    Move or delete them together. A log that stayed behind would be replayed into the next database of that
    name.
    """
    return [path.with_name(path.name + ending) for ending in ("-wal", "-shm", "-journal", "")]
