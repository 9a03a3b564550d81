"""The search index: items, their chunks and vectors, and their edges. The ledger can always rebuild it."""

import hashlib
import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from filelock import FileLock

from kobo.errors import KoboError
from kobo.home import Folder
from kobo.memory.chunking import split_document
from kobo.memory.edges import edges_of
from kobo.memory.items import Item
from kobo.memory.words import spaced

# A change to the tables or to the rules that fill them raises this, and the index is built again.
_LAYOUT = 1
_TABLES = f"""
create table state (name text primary key, value text);
create table items (
    id bigint primary key, family text, subject text, fingerprint text, doc_id text, version integer,
    layer text, title text, author text, thread text, source text, created_at text, known_from text,
    known_until text, recorded_at text
);
create index items_by_subject on items (family, subject);
create table chunks (
    id integer primary key autoincrement, item bigint, heading text, text text, has_prose integer
);
create index chunks_by_item on chunks (item);
create table vectors (chunk bigint primary key, vector blob);
create table edges (item bigint, graph text, relation text, name text, basis text);
create index edges_by_item on edges (item);
create index edges_by_name on edges (name, relation);
create virtual table words using fts5 (title, text, tokenize = 'porter unicode61 remove_diacritics 2');
pragma user_version = {_LAYOUT};
"""
_TITLE_WEIGHT = 2.0
_IDS_PER_QUERY = 5000
_COPIED = (
    "doc_id",
    "version",
    "layer",
    "title",
    "author",
    "thread",
    "source",
    "created_at",
    "known_from",
    "known_until",
)


class Index:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def rows(self, sql: str, *values: object) -> list[Any]:
        return self._connection.execute(sql, values).fetchall()

    def stream(self, sql: str) -> Iterator[Any]:
        return self._connection.execute(sql)

    def rows_among(self, sql: str, among: Collection[object], *values: object) -> list[Any]:
        """`sql` has `{}` where the list goes, after any other parameters."""
        wanted, found = list(among), []
        for at in range(0, len(wanted), _IDS_PER_QUERY):
            some = wanted[at : at + _IDS_PER_QUERY]
            found += self.rows(sql.format(", ".join("?" * len(some))), *values, *some)
        return found

    def insert(self, table: str, rows: Sequence[Sequence[object]]) -> None:
        if rows:
            self._connection.executemany(
                f"insert into {table} values ({', '.join('?' * len(rows[0]))})", rows
            )

    def state(self) -> dict[str, Any]:
        return {name: json.loads(value) for name, value in self.rows("select name, value from state")}

    def set_state(self, **values: object) -> None:
        self.rows_among("delete from state where name in ({})", values)
        self.insert("state", [(name, json.dumps(value)) for name, value in values.items()])

    def replace(
        self, family: str, subjects: Collection[str], items: Iterable[Item], recorded_at: dict[int, str]
    ) -> tuple[int, int]:
        """Make these subjects hold these items, touching only what changed. Counts the added and removed."""
        stored = dict(
            self.rows_among(
                "select id, fingerprint from items where family = ? and subject in ({})", subjects, family
            )
        )
        new, kept = [], set()
        for item in items:
            fingerprint = hashlib.sha256(
                repr((item.title, item.text, item.layer, item.links, item.version, item.extracted)).encode()
            ).hexdigest()
            if stored.get(item.id) == fingerprint:
                kept.add(item.id)
                self.rows("update items set known_until = ? where id = ?", item.known_until, item.id)
            else:
                new.append((item, fingerprint))
        self._remove(stored.keys() - kept)
        self.insert(
            "items",
            [
                (
                    item.id,
                    family,
                    item.subject,
                    mark,
                    *(getattr(item, name) for name in _COPIED),
                    recorded_at[item.id],
                )
                for item, mark in new
            ],
        )
        self.insert("edges", [(item.id, *edge) for item, _ in new for edge in edges_of(item)])
        for item, _ in new:
            self._add_chunks(item)
        return len(new), len(stored) - len(kept)

    def keyword_scores(self, terms: Sequence[str], limit: int) -> list[tuple[int, float]]:
        """The best chunks by BM25. Each term is quoted, so none can be read as an operator."""
        sql = (
            f"select rowid, -bm25(words, {_TITLE_WEIGHT}, 1) as score from words where words match ? "
            "order by score desc limit ?"
        )
        return self.rows(sql, " OR ".join(map(_quoted, terms)), limit)

    def count_with(self, term: str) -> int:
        return self.rows("select count(*) from words where words match ?", _quoted(term))[0][0]

    def chunks_with(self, term: str, among: Collection[int]) -> set[int]:
        sql = "select rowid from words where words match ? and rowid in ({})"
        return {chunk for (chunk,) in self.rows_among(sql, among, _quoted(term))}

    def drop_deleted_words(self) -> None:
        # FTS5 only marks a deletion until its segments are merged.
        self.rows("insert into words (words) values ('optimize')")

    def clear(self) -> None:
        for table in ("items", "chunks", "vectors", "edges", "words"):
            self.rows(f"delete from {table}")

    def _add_chunks(self, item: Item) -> None:
        for heading, text in split_document(item.text, item.format):
            sql = "insert into chunks (item, heading, text, has_prose) values (?, ?, ?, ?) returning id"
            ((chunk,),) = self.rows(sql, item.id, heading, text, int(item.has_prose))
            self.rows(
                "insert into words (rowid, title, text) values (?, ?, ?)",
                chunk,
                spaced(item.title),
                spaced(f"{heading}\n{text}"),
            )

    def _remove(self, items: Collection[int]) -> None:
        chunks = [chunk for (chunk,) in self.rows_among("select id from chunks where item in ({})", items)]
        for table, column, ids in (
            ("words", "rowid", chunks),
            ("vectors", "chunk", chunks),
            ("chunks", "id", chunks),
            ("edges", "item", items),
            ("items", "id", items),
        ):
            self.rows_among(f"delete from {table} where {column} in ({{}})", ids)


def _quoted(term: str) -> str:
    return '"' + term.replace('"', '""') + '"'


@contextmanager
def open_index(folder: Folder, *, is_for_writing: bool = False) -> Iterator[Index]:
    """One transaction. Readers wait for nobody."""
    try:
        with closing(_connect(folder)) as connection:
            connection.execute("begin immediate" if is_for_writing else "begin")
            yield Index(connection)
            connection.execute("commit")
    except sqlite3.DatabaseError as error:
        raise KoboError(
            f"Cannot use the search index: {error}. Deleting {folder.index} makes KOBO build it again."
        ) from None


def compact_index(folder: Folder) -> None:
    """Leave no trace of deleted rows in the file."""
    with open_index(folder, is_for_writing=True) as index:
        index.drop_deleted_words()
    with closing(_connect(folder)) as connection:
        connection.execute("vacuum")
        connection.execute("pragma wal_checkpoint(truncate)")


def _connect(folder: Folder) -> sqlite3.Connection:
    path = folder.index / f"memory-{_LAYOUT}.sqlite"
    if not path.exists():
        folder.index.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.index / "create.lock"):
            if not path.exists():
                for stale in folder.index.glob("memory-*"):
                    stale.unlink()
                draft = path.with_suffix(".draft")
                with closing(sqlite3.connect(draft)) as connection:
                    connection.executescript(f"{_TABLES} pragma journal_mode = wal;")
                draft.replace(path)
    connection = sqlite3.connect(path, timeout=600, isolation_level=None)
    connection.executescript("pragma synchronous = normal; pragma cache_size = -32768")
    return connection
