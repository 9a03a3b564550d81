"""Opening a ledger, and its read and write transactions."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, text
from sqlalchemy.exc import DBAPIError

from kobo.base.clock import Clock, system_clock
from kobo.base.errors import KoboError
from kobo.base.folder import Folder
from kobo.base.postgres import Schema, cause_of
from kobo.base.sqlite_files import is_damage, size_of
from kobo.ledger import migrations
from kobo.ledger.backends import PostgresBackend, SqliteBackend
from kobo.ledger.loss_detection import (
    LedgerBehind,
    LedgerLost,
    SeenEntry,
    entries_seen,
    how_to_recover,
    last_written,
    note_written,
)
from kobo.ledger.reading import Reader
from kobo.ledger.writing import Writer
from kobo.settings.database import schema_of
from kobo.settings.workspace import last_database_url, team_settings

_SELECT_NEWEST_ENTRY = text("select id, hash from audit_entries order by id desc limit 1")
_SELECT_ENTRY_HASH = text("select hash from audit_entries where id = :id")
_UNDEFINED_TABLE = "42P01"


class Ledger:
    """A ledger in the SQLite file at `path` or, if one is given, in the PostgreSQL `schema`.

    Either way, the rows that an import rejects are saved beside `path`.

    Given the workspace's `folder`, it checks on opening and before each write that it still has every entry
    that the workspace has seen, and raises LedgerLost if not.
    """

    def __init__(
        self,
        path: Path,
        clock: Clock = system_clock,
        schema: Schema | None = None,
        *,
        folder: Folder | None = None,
    ) -> None:
        self.path = path
        self.clock = clock
        self._backend = PostgresBackend(schema) if schema else SqliteBackend(path)
        self._schema, self._folder = schema, folder
        self._write_lock = threading.Lock()
        seen = entries_seen(folder) if folder else []
        self._has_existed = bool(seen or (folder and _has_had_a_ledger(folder, schema)))
        self._require_file()
        with self.read() as reader:
            revision = migrations.stored_revision(reader.connection)
            if revision is None and self._has_existed:
                raise LedgerLost(self._loss_message("it is empty"))
            self._require_entries(reader.connection, seen)
            head = _newest_entry(reader.connection) if revision else None
        if revision != migrations.REVISIONS[-1]:
            with self._translating_errors(), self._backend.migration() as connection:
                migrations.upgrade(connection)
        self._has_existed = True
        if folder and head and head != last_written(folder):
            note_written(folder, head)

    @contextmanager
    def read(self) -> Iterator[Reader]:
        """Open a read transaction, which sees one consistent state of the ledger throughout."""
        with self._translating_errors(), self._backend.transaction(is_for_writing=False) as connection:
            yield Reader(connection)

    @contextmanager
    def write(self, action: str) -> Iterator[Writer]:
        """Open a write. Everything appended in it commits together with one audit entry, or not at all."""
        with self.change() as connection:
            writer = Writer(connection, action, self.clock())
            yield writer
            writer.seal()

    @contextmanager
    def change(self) -> Iterator[Connection]:
        """Open a transaction that excludes every other writer, and adds no audit entry.

        Use it directly only for the tables outside the audit chain: leases and budget reservations.
        """
        # Threads queue on this lock. Left to SQLite, each would hold a connection while it slept and retried.
        with self._write_lock:
            seen = self._required_entries()
            self._require_file()
            with self._translating_errors(), self._backend.transaction(is_for_writing=True) as connection:
                self._require_entries(connection, seen)
                yield connection
                head = _newest_entry(connection)
            if self._folder and head and head not in seen:
                note_written(self._folder, head)

    def compact(self) -> None:
        """Rewrite the records, so that erased content does not linger in free pages."""
        with self._translating_errors():
            self._backend.compact()

    def _required_entries(self) -> list[SeenEntry]:
        """List the entries to check before a write.

        The last entry written is enough where it is known, and is quicker to read than the snapshot's
        manifest.
        """
        if self._folder is None:
            return []
        return [noted] if (noted := last_written(self._folder)) else entries_seen(self._folder)

    def _require_file(self) -> None:
        """Raise if a SQLite ledger that once existed is now missing or empty.

        This must run before SQLite opens the file. SQLite would create a missing file, and would delete the
        write-ahead log of an empty one.
        """
        if not self._folder or self._schema or not self._has_existed or (size := size_of(self.path)):
            return
        if _has_moved_to_postgres(self._folder):
            raise KoboError(f"Cannot use the ledger {self.path}: it has moved to PostgreSQL. Start again.")
        raise LedgerLost(self._loss_message("it is missing" if size is None else "it is empty"))

    def _require_entries(self, connection: Connection, seen: Iterable[SeenEntry]) -> None:
        for entry_id, entry_hash in seen:
            stored = connection.scalar(_SELECT_ENTRY_HASH, {"id": entry_id})
            if stored is None:
                head = _newest_entry(connection)
                end = f"it ends at entry {head.entry_id}" if head else "it is empty"
                raise LedgerBehind(self._loss_message(f"{end}, but this workspace has seen entry {entry_id}"))
            if stored != entry_hash:
                cause = f"it was replaced, since its entry {entry_id} is not the one that this workspace saw"
                raise LedgerBehind(self._loss_message(cause))

    def _loss_message(self, cause: str) -> str:
        remedy = f" {how_to_recover(self._folder)}" if self._folder else ""
        return f"Cannot use the ledger {self._backend}: {cause}. Nothing was changed.{remedy}"

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        """Turn a database error into a KoboError that says what happened and whether anything changed."""
        try:
            yield
        except DBAPIError as error:
            self._require_file()
            if is_damage(error.orig) or getattr(error.orig, "pgcode", None) == _UNDEFINED_TABLE:
                raise LedgerLost(self._loss_message(f"it is damaged ({cause_of(error)})")) from None
            # If the connection dropped, the server may have committed without its reply arriving.
            outcome = (
                "`kobo log` shows what was kept" if error.connection_invalidated else "Nothing was changed"
            )
            raise KoboError(f"Cannot use the ledger {self._backend}: {cause_of(error)}. {outcome}.") from None


def _newest_entry(connection: Connection) -> SeenEntry | None:
    row = connection.execute(_SELECT_NEWEST_ENTRY).first()
    return SeenEntry(row.id, row.hash) if row else None


def _has_moved_to_postgres(folder: Folder) -> bool:
    return folder.team_marker.exists() or folder.moved_ledger_file.exists()


def _has_had_a_ledger(folder: Folder, schema: Schema | None = None) -> bool:
    """Whether the folder's other files show that it once had a ledger, though they name no entry.

    Each of these files appears only after the ledger, so a new workspace is never taken for one that lost it.
    """
    if folder.warehouse_file.exists():
        return True
    if schema:
        return folder.team_marker.exists()
    # The lock file is created while a new ledger is still empty. So it shows that a missing ledger was lost,
    # but says nothing about an empty one.
    return folder.ledger_file.with_suffix(".lock").exists() and not folder.ledger_file.exists()


def open_ledger(folder: Folder, clock: Clock = system_clock) -> Ledger:
    """Open the workspace's ledger, in SQLite or PostgreSQL as its settings say.

    A new workspace gets a new ledger. One that has lost its ledger raises LedgerLost, rather than start
    again.
    """
    schema, has_file = schema_of(folder, "ledger"), folder.ledger_file.exists()
    if schema and has_file:
        raise KoboError(
            f"team.database_url is set, but the ledger is still in {folder.ledger_file}. "
            f"Run `kobo move -w {folder.name}`."
        )
    if not schema and not has_file and _has_moved_to_postgres(folder):
        raise KoboError(
            f"This ledger moved to PostgreSQL, but {folder.settings_file} has no team.database_url. "
            f'Add it under [team], as database_url = "{last_database_url(folder) or "postgresql://..."}".'
        )
    ledger = Ledger(folder.create().ledger_file, clock, schema, folder=folder)
    if schema and last_database_url(folder) != schema.database_url:
        folder.team_marker.write_text(f"{schema.database_url}\n", encoding="utf-8")
    return ledger


def open_unchecked(folder: Folder) -> Ledger:
    """Open the ledger for verifying or recovery: create it if needed, and do not check for lost entries."""
    return Ledger(folder.ledger_file, schema=schema_of(folder, "ledger"))


def has_ledger(folder: Folder) -> bool:
    """Whether the workspace has or once had a ledger. A lost one counts, so that its loss gets reported."""
    return bool(
        folder.ledger_file.exists()
        or team_settings(folder).database_url
        or entries_seen(folder)
        or _has_had_a_ledger(folder)
    )
