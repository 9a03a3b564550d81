"""The search index's tables, and the operations that SQLite and PostgreSQL both provide on them."""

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

# Increase this after any change to the tables or to how they are filled, so that existing indexes are
# rebuilt.
LAYOUT = 1
# The tables that are the same in both databases. Each defines its own `chunks`, `vectors` and `words`.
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
_item_columns = attrgetter(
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
    """One transaction on the search index. SQL parameters are written as `?` in both databases."""

    @abstractmethod
    def stream(self, sql: str, *values: object) -> Iterator[Any]: ...

    @abstractmethod
    def insert(self, table: str, rows: Sequence[Sequence[object]]) -> None: ...

    @abstractmethod
    def add_words(self, chunks: Sequence[tuple[int, str, str]]) -> None:
        """Add chunks to the keyword index. Each is given as (id, title, text)."""

    @abstractmethod
    def keyword_scores(self, terms: Sequence[str], limit: int) -> list[tuple[int, float]]:
        """Return (chunk id, score) for the best `limit` chunks that contain any of the terms."""

    @abstractmethod
    def count_with(self, term: str) -> int:
        """Return how many chunks contain the term."""

    @abstractmethod
    def chunks_with(self, term: str, among: Collection[int]) -> set[int]:
        """Return those of the chunk ids in `among` that contain the term."""

    @abstractmethod
    def add_vectors(self, vectors: Sequence[tuple[int, np.ndarray]]) -> None: ...

    @abstractmethod
    def vectors(self) -> Iterator[tuple[int, np.ndarray]]: ...

    def cosines(self, vector: np.ndarray, chunks: np.ndarray) -> np.ndarray | None:
        """Return the cosine similarity of `vector` to each chunk, or None if the database cannot compute it.

        `chunks` holds every chunk's id, in ascending order.
        """
        return None

    def rows(self, sql: str, *values: object) -> list[Any]:
        return list(self.stream(sql, *values))

    def rows_among(self, sql: str, among: Collection[object], *values: object) -> list[Any]:
        """Run a query that has `in ({})` for the values in `among`, in batches if there are many.

        The `{}` must come after the parameters for `values`.
        """
        wanted, found = list(among), []
        for at in range(0, len(wanted), _IDS_PER_QUERY):
            some = wanted[at : at + _IDS_PER_QUERY]
            found += self.rows(sql.format(", ".join("?" * len(some))), *values, *some)
        return found

    def state(self) -> dict[str, Any]:
        """Return the index's bookkeeping, such as the last audit entry that it has indexed."""
        return {name: json.loads(value) for name, value in self.rows("select name, value from state")}

    def set_state(self, **values: object) -> None:
        self.rows_among("delete from state where name in ({})", values)
        self.insert("state", [(name, json.dumps(value)) for name, value in values.items()])

    def replace(
        self, family: str, subjects: Collection[str], items: Iterable[Item], recorded_at: dict[int, str]
    ) -> tuple[int, int]:
        """Replace the items of these subjects with `items`, and return how many were added and removed.

        An item that has not changed keeps its chunks and vectors. `family` is "document" or "event".
        """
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
                    fingerprint,
                    *_item_columns(item),
                    recorded_at[item.id],
                )
                for item, fingerprint in new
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
