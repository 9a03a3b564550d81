"""What differs between a ledger in a SQLite file and one in a PostgreSQL schema."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from filelock import FileLock
from sqlalchemy import URL, Connection, NullPool, create_engine

from kobo.base.postgres import Schema
from kobo.ledger.tables import records

# A writer waits this long behind another, such as an import of millions of rows.
_BUSY_TIMEOUT_SECONDS = 600


class SqliteBackend:
    def __init__(self, path: Path) -> None:
        self._path, self._mode = path, "rwc"
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)), creator=self._connect, poolclass=NullPool
        )

    def __str__(self) -> str:
        return str(self._path)

    def transaction(self, *, is_for_writing: bool) -> AbstractContextManager[Connection]:
        return self._transaction_from("begin immediate" if is_for_writing else "begin")

    @contextmanager
    def migration(self) -> Iterator[Connection]:
        """Open the transaction in which the ledger's tables are created or upgraded."""
        # Changing the journal mode fails at once if the file is busy, so processes queue on a file lock.
        with FileLock(self._path.with_suffix(".lock")):
            with self._transaction_from("pragma journal_mode = wal"):
                pass
            with self.transaction(is_for_writing=True) as connection:
                yield connection

    def compact(self) -> None:
        with self._engine.connect() as connection:
            connection.exec_driver_sql("vacuum")
            connection.exec_driver_sql("pragma wal_checkpoint(truncate)")

    def _connect(self) -> sqlite3.Connection:
        address = f"{self._path.absolute().as_uri()}?mode={self._mode}"
        connection = sqlite3.connect(address, timeout=_BUSY_TIMEOUT_SECONDS, isolation_level=None, uri=True)
        # Only the first connection may create the file. If it is moved away later, connecting must fail
        # rather than start an empty ledger.
        self._mode = "rw"
        connection.execute("pragma synchronous = full")
        connection.execute("pragma cache_size = -65536")
        return connection

    @contextmanager
    def _transaction_from(self, statement: str) -> Iterator[Connection]:
        with self._engine.connect() as connection:
            connection.exec_driver_sql(statement)
            yield connection
            connection.commit()


class PostgresBackend:
    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self.transaction = schema.transaction

    def __str__(self) -> str:
        return str(self._schema)

    @contextmanager
    def migration(self) -> Iterator[Connection]:
        with self.transaction(is_for_writing=True) as connection:
            self._schema.create(connection)
            yield connection

    def compact(self) -> None:
        self._schema.vacuum(records.name)
