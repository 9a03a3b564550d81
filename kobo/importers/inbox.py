"""Importing the files that were dropped in a workspace's inbox."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock

from kobo.base.errors import KoboError
from kobo.base.folder import Folder
from kobo.importers.documents.formats import CODE_SUFFIXES, PROSE_SUFFIXES
from kobo.importers.documents.importing import DocumentImport, read_documents, store_documents
from kobo.importers.file_kinds import is_prose, recognise_kind
from kobo.importers.files.sheets import open_sheets
from kobo.importers.importing import ImportOptions, ImportResult, parse_file
from kobo.importers.inbox_files import (
    IMPORTED,
    REASON_SUFFIX,
    REFUSED,
    InboxFile,
    LastReading,
    companions_of,
    has_stopped_changing,
    state_of,
    unread_files,
)
from kobo.importers.rejected_rows import numbered_paths
from kobo.importers.saved_mappings import SavedMapping, load_mapping, mapping_for, mapping_names
from kobo.importers.table_or_log import read_file
from kobo.importers.tables.header import heads_of
from kobo.importers.tools.registry import tool_of
from kobo.ledger.store import Ledger
from kobo.records.refusals import Refusal
from kobo.settings import Settings

_DOCUMENT_FOLDERS = ("docs", "documents")


@dataclass(frozen=True)
class Delivery:
    """What became of one file: it has a `result` if it was imported, and a `reason` if it was refused."""

    path: Path
    # None for a file that stays to be read again: a mapping's log, or one that grew during its import.
    moved_to: Path | None
    result: ImportResult | DocumentImport | None = None
    reason: str | None = None


def import_inbox(
    folder: Folder,
    ledger: Ledger,
    settings: Settings,
    keys: Collection[str] = (),
    on_delivery: Callable[[Delivery], None] = lambda _: None,
) -> list[Delivery]:
    """Import each file that has stopped changing, or only those with these keys. Processes take turns."""
    if not folder.inbox.is_dir():
        return []
    deliveries = []
    with FileLock(folder.root / "inbox.lock"):
        for name in mapping_names(folder):
            (folder.inbox / name).mkdir(exist_ok=True)
        for file in unread_files(folder):
            if (not keys or file.key in keys) and has_stopped_changing(file, settings):
                import_one = _import_growing_log if file.mapping else _import_and_move
                if delivery := import_one(file, folder, ledger, settings):
                    on_delivery(delivery)
                    deliveries.append(delivery)
    return deliveries


def _import_growing_log(
    log: InboxFile, folder: Folder, ledger: Ledger, settings: Settings
) -> Delivery | None:
    """Import a log in a saved mapping's folder. It stays there, since another program is writing to it."""
    assert log.mapping
    path, last_reading = log.path, LastReading(folder, log)
    note = folder.inbox / REFUSED / (log.name + REASON_SUFFIX)
    try:
        saved = load_mapping(folder, log.mapping)
        growing = replace(saved, options=replace(saved.options, is_growing=True))
        delivery = Delivery(path, None, read_file(path, growing, settings).write(ledger))
        note.unlink(missing_ok=True)
    except Refusal as refusal:
        delivery = Delivery(path, None, reason=str(refusal))
        _write(note, f"{refusal}\n")
    last_reading.save(is_refused=delivery.reason is not None)
    return delivery


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", errors="backslashreplace")


def _import_and_move(file: InboxFile, folder: Folder, ledger: Ledger, settings: Settings) -> Delivery | None:
    """Import a file, and move it to the imported or the refused folder. One that changes meanwhile stays."""
    path, state, inbox = file.path, file.state, folder.inbox
    companions = companions_of(path)

    def moved(outcome: str, reason: str | None = None) -> Path:
        for each in companions:
            _move(each, inbox / outcome / each.relative_to(inbox))
        return _move(path, inbox / outcome / path.relative_to(inbox), reason)

    try:
        write = _read(path, folder, settings)
        if state_of(path) != state:
            return None
        result = write(ledger)
    # Any other error is the ledger's or the machine's, and the file waits for the next try.
    except Refusal as refusal:
        if state_of(path) != state:
            return None
        return Delivery(path, moved(REFUSED, str(refusal)), reason=str(refusal))
    return Delivery(path, moved(IMPORTED) if state_of(path) == state else None, result)


def _read(
    path: Path, folder: Folder, settings: Settings
) -> Callable[[Ledger], ImportResult | DocumentImport]:
    """Parse a file as whatever it appears to be, and return a function that writes it to the ledger."""
    inbox = folder.inbox
    folders = path.relative_to(inbox).parts[:-1]
    is_told = bool(folders) and folders[0].lower() in _DOCUMENT_FOLDERS
    if not is_told and tool_of(path):
        return read_file(path, SavedMapping("calls", ImportOptions()), settings).write
    if not is_told and path.suffix.lower() not in (*PROSE_SUFFIXES, *CODE_SUFFIXES):
        heads = heads_of(open_sheets(path, ImportOptions()))
        saved = mapping_for(folder, path, heads)
        if saved and folders in ((), (saved.kind,)):
            return read_file(path, saved, settings).write
        if folders or not is_prose(path, heads):
            kind, series = recognise_kind(path, folders, heads)
            return parse_file(kind, path, ImportOptions(series=series), settings, heads).write
    documents, refusals = read_documents([path], inbox / folders[0] if is_told else inbox)
    if refusals:
        raise Refusal(refusals[0])
    return lambda ledger: store_documents(ledger, documents)


def _move(path: Path, wanted: Path, reason: str | None = None) -> Path:
    def note_of(target: Path) -> Path:
        return target.with_name(target.name + REASON_SUFFIX)

    try:
        wanted.parent.mkdir(parents=True, exist_ok=True)
        target = next(
            each for each in numbered_paths(wanted) if not each.exists() and not note_of(each).exists()
        )
        if reason:
            _write(note_of(target), reason + "\n")
        return path.rename(target)
    except OSError as error:
        raise KoboError(f"Cannot move {path} to {wanted.parent}: {error.strerror}.") from None
