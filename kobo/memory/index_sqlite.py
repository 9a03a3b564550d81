"""The search index in a SQLite file, with FTS5 for keywords."""

import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import numpy as np
from filelock import FileLock

from kobo.errors import KoboError
from kobo.home import Folder
from kobo.memory.index import LAYOUT, TABLES, TITLE_WEIGHT, Index
from kobo.memory.words import spaced

_OWN_TABLES = """
create index items_by_subject on items (family, subject);
create index edges_by_name on edges (name, relation);
create table chunks (
    id integer primary key autoincrement, item bigint, heading text, text text, has_prose integer
);
create table vectors (chunk bigint primary key, vector blob);
create virtual table words using fts5 (title, text, tokenize = 'porter unicode61 remove_diacritics 2');
create index chunks_by_item on chunks (item);
"""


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
        rows = [(chunk, spaced(title), spaced(text)) for chunk, title, text in chunks]
        self.insert("words (rowid, title, text)", rows)

    def keyword_scores(self, terms: Sequence[str], limit: int) -> list[tuple[int, float]]:
        """The best chunks by BM25. Each term is quoted, so none can be read as an operator."""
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
    try:
        with closing(_connect(folder)) as connection:
            connection.execute("begin immediate" if is_for_writing else "begin")
            yield SqliteIndex(connection)
            connection.execute("commit")
    except sqlite3.DatabaseError as error:
        raise KoboError(
            f"Cannot use the search index: {error}. Deleting {folder.index} makes KOBO build it again."
        ) from None


def compact(folder: Folder) -> None:
    with transaction(folder, is_for_writing=True) as index:
        # FTS5 only marks a deletion until its segments are merged.
        index.rows("insert into words (words) values ('optimize')")
    with closing(_connect(folder)) as connection:
        connection.execute("vacuum")
        connection.execute("pragma wal_checkpoint(truncate)")


def _connect(folder: Folder) -> sqlite3.Connection:
    path = folder.index / f"memory-{LAYOUT}.sqlite"
    if not path.exists():
        folder.index.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.index / "create.lock"):
            if not path.exists():
                for stale in folder.index.glob("memory-*"):
                    stale.unlink()
                draft = path.with_suffix(".draft")
                with closing(sqlite3.connect(draft)) as connection:
                    connection.executescript(f"{TABLES} {_OWN_TABLES} pragma journal_mode = wal;")
                draft.replace(path)
    connection = sqlite3.connect(path, timeout=600, isolation_level=None)
    connection.executescript("pragma synchronous = normal; pragma cache_size = -32768")
    return connection
