"""The search index in PostgreSQL, with its text search for keywords and pgvector for cosines."""

import math
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from kobo.base.errors import KoboError
from kobo.base.postgres import Schema, cause_of
from kobo.memory.index.interface import TABLES, TITLE_WEIGHT, Index
from kobo.memory.keywords import words_of

# The built-in `english` configuration drops stop words, and a query may consist of nothing else, so this
# defines one that only stems. Hash indexes are used because they take values of any length. The column
# `rowid` is named as in SQLite, so that both can share queries.
_POSTGRES_TABLES = """
create index items_by_subject on items using hash (subject);
create index edges_by_name on edges using hash (name);
create table chunks (
    id bigint generated always as identity primary key,
    item bigint, heading text, text text, has_prose integer
);
create index chunks_by_item on chunks (item);
create table vectors (chunk bigint primary key, vector vector);
alter table vectors alter vector set storage main;
create text search dictionary stems (template = snowball, language = english);
create text search configuration stemmed (copy = simple);
alter text search configuration stemmed alter mapping for asciiword with stems;
create table words (rowid bigint primary key, words tsvector);
create index words_by_word on words using gin (words);
"""
_FIND_PGVECTOR = """
select set_config('search_path', current_setting('search_path') || ',' || extnamespace::regnamespace, true)
from pg_extension where extname = 'vector'
"""
_MATCHES = "words @@ phraseto_tsquery('stemmed', ?)"
_VALUES_PER_STATEMENT = 10_000
# PostgreSQL's text search counts no positions beyond these.
_MAX_WORDS = 16_000


class PostgresIndex(Index):
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def stream(self, sql: str, *values: object) -> Iterator[Any]:
        result = self._connection.exec_driver_sql(sql.replace("?", "%s"), tuple(map(_for_driver, values)))
        return map(tuple, result) if result.returns_rows else iter(())

    def insert(self, table: str, rows: Sequence[Sequence[object]]) -> None:
        if rows:
            placeholders, step = f"({', '.join('?' * len(rows[0]))})", _VALUES_PER_STATEMENT // len(rows[0])
            for first in range(0, len(rows), step):
                some = rows[first : first + step]
                self.rows(
                    f"insert into {table} values {', '.join([placeholders] * len(some))}", *chain(*some)
                )

    def add_words(self, chunks: Sequence[tuple[int, str, str]]) -> None:
        sql = """
            insert into words
            select chunk, setweight(to_tsvector('stemmed', title), 'A') || to_tsvector('stemmed', text)
            from unnest(?::bigint[], ?::text[], ?::text[]) as given (chunk, title, text)
        """
        if chunks:
            ids, titles, texts = zip(*chunks, strict=True)
            self.rows(sql, list(ids), list(map(_bare_words, titles)), list(map(_bare_words, texts)))

    def keyword_scores(self, terms: Sequence[str], limit: int) -> list[tuple[int, float]]:
        """Rank chunks by ts_rank, which ignores how rare a term is, so weight each term by BM25's IDF."""
        ((total,),) = self.rows("select count(*) from chunks")
        counts = map(self.count_with, terms)
        rarities = [math.log(1 + (total - count + 0.5) / (count + 0.5)) for count in counts]
        sql = """
            select rowid, sum(rarity * ts_rank(?::float4[], words, query, 1)) as score
            from unnest(?::text[], ?::float8[]) as asked (term, rarity)
            cross join phraseto_tsquery('stemmed', term) as query
            join words on words @@ query
            group by rowid order by score desc, rowid limit ?
        """
        return self.rows(sql, [1 / TITLE_WEIGHT, 0, 0, 1], list(map(_bare_words, terms)), rarities, limit)

    def count_with(self, term: str) -> int:
        return self.rows(f"select count(*) from words where {_MATCHES}", _bare_words(term))[0][0]

    def chunks_with(self, term: str, among: Collection[int]) -> set[int]:
        sql = f"select rowid from words where {_MATCHES} and rowid in ({{}})"
        return {chunk for (chunk,) in self.rows_among(sql, among, _bare_words(term))}

    def add_vectors(self, vectors: Sequence[tuple[int, np.ndarray]]) -> None:
        self.insert("vectors", [(chunk, str(vector.tolist())) for chunk, vector in vectors])

    def vectors(self) -> Iterator[tuple[int, np.ndarray]]:
        for chunk, packed in self.stream("select chunk, vector_send(vector) from vectors"):
            # Skip the four-byte header, which gives the vector's length.
            yield chunk, np.frombuffer(packed, ">f4", offset=4).astype(np.float32)

    def cosines(self, vector: np.ndarray, chunks: np.ndarray) -> np.ndarray:
        """Scan every vector. An approximate index might return only chunks hidden at the date searched."""
        packed = "int8send(chunk) || float8send(inner_product(vector, ?::vector))"
        ((pairs,),) = self.rows(f"select string_agg({packed}, '') from vectors", str(vector.tolist()))
        found = np.frombuffer(pairs or b"", [("chunk", ">i8"), ("cosine", ">f8")])
        cosines = np.zeros(len(chunks))
        cosines[np.searchsorted(chunks, found["chunk"])] = found["cosine"]
        return cosines


def _for_driver(value: object) -> object:
    """Make a value acceptable to the driver, which refuses NUL characters and NumPy scalars."""
    if isinstance(value, str):
        return value.replace("\0", "")
    return value.item() if isinstance(value, np.generic) else value


def _bare_words(text: str) -> str:
    """Strip accents and punctuation. With punctuation, PostgreSQL reads some words as one path or URL."""
    spaced = unicodedata.normalize("NFD", " ".join(words_of(text)[:_MAX_WORDS]))
    return (
        spaced if spaced.isascii() else "".join(each for each in spaced if not "\u0300" <= each <= "\u036f")
    )


@contextmanager
def transaction(schema: Schema, is_for_writing: bool) -> Iterator[Index]:
    try:
        if not schema.has_table("state"):
            _create(schema)
        with schema.transaction(is_for_writing=is_for_writing) as connection:
            connection.exec_driver_sql(_FIND_PGVECTOR)
            yield PostgresIndex(connection)
    except DBAPIError as error:
        raise KoboError(
            f"Cannot use the search index {schema}: {cause_of(error)}. It needs the extension pgvector. "
            "Dropping that schema makes KOBO build it again."
        ) from None


def compact(schema: Schema) -> None:
    schema.vacuum("items", "chunks", "vectors", "edges", "words")


def _create(schema: Schema) -> None:
    with schema.transaction(is_for_writing=True) as connection:
        if schema.has_table("state"):
            return
        schema.create(connection)
        # In `public`, since every workspace of the database uses it.
        connection.exec_driver_sql("create extension if not exists vector schema public")
        connection.exec_driver_sql(_FIND_PGVECTOR)
        connection.exec_driver_sql(TABLES + _POSTGRES_TABLES)
