"""Opening a ledger, and its read and write transactions."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from kobo.clock import Clock, system_clock
from kobo.errors import KoboError
from kobo.home import Folder
from kobo.ledger import migrations
from kobo.ledger.backends import PostgresBackend, SqliteBackend
from kobo.ledger.reading import Reader
from kobo.ledger.writing import Writer
from kobo.postgres import Schema, cause_of, schema_of

IMPORT = "import"
RECORD = "record"


class Ledger:
    """In the SQLite file at `path`, or in `schema`. Rejected rows are kept beside `path` either way."""

    def __init__(self, path: Path, clock: Clock = system_clock, schema: Schema | None = None) -> None:
        self.path = path
        self.clock = clock
        self._backend = PostgresBackend(schema) if schema else SqliteBackend(path)
        self._writing = threading.Lock()
        with self.read() as reader:
            is_current = migrations.stored_revision(reader.connection) == migrations.REVISIONS[-1]
        if not is_current:
            with self._explaining(), self._backend.migration() as connection:
                migrations.upgrade(connection)

    @contextmanager
    def read(self) -> Iterator[Reader]:
        with self._explaining(), self._backend.transaction(is_for_writing=False) as connection:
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
        # SQLite waits by sleeping, and each waiter would hold a connection, so threads queue here instead.
        with self._writing, self._explaining(), self._backend.transaction(is_for_writing=True) as connection:
            yield connection

    def compact(self) -> None:
        """Rewrite the records, so that erased content does not linger in free pages."""
        with self._explaining():
            self._backend.compact()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            # A commit can reach a server whose reply is then lost.
            outcome = (
                "`kobo log` shows what was kept" if error.connection_invalidated else "Nothing was changed"
            )
            raise KoboError(f"Cannot use the ledger {self._backend}: {cause_of(error)}. {outcome}.") from None


def open_ledger(folder: Folder, clock: Clock = system_clock) -> Ledger:
    """The workspace's ledger, where its settings put it. No change of settings starts a second one."""
    schema, has_file = schema_of(folder, "ledger"), folder.ledger_file.exists()
    if schema and has_file:
        raise KoboError(
            f"team.database_url is set, but the ledger is still in {folder.ledger_file}. "
            f"Run `kobo move -w {folder.name}`."
        )
    if not schema and not has_file and (folder.team_marker.exists() or folder.moved_ledger_file.exists()):
        raise KoboError(
            f"This ledger moved to PostgreSQL, but {folder.settings_file} has no team.database_url."
        )
    ledger = Ledger(folder.create().ledger_file, clock, schema)
    if schema and not folder.team_marker.exists():
        folder.team_marker.touch()
    return ledger


def has_ledger(folder: Folder) -> bool:
    return folder.ledger_file.exists() or bool(folder.team().database_url)
