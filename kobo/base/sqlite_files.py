"""Telling a damaged SQLite file from one that is only busy, or on a full disk."""

import sqlite3
from contextlib import closing
from pathlib import Path

_PRIMARY_CODE = 0xFF


def is_damage(error: BaseException | None) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & _PRIMARY_CODE
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or "no such table" in str(error)


def size_of(path: Path) -> int | None:
    """None for a file that is missing."""
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return None


def connect_existing(path: Path, timeout_seconds: float = 5) -> sqlite3.Connection:
    address = f"{path.absolute().as_uri()}?mode=rw"
    return sqlite3.connect(address, timeout=timeout_seconds, isolation_level=None, uri=True)


def is_unreadable(path: Path) -> bool:
    """Whether it is missing, empty, cut short or no database. Its header tells, so this is quick."""
    if not size_of(path):
        return True
    try:
        with closing(connect_existing(path)) as connection:
            connection.execute("select count(*) from sqlite_master").fetchone()
    except sqlite3.Error as error:
        return is_damage(error)
    return False


def with_its_log(path: Path) -> list[Path]:
    """A write-ahead log that stayed behind would be replayed into the next file of that name."""
    return [path.with_name(path.name + ending) for ending in ("-wal", "-shm", "-journal", "")]
