"""The search index: items, their chunks and vectors, and their edges. The ledger can always rebuild it."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from kobo.memory.chunking import split_document
from kobo.memory.edges import edges_of
from kobo.memory.items import Item

# A change to the tables or to the rules that fill them raises this, and the index is built again.
LAYOUT = 1
# Each database adds chunks, vectors and words in its own way.
TABLES = """
create table state (name text primary key, value text);
create table items (
    id bigint primary key, family text, subject text, fingerprint text, doc_id text, version integer,
    layer text, title text, author text, thread text, source text, created_at text, known_from text,
    known_until text, recorded_at text
);
create table edges (item bigint, graph text, relation text, name text, basis text);
create index edges_by_item on edges (item);
"""
TITLE_WEIGHT = 2.0
_IDS_PER_QUERY = 5000
_copied = attrgetter(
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


class Index(ABC):
    """One transaction. Parameters are marked with `?`."""

    @abstractmethod
    def stream(self, sql: str, *values: object) -> Iterator[Any]: ...

    @abstractmethod
    def insert(self, table: str, rows: Sequence[Sequence[object]]) -> None: ...

    @abstractmethod
    def add_words(self, chunks: Sequence[tuple[int, str, str]]) -> None:
        """Each is a chunk's id, its title and its text."""

    @abstractmethod
    def keyword_scores(self, terms: Sequence[str], limit: int) -> list[tuple[int, float]]: ...

    @abstractmethod
    def count_with(self, term: str) -> int: ...

    @abstractmethod
    def chunks_with(self, term: str, among: Collection[int]) -> set[int]: ...

    @abstractmethod
    def add_vectors(self, vectors: Sequence[tuple[int, np.ndarray]]) -> None: ...

    @abstractmethod
    def vectors(self) -> Iterator[tuple[int, np.ndarray]]: ...

    def cosines(self, vector: np.ndarray, chunks: np.ndarray) -> np.ndarray | None:
        """For each of these ascending ids, or None if the database cannot compare vectors."""
        return None

    def rows(self, sql: str, *values: object) -> list[Any]:
        return list(self.stream(sql, *values))

    def rows_among(self, sql: str, among: Collection[object], *values: object) -> list[Any]:
        """`sql` has `{}` where the list goes, after any other parameters."""
        wanted, found = list(among), []
        for at in range(0, len(wanted), _IDS_PER_QUERY):
            some = wanted[at : at + _IDS_PER_QUERY]
            found += self.rows(sql.format(", ".join("?" * len(some))), *values, *some)
        return found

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
                    *_copied(item),
                    recorded_at[item.id],
                )
                for item, mark in new
            ],
        )
        self.insert("edges", [(item.id, *edge) for item, _ in new for edge in edges_of(item)])
        self._add_chunks([item for item, _ in new])
        return len(new), len(stored) - len(kept)

    def clear(self) -> None:
        for table in ("items", "chunks", "vectors", "edges", "words"):
            self.rows(f"delete from {table}")

    def _add_chunks(self, items: Sequence[Item]) -> None:
        chunks = [(item, *chunk) for item in items for chunk in split_document(item.text, item.format)]
        ((last,),) = self.rows("select coalesce(max(id), 0) from chunks")
        rows = [(item.id, heading, text, int(item.has_prose)) for item, heading, text in chunks]
        self.insert("chunks (item, heading, text, has_prose)", rows)
        # There is one writer at a time, and ids rise in the order of insertion.
        ids = self.rows("select id from chunks where id > ? order by id", last)
        pairs = zip(ids, chunks, strict=True)
        self.add_words(
            [(chunk, item.title, f"{heading}\n{text}") for (chunk,), (item, heading, text) in pairs]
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
