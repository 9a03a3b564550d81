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
# One for each schema in use, of which a workspace has up to four.
MOST_POOLS = 12


@dataclass(frozen=True)
class Schema:
    database_url: str
    # Only of characters that need no quoting.
    name: str

    def __str__(self) -> str:
        return f"{self.name} in {self.database_url}"

    @property
    def url(self) -> URL:
        """Its connections see this schema alone."""
        url = make_url(self.database_url).set(drivername="postgresql+psycopg2")
        options = f"{url.query.get('options', '')} -csearch_path={self.name}".strip()
        return url.set(query={"connect_timeout": _CONNECT_SECONDS, **url.query, "options": options})

    @property
    def engine(self) -> Engine:
        # A forked process must not share its parent's connections.
        return _pool(self.url, os.getpid()).engine

    def take_turn(self, connection: Connection) -> None:
        """Wait until no other transaction that called this is open. Readers are not held up."""
        connection.execute(
            text("select pg_advisory_xact_lock(hashtextextended(:name, 0))"), {"name": self.name}
        )

    @contextmanager
    def transaction(self, *, is_for_writing: bool) -> Iterator[Connection]:
        """A reader sees one moment throughout, and a writer sees all that earlier writers committed."""
        with self.engine.connect() as connection:
            if is_for_writing:
                connection.exec_driver_sql("set transaction isolation level read committed")
                self.take_turn(connection)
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
        # Asked first, since `if not exists` needs the right to create even where there is nothing to do.
        if connection.scalar(text("select to_regnamespace(:name)"), {"name": self.name}) is None:
            connection.exec_driver_sql(f"create schema {self.name}")

    def build_once(self, build: Callable[[Engine], None]) -> None:
        """Make a library's tables in a draft schema and rename it, so that they exist whole or not at all."""
        if self.has_table("alembic_version"):
            return
        draft = replace(self, name=f"{self.name}_draft")
        with self.transaction(is_for_writing=True) as turn:
            if not self.has_table("alembic_version"):
                with draft.engine.begin() as connection:
                    connection.exec_driver_sql(f"drop schema if exists {draft.name} cascade")
                    draft.create(connection)
                build(draft.engine)
                turn.exec_driver_sql(f"alter schema {draft.name} rename to {self.name}")

    def vacuum(self, *tables: str) -> None:
        """Rewrite tables, so that their files no longer hold what was deleted."""
        with self.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.exec_driver_sql(f"vacuum full {', '.join(tables)}")


def prefix_of(folder: Folder) -> str:
    """The workspace's name as servers can take it. Two workspaces never get the same."""
    if re.fullmatch(r"[a-z0-9]{1,32}", folder.name):
        return f"kobo_{folder.name}"
    plain = re.sub(r"[^a-z0-9]", "", folder.name.lower())[:32]
    return f"kobo_{plain}_{hashlib.sha256(folder.name.encode()).hexdigest()[:8]}"


def cause_of(error: DBAPIError) -> str:
    """The first line alone, since PostgreSQL's details quote the rows, and any usual remedy."""
    cause = str(error.orig).strip().partition("\n")[0].rstrip(".")
    if "password" in cause:
        return f"{cause}. Its password goes in PGPASSWORD, which the env file of `make team` sets"
    if cause.startswith("connection to server") and "FATAL" not in cause:
        return f"{cause}. Start PostgreSQL, or `make team` if it ran there"
    return cause


class _Pool:
    """Closes its connections once it leaves the cache.

    An engine alone would hold them until the next full garbage collection, and a server takes only 100.
    """

    def __init__(self, url: URL, process: int) -> None:
        engine = create_engine(url, pool_size=2, max_overflow=-1, pool_pre_ping=True, hide_parameters=True)
        self.engine = engine
        # A forked process must leave its parent's connections open.
        weakref.finalize(self, lambda: engine.dispose(close=os.getpid() == process))


_pool = lru_cache(maxsize=MOST_POOLS)(_Pool)
