"""Importing the files that were dropped in a workspace's inbox."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from kobo.errors import KoboError
from kobo.home import Folder
from kobo.ingest.document_formats import CODE_SUFFIXES, PROSE_SUFFIXES
from kobo.ingest.documents import DocumentImport, read_documents, store_documents
from kobo.ingest.findings import Refusal
from kobo.ingest.header import heads_of
from kobo.ingest.importing import ImportOptions, ImportResult, parse_file
from kobo.ingest.recognising import is_prose, recognise
from kobo.ingest.rejects import numbered_paths
from kobo.ingest.sheets import files_under, open_sheets
from kobo.ledger.store import Ledger
from kobo.settings import Settings

IMPORTED = "imported"
REFUSED = "refused"
_DOCUMENT_FOLDERS = ("docs", "documents")
_REASON = ".reason.txt"


@dataclass(frozen=True)
class Delivery:
    """What became of one file: it has a `result` if it was imported, and a `reason` if it was refused."""

    path: Path
    # None for a file that grew during its import, and stays to be read again.
    moved_to: Path | None
    result: ImportResult | DocumentImport | None = None
    reason: str | None = None


def import_inbox(folder: Folder, ledger: Ledger, settings: Settings) -> list[Delivery]:
    """Import each file that has stopped changing. A second caller leaves them to the first."""
    if not folder.inbox.is_dir():
        return []
    try:
        with FileLock(folder.root / "inbox.lock", blocking=False):
            deliveries = [_deliver(path, folder.inbox, ledger, settings) for path in _waiting(folder.inbox)]
    except Timeout:
        return []
    return [delivery for delivery in deliveries if delivery]


def _waiting(inbox: Path) -> list[Path]:
    # Questions go first, as they may give the horizons and options that calls need.
    paths = files_under(inbox, skipped_folders=(IMPORTED, REFUSED))
    return sorted(
        paths, key=lambda path: ("question" not in str(path.relative_to(inbox)).lower(), _state(path))
    )


def _state(path: Path) -> tuple[float, int]:
    try:
        status = path.stat()
    except FileNotFoundError:
        return time.time(), -1
    return status.st_mtime, status.st_size


def _deliver(path: Path, inbox: Path, ledger: Ledger, settings: Settings) -> Delivery | None:
    state = _state(path)
    modified, size = state
    # File times come from the machine's clock, whatever the ledger's says.
    if size < 0 or abs(time.time() - modified) < settings.schedule.inbox_quiet_seconds:
        return None
    relative = path.relative_to(inbox)
    try:
        write = _read(path, inbox, settings)
        if _state(path) != state:
            return None
        result = write(ledger)
    # Any other error is the ledger's or the machine's, and the file waits for the next try.
    except Refusal as refusal:
        if _state(path) != state:
            return None
        return Delivery(path, _move(path, inbox / REFUSED / relative, str(refusal)), reason=str(refusal))
    return Delivery(path, _move(path, inbox / IMPORTED / relative) if _state(path) == state else None, result)


def _read(path: Path, inbox: Path, settings: Settings) -> Callable[[Ledger], ImportResult | DocumentImport]:
    folders = path.relative_to(inbox).parts[:-1]
    is_told = bool(folders) and folders[0].lower() in _DOCUMENT_FOLDERS
    if not is_told and path.suffix.lower() not in (*PROSE_SUFFIXES, *CODE_SUFFIXES):
        heads = heads_of(open_sheets(path, ImportOptions()))
        if folders or not is_prose(path, heads):
            kind, series = recognise(path, folders, heads)
            return parse_file(kind, path, ImportOptions(series=series), settings, heads).write
    documents, refusals = read_documents([path], inbox / folders[0] if is_told else inbox)
    if refusals:
        raise Refusal(refusals[0])
    return lambda ledger: store_documents(ledger, documents)


def _move(path: Path, wanted: Path, reason: str | None = None) -> Path:
    def note_of(target: Path) -> Path:
        return target.with_name(target.name + _REASON)

    try:
        wanted.parent.mkdir(parents=True, exist_ok=True)
        target = next(
            each for each in numbered_paths(wanted) if not each.exists() and not note_of(each).exists()
        )
        if reason:
            note_of(target).write_text(reason + "\n", encoding="utf-8", errors="backslashreplace")
        return path.rename(target)
    except OSError as error:
        raise KoboError(f"Cannot move {path} to {wanted.parent}: {error.strerror}.") from None
