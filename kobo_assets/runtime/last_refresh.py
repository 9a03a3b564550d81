"""Telling, without loading Dagster, that a daily refresh would change nothing."""

import hashlib
import inspect
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from kobo.importers.feeds.sources import may_fetch
from kobo.session import Session
from kobo.warehouse.snapshot import sound_snapshot
from kobo_assets.runtime.dbt_manifest import dbt_target

# These change whenever something is read.
_RESTLESS = (".lock", "-wal", "-shm")


def is_nothing_new(session: Session) -> bool:
    """Whether the ledger, the day, the code and the workspace's files are as the last refresh left them."""
    snapshot = sound_snapshot(session.folder)
    if snapshot is None or may_fetch(session.folder, session.settings.market):
        return False
    now = session.now()
    if snapshot.computed_at.date() != now.date() or any(due <= now for due in snapshot.coming_due.values()):
        return False
    with session.ledger.read() as reader:
        if snapshot.is_behind(reader):
            return False
    with suppress(OSError):
        return _note(session).read_bytes() == _fingerprint(session)
    return False


def note_refreshed(session: Session, started_ns: int) -> None:
    with suppress(OSError):
        # Settings that were saved while it ran are still to be applied.
        if session.folder.settings_file.stat().st_mtime_ns < started_ns:
            _note(session).write_bytes(_fingerprint(session))


def _note(session: Session) -> Path:
    return session.folder.cache / "last-refresh"


def _fingerprint(session: Session) -> bytes:
    folder = session.folder
    with session.ledger.read() as reader:
        head = reader.head()
    sources = (Path(inspect.getfile(Session)).parent, Path(__file__).parents[1])
    files = [
        *_files_in(folder.root, skipped={folder.cache.name, folder.ledger_file.name}),
        *(each for root in sources for each in _files_in(root, skipped={"__pycache__"})),
    ]
    return hashlib.sha256(
        repr((head and head.hash, dbt_target(folder).name, sorted(files))).encode()
    ).digest()


def _files_in(folder: Path | str, skipped: set[str]) -> Iterator[tuple[str, int, int]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name in skipped or entry.name.endswith(_RESTLESS):
                continue
            if entry.is_dir(follow_symlinks=False):
                yield from _files_in(entry.path, skipped)
            else:
                status = entry.stat(follow_symlinks=False)
                yield entry.path, status.st_size, status.st_mtime_ns
