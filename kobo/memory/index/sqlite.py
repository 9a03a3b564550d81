"""The search index in a SQLite file, with FTS5 for keywords."""

import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from kobo.base.errors import KoboError
from kobo.base.folder import Folder
from kobo.base.sqlite_files import connect_existing, is_damage, size_of, with_side_files
from kobo.memory.index.interface import LAYOUT, TABLES, TITLE_WEIGHT, Index
from kobo.memory.keywords import space_out_characters

_SQLITE_TABLES = """
create index items_by_subject on items (family, subject);
create index edges_by_name on edges (name, relation);
create table chunks (
    id integer primary key autoincrement, item bigint, heading text, text text, has_prose integer
);
create table vectors (chunk bigint primary key, vector blob);
create virtual table words using fts5 (title, text, tokenize = 'porter unicode61 remove_diacritics 2');
create index chunks_by_item on chunks (item);
"""
# Messages that mean damage, though SQLite gives them an ordinary error code.
_SIGNS_OF_DAMAGE = ("vtable constructor failed", "invalid fts5 file format", "Could not decode")


class IndexDamaged(KoboError):
    """The index was found damaged and has been deleted, so a second try builds it again."""


class SqliteIndex(Index):
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def stream(self, sql: str, *values: object) -> Iterator[Any]:
        return self._connection.execute(sql, values)

    def insert(self, table: str, rows: Sequence[Sequence[object]]) -> None:
        if rows:
            self._connection.executemany(
                f"insert into {table} values ({', '.join('?' * len(rows[0]))})", rows
            )

    def add_words(self, chunks: Sequence[tuple[int, str, str]]) -> None:
        rows = [
            (chunk, space_out_characters(title), space_out_characters(text)) for chunk, title, text in chunks
        ]
        self.insert("words (rowid, title, text)", rows)

    def keyword_scores(self, terms: Sequence[str], limit: int) -> list[tuple[int, float]]:
        """Rank chunks by BM25. Each term is quoted, so that FTS5 cannot read it as an operator."""
        sql = (
            f"select rowid, -bm25(words, {TITLE_WEIGHT}, 1) as score from words where words match ? "
            "order by score desc limit ?"
        )
        return self.rows(sql, " OR ".join(map(_quoted, terms)), limit)

    def count_with(self, term: str) -> int:
        return self.rows("select count(*) from words where words match ?", _quoted(term))[0][0]

    def chunks_with(self, term: str, among: Collection[int]) -> set[int]:
        sql = "select rowid from words where words match ? and rowid in ({})"
        return {chunk for (chunk,) in self.rows_among(sql, among, _quoted(term))}

    def add_vectors(self, vectors: Sequence[tuple[int, np.ndarray]]) -> None:
        self.insert("vectors", [(chunk, vector.tobytes()) for chunk, vector in vectors])

    def vectors(self) -> Iterator[tuple[int, np.ndarray]]:
        for chunk, vector in self.stream("select chunk, vector from vectors"):
            yield chunk, np.frombuffer(vector, np.float32)


def _quoted(term: str) -> str:
    return '"' + term.replace('"', '""') + '"'


@contextmanager
def transaction(folder: Folder, is_for_writing: bool) -> Iterator[Index]:
    with _connected(folder) as connection:
        connection.execute("begin immediate" if is_for_writing else "begin")
        yield SqliteIndex(connection)
        connection.execute("commit")


def compact(folder: Folder) -> None:
    # A damaged index is deleted, which leaves no trace of its rows either.
    with suppress(IndexDamaged), _connected(folder) as connection:
        # FTS5 keeps deleted text until its segments are merged, which `optimize` does.
        connection.execute("insert into words (words) values ('optimize')")
        connection.execute("vacuum")
        connection.execute("pragma wal_checkpoint(truncate)")


@contextmanager
def _connected(folder: Folder) -> Iterator[sqlite3.Connection]:
    """Connect to the index, creating it if needed. If it is damaged, delete it and raise IndexDamaged."""
    path = folder.index / f"memory-{LAYOUT}.sqlite"
    try:
        if not size_of(path):
            _create(path)
        with closing(connect_existing(path, timeout_seconds=600)) as connection:
            connection.executescript("pragma synchronous = normal; pragma cache_size = -32768")
            yield connection
    except sqlite3.DatabaseError as error:
        if not is_damage(error) and not any(sign in str(error) for sign in _SIGNS_OF_DAMAGE):
            raise KoboError(
                f"Cannot use the search index: {error}. Deleting {folder.index} makes KOBO build it again."
            ) from None
        with FileLock(folder.index / "create.lock"):
            for part in with_side_files(path):
                part.unlink(missing_ok=True)
        raise IndexDamaged(
            f"The search index was damaged ({error}). Run this again, and it is rebuilt from the ledger."
        ) from None


def _create(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.parent / "create.lock"):
        if not size_of(path):
            for stale in path.parent.glob("memory-*"):
                stale.unlink()
            draft = path.with_suffix(".draft")
            with closing(sqlite3.connect(draft)) as connection:
                connection.executescript(f"{TABLES} {_SQLITE_TABLES} pragma journal_mode = wal;")
            draft.replace(path)
