"""A workspace's schemas in PostgreSQL. The password comes from PGPASSWORD or ~/.pgpass, never from a URL."""

import hashlib
import os
import re
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache

from sqlalchemy import URL, Connection, Engine, create_engine, make_url, text
from sqlalchemy.exc import DBAPIError

from kobo.base.folder import Folder

_CONNECT_SECONDS = "10"
# The most connection pools kept open. Each schema in use has one, and a workspace has up to four schemas.
MOST_POOLS = 12


@dataclass(frozen=True)
class Schema:
    """A PostgreSQL schema that holds one part of a workspace, such as its ledger or its search index."""

    database_url: str
    # The name goes into SQL unquoted, so it must hold only characters that need no quoting.
    name: str

    def __str__(self) -> str:
        return f"{self.name} in {self.database_url}"

    @property
    def url(self) -> URL:
        """A connection URL whose search path is this schema alone."""
        url = make_url(self.database_url).set(drivername="postgresql+psycopg2")
        options = f"{url.query.get('options', '')} -csearch_path={self.name}".strip()
        return url.set(query={"connect_timeout": _CONNECT_SECONDS, **url.query, "options": options})

    @property
    def engine(self) -> Engine:
        # A forked process must not share its parent's connections.
        return _pool(self.url, os.getpid()).engine

    def _take_write_lock(self, connection: Connection) -> None:
        """Take the schema's advisory lock until the transaction ends. It blocks writers, but not readers."""
        connection.execute(
            text("select pg_advisory_xact_lock(hashtextextended(:name, 0))"), {"name": self.name}
        )

    @contextmanager
    def transaction(self, *, is_for_writing: bool) -> Iterator[Connection]:
        """Open a transaction, and commit it if the block succeeds.

        A reader sees one consistent snapshot throughout. A writer waits for the schema's lock, and then sees
        all that earlier writers committed.
        """
        with self.engine.connect() as connection:
            if is_for_writing:
                connection.exec_driver_sql("set transaction isolation level read committed")
                self._take_write_lock(connection)
            else:
                connection.exec_driver_sql("set transaction isolation level repeatable read, read only")
            yield connection
            connection.commit()

    def has_table(self, table: str) -> bool:
        with self.engine.connect() as connection:
            return (
                connection.scalar(text("select to_regclass(:name)"), {"name": f"{self.name}.{table}"})
                is not None
            )

    def create(self, connection: Connection) -> None:
        # Check first, because `create schema if not exists` needs the CREATE privilege even when the schema
        # exists.
        if connection.scalar(text("select to_regnamespace(:name)"), {"name": self.name}) is None:
            connection.exec_driver_sql(f"create schema {self.name}")

    def build_once(self, build: Callable[[Engine], None]) -> None:
        """Have `build` create a library's tables, such as MLflow's, unless they exist already.

        They are built in a draft schema that is then renamed, so an interruption cannot leave only some of
        them.
        """
        if self.has_table("alembic_version"):
            return
        draft = replace(self, name=f"{self.name}_draft")
        with self.transaction(is_for_writing=True) as locked:
            if not self.has_table("alembic_version"):
                with draft.engine.begin() as connection:
                    connection.exec_driver_sql(f"drop schema if exists {draft.name} cascade")
                    draft.create(connection)
                build(draft.engine)
                locked.exec_driver_sql(f"alter schema {draft.name} rename to {self.name}")

    def vacuum(self, *tables: str) -> None:
        """Rewrite tables, so that their files no longer hold what was deleted."""
        with self.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.exec_driver_sql(f"vacuum full {', '.join(tables)}")


def prefix_of(folder: Folder) -> str:
    """Return a prefix, unique to the workspace, that is safe in names on a shared server, such as schemas."""
    if re.fullmatch(r"[a-z0-9]{1,32}", folder.name):
        return f"kobo_{folder.name}"
    plain = re.sub(r"[^a-z0-9]", "", folder.name.lower())[:32]
    return f"kobo_{plain}_{hashlib.sha256(folder.name.encode()).hexdigest()[:8]}"


def cause_of(error: DBAPIError) -> str:
    """Describe a database error in one line, with the usual remedy if there is one.

    Only the error's first line is used, because PostgreSQL's further lines quote the contents of rows.
    """
    cause = str(error.orig).strip().partition("\n")[0].rstrip(".")
    if "password" in cause:
        return f"{cause}. Its password goes in PGPASSWORD, which the env file of `make team` sets"
    if cause.startswith("connection to server") and "FATAL" not in cause:
        return f"{cause}. Start PostgreSQL, or `make team` if it ran there"
    return cause


class _Pool:
    """Holds an engine, and closes its connections as soon as the pool is evicted from the cache.

    A bare engine would keep them open until the next full garbage collection, and by default a server accepts
    only 100 connections.
    """

    def __init__(self, url: URL, owner_pid: int) -> None:
        engine = create_engine(url, pool_size=2, max_overflow=-1, pool_pre_ping=True, hide_parameters=True)
        self.engine = engine
        # A forked process must leave its parent's connections open.
        weakref.finalize(self, lambda: engine.dispose(close=os.getpid() == owner_pid))


_pool = lru_cache(maxsize=MOST_POOLS)(_Pool)
