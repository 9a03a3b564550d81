"""Recovering from a lost ledger, by replacing it or by accepting what is left. Neither deletes a record."""

import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from kobo.base.errors import KoboError
from kobo.base.folder import Folder
from kobo.base.postgres import Schema
from kobo.base.sqlite_files import with_side_files
from kobo.ledger.copying import replace_contents
from kobo.ledger.loss_detection import LedgerBehind, LedgerLost, entries_seen
from kobo.ledger.store import Ledger, has_ledger, open_ledger, open_unchecked
from kobo.ledger.verify import Verification, verify, verify_workspace
from kobo.settings.database import schema_of


def is_lost(folder: Folder) -> bool:
    """Whether the ledger is missing, unreadable or cut short, as opposed to whole or merely altered."""
    try:
        verify(open_ledger(folder))
    except LedgerLost:
        return True
    return False


def require_replaceable(folder: Folder) -> None:
    """Refuse if the workspace has a sound ledger with anything in it."""
    if not has_ledger(folder) and not folder.team_marker.exists():
        return
    found = verify_workspace(folder)
    if found.is_intact and found.entries:
        raise KoboError(
            f"The workspace {folder.name!r} has a ledger, and it is intact. Restore under another name "
            f"with -w NAME, or move {folder.root} away."
        )


def replace_ledger(
    folder: Folder, schema: Schema | None, saved: Path, aside: Path, say: Callable[[str], None]
) -> None:
    """Make the verified ledger in the file `saved` the workspace's. Needs the warehouse lock."""
    shortfall = _shortfall(folder, Ledger(saved))
    _retire_ledger(folder, schema, aside)
    if schema:
        with Ledger(saved).read() as reader, open_unchecked(folder).change() as target:
            replace_contents(reader.connection, target)
    else:
        saved.replace(folder.ledger_file)
    _start_from_ledger(folder, aside, say)
    if shortfall:
        say(shortfall)


def accept_loss(folder: Folder, say: Callable[[str], None]) -> Verification:
    """Go on with the ledger as it is, or with an empty one if it cannot be read."""
    with FileLock(folder.warehouse_lock_file):
        aside = folder.new_aside()
        try:
            verify(open_ledger(folder))
        except LedgerBehind:
            pass
        except LedgerLost:
            _retire_ledger(folder, schema_of(folder, "ledger"), aside)
        else:
            raise KoboError(f"The ledger of {folder.name!r} holds all that was seen, so nothing was changed.")
        found = verify(open_unchecked(folder))
        _start_from_ledger(folder, aside, say)
    return found


def _shortfall(folder: Folder, saved: Ledger) -> str | None:
    """A warning if the backup lacks the newest entry that the workspace had seen, or else None."""
    if not (seen := max(entries_seen(folder), default=None)):
        return None
    with saved.read() as reader:
        entry, head = reader.entry(seen.entry_id), reader.head()
    if entry is None:
        return (
            f"The backup is older than what this workspace had seen: it ends at entry "
            f"{head.id if head else 0} of {seen.entry_id}. Import again what came later, and repeat any "
            "later `kobo undo` or `kobo forget`."
        )
    if entry.hash != seen.entry_hash:
        return f"The backup is of another ledger than this workspace had: their entry {entry.id} differs."
    return None


def _retire_ledger(folder: Folder, schema: Schema | None, aside: Path) -> None:
    """Move the ledger's file, or copy its PostgreSQL tables, into `aside`, to make way for a new ledger."""
    if schema is None:
        folder.move_aside(aside, *with_side_files(folder.ledger_file))
        return
    parts = [schema.has_table(name) for name in ("alembic_version", "audit_entries", "records")]
    if not any(parts):
        return
    if not all(parts):
        raise KoboError(
            f"Some of the ledger's tables are gone from {schema}. Rename that schema, and run this again."
        )
    with open_unchecked(folder).read() as reader:
        if reader.head() or reader.connection.exec_driver_sql("select 1 from records limit 1").first():
            aside.mkdir(parents=True, exist_ok=True)
            with Ledger(aside / folder.ledger_file.name).change() as copy:
                replace_contents(reader.connection, copy)


def _start_from_ledger(folder: Folder, aside: Path, say: Callable[[str], None]) -> None:
    """Set aside everything derived from the lost ledger, so that it is rebuilt from the present one.

    Nothing is deleted, since those files may be the last copy of the lost records.
    """
    log = folder.warehouse_file.with_suffix(".duckdb.wal")
    folder.move_aside(aside, log, folder.warehouse_file, folder.snapshots, folder.index)
    # The inbox's growing logs are then read again.
    shutil.rmtree(folder.cache / "inbox", ignore_errors=True)
    # This goes last, since writers are refused for as long as it names an entry that the ledger lacks.
    folder.last_entry_file.unlink(missing_ok=True)
    open_ledger(folder)
    if kept := sorted(path.name for path in aside.glob("*") if path.name != "from-backup"):
        say(f"Set aside in {aside}: {', '.join(kept)}. Delete that folder when you are satisfied.")
