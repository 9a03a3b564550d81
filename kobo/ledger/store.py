"""Opening a ledger, and its read and write transactions."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from sqlalchemy import URL, Connection, NullPool, create_engine
from sqlalchemy.exc import DatabaseError

from kobo.clock import Clock, system_clock
from kobo.errors import KoboError
from kobo.ledger import migrations
from kobo.ledger.reading import Reader
from kobo.ledger.writing import Writer

IMPORT = "import"
RECORD = "record"
# A writer waits this long behind another, such as an import of millions of rows.
_BUSY_SECONDS = 600


class Ledger:
    def __init__(self, path: Path, clock: Clock = system_clock) -> None:
        self.path = path
        self.clock = clock
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)), creator=self._connect, poolclass=NullPool
        )
        self._writing = threading.Lock()
        self._migrate()

    @contextmanager
    def read(self) -> Iterator[Reader]:
        with self._transaction("begin") as connection:
            yield Reader(connection)

    @contextmanager
    def write(self, action: str) -> Iterator[Writer]:
        """Everything appended inside commits together with one audit entry, or not at all."""
        with self.change() as connection:
            writer = Writer(connection, action, self.clock())
            yield writer
            writer.seal()

    @contextmanager
    def change(self) -> Iterator[Connection]:
        """A transaction that excludes every other writer, for leases and reservations."""
        # SQLite waits by sleeping, so threads queue here instead.
        with self._writing, self._transaction("begin immediate") as connection:
            yield connection

    def compact(self) -> None:
        """Rewrite the file, so that erased content lingers neither in free pages nor in the log."""
        with self._engine.connect() as connection:
            connection.exec_driver_sql("vacuum")
            connection.exec_driver_sql("pragma wal_checkpoint(truncate)")

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.path, timeout=_BUSY_SECONDS, isolation_level=None)
        connection.execute("pragma synchronous = full")
        connection.execute("pragma cache_size = -65536")
        return connection

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                connection.exec_driver_sql(begin)
                yield connection
                connection.commit()
        except DatabaseError as error:
            raise KoboError(
                f"Cannot use the ledger {self.path}: {error.orig}. Nothing was changed."
            ) from None

    def _migrate(self) -> None:
        with self._transaction("begin") as connection:
            if migrations.stored_revision(connection) == migrations.REVISIONS[-1]:
                return
        # SQLite does not wait its turn to change the journal mode, so first openers take turns here.
        with FileLock(self.path.with_suffix(".lock")):
            with self._transaction("pragma journal_mode = wal"):
                pass
            with self._transaction("begin immediate") as connection:
                migrations.upgrade(connection)
