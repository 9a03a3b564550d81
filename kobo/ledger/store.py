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
    Seen,
    entries_seen,
    how_to_recover,
    last_written,
    note_written,
)
from kobo.ledger.reading import Reader
from kobo.ledger.writing import Writer
from kobo.settings.database import schema_of
from kobo.settings.workspace import last_database_url, team_settings

_HEAD = text("select id, hash from audit_entries order by id desc limit 1")
_HASH = text("select hash from audit_entries where id = :id")
_UNDEFINED_TABLE = "42P01"


class Ledger:
    """In the SQLite file at `path`, or in `schema`. Rejected rows are kept beside `path` either way.

    As the ledger of `folder`, it neither opens nor takes a write unless it holds all that was seen there.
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
        self._writing = threading.Lock()
        seen = entries_seen(folder) if folder else []
        self._has_existed = bool(seen or (folder and _has_had_a_ledger(folder, schema)))
        self._require_file()
        with self.read() as reader:
            revision = migrations.stored_revision(reader.connection)
            if revision is None and self._has_existed:
                raise LedgerLost(self._loss("it is empty"))
            self._require(reader.connection, seen)
            head = _head(reader.connection) if revision else None
        if revision != migrations.REVISIONS[-1]:
            with self._explaining(), self._backend.migration() as connection:
                migrations.upgrade(connection)
        self._has_existed = True
        if folder and head and head != last_written(folder):
            note_written(folder, head)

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
        with self._writing:
            seen = self._seen()
            self._require_file()
            with self._explaining(), self._backend.transaction(is_for_writing=True) as connection:
                self._require(connection, seen)
                yield connection
                head = _head(connection)
            if self._folder and head and head not in seen:
                note_written(self._folder, head)

    def compact(self) -> None:
        """Rewrite the records, so that erased content does not linger in free pages."""
        with self._explaining():
            self._backend.compact()

    def _seen(self) -> list[Seen]:
        """The note of the last write covers the rest, and is quicker to read."""
        if self._folder is None:
            return []
        return [noted] if (noted := last_written(self._folder)) else entries_seen(self._folder)

    def _require_file(self) -> None:
        """Asked before SQLite is, which would make a new file, or delete the log of an emptied one."""
        if not self._folder or self._schema or not self._has_existed or (size := size_of(self.path)):
            return
        if _has_moved(self._folder):
            raise KoboError(f"Cannot use the ledger {self.path}: it has moved to PostgreSQL. Start again.")
        raise LedgerLost(self._loss("it is missing" if size is None else "it is empty"))

    def _require(self, connection: Connection, seen: Iterable[Seen]) -> None:
        for entry_id, entry_hash in seen:
            stored = connection.scalar(_HASH, {"id": entry_id})
            if stored is None:
                head = _head(connection)
                end = f"it ends at entry {head.entry_id}" if head else "it is empty"
                raise LedgerBehind(self._loss(f"{end}, but this workspace has seen entry {entry_id}"))
            if stored != entry_hash:
                cause = f"it was replaced, since its entry {entry_id} is not the one that this workspace saw"
                raise LedgerBehind(self._loss(cause))

    def _loss(self, cause: str) -> str:
        remedy = f" {how_to_recover(self._folder)}" if self._folder else ""
        return f"Cannot use the ledger {self._backend}: {cause}. Nothing was changed.{remedy}"

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            self._require_file()
            if is_damage(error.orig) or getattr(error.orig, "pgcode", None) == _UNDEFINED_TABLE:
                raise LedgerLost(self._loss(f"it is damaged ({cause_of(error)})")) from None
            # A commit can reach a server whose reply is then lost.
            outcome = (
                "`kobo log` shows what was kept" if error.connection_invalidated else "Nothing was changed"
            )
            raise KoboError(f"Cannot use the ledger {self._backend}: {cause_of(error)}. {outcome}.") from None


def _head(connection: Connection) -> Seen | None:
    row = connection.execute(_HEAD).first()
    return Seen(row.id, row.hash) if row else None


def _has_moved(folder: Folder) -> bool:
    return folder.team_marker.exists() or folder.moved_ledger_file.exists()


def _has_had_a_ledger(folder: Folder, schema: Schema | None = None) -> bool:
    """Signs that name no entry. Each appears only after the ledger, so a new one is never mistaken."""
    if folder.warehouse_file.exists():
        return True
    if schema:
        return folder.team_marker.exists()
    # The lock is taken while a new file is still empty, so it speaks only for one that is missing.
    return folder.ledger_file.with_suffix(".lock").exists() and not folder.ledger_file.exists()


def open_ledger(folder: Folder, clock: Clock = system_clock) -> Ledger:
    """The workspace's ledger, where its settings put it. Raises LedgerLost rather than start a second one."""
    schema, has_file = schema_of(folder, "ledger"), folder.ledger_file.exists()
    if schema and has_file:
        raise KoboError(
            f"team.database_url is set, but the ledger is still in {folder.ledger_file}. "
            f"Run `kobo move -w {folder.name}`."
        )
    if not schema and not has_file and _has_moved(folder):
        raise KoboError(
            f"This ledger moved to PostgreSQL, but {folder.settings_file} has no team.database_url. "
            f'Add it under [team], as database_url = "{last_database_url(folder) or "postgresql://..."}".'
        )
    ledger = Ledger(folder.create().ledger_file, clock, schema, folder=folder)
    if schema and last_database_url(folder) != schema.database_url:
        folder.team_marker.write_text(f"{schema.database_url}\n", encoding="utf-8")
    return ledger


def open_as_it_is(folder: Folder) -> Ledger:
    """For checking and recovering: whatever the workspace has seen, and made anew if there is none."""
    return Ledger(folder.ledger_file, schema=schema_of(folder, "ledger"))


def has_ledger(folder: Folder) -> bool:
    """A lost one counts, so that opening it reports the loss."""
    return bool(
        folder.ledger_file.exists()
        or team_settings(folder).database_url
        or entries_seen(folder)
        or _has_had_a_ledger(folder)
    )
