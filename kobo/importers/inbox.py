"""Importing the files that were dropped in a workspace's inbox."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from kobo.base.errors import KoboError
from kobo.base.folder import Folder
from kobo.importers.documents.formats import CODE_SUFFIXES, PROSE_SUFFIXES
from kobo.importers.documents.importing import DocumentImport, read_documents, store_documents
from kobo.importers.file_kinds import is_prose, recognise_kind
from kobo.importers.files.sheets import files_under, open_sheets
from kobo.importers.importing import ImportOptions, ImportResult, parse_file
from kobo.importers.rejected_rows import numbered_paths
from kobo.importers.saved_mappings import SavedMapping, load_mapping, mapping_for, mapping_names
from kobo.importers.table_or_log import read_file
from kobo.importers.tables.header import heads_of
from kobo.importers.tools.registry import tool_of, without_companions
from kobo.ledger.store import Ledger
from kobo.records.refusals import Refusal
from kobo.settings import Settings

IMPORTED = "imported"
REFUSED = "refused"
_DOCUMENT_FOLDERS = ("docs", "documents")
REASON_SUFFIX = ".reason.txt"


@dataclass(frozen=True)
class Delivery:
    """What became of one file: it has a `result` if it was imported, and a `reason` if it was refused."""

    path: Path
    # None for a file that stays to be read again: a mapping's log, or one that grew during its import.
    moved_to: Path | None
    result: ImportResult | DocumentImport | None = None
    reason: str | None = None


def import_inbox(folder: Folder, ledger: Ledger, settings: Settings) -> list[Delivery]:
    """Import each file that has stopped changing. Do nothing if another process is already doing so."""
    if not folder.inbox.is_dir():
        return []
    try:
        with FileLock(folder.root / "inbox.lock", blocking=False):
            for name in (mapped := mapping_names(folder)):
                (folder.inbox / name).mkdir(exist_ok=True)
            deliveries = [
                _import_and_move(path, folder, ledger, settings) for path in _waiting(folder.inbox, mapped)
            ]
            deliveries += [
                _import_growing_log(path, name, folder, ledger, settings)
                for name in mapped
                for path in without_companions(files_under(folder.inbox / name, is_one=_is_log))
            ]
    except Timeout:
        return []
    return [delivery for delivery in deliveries if delivery]


def _waiting(inbox: Path, mapped: list[str]) -> list[Path]:
    # Questions go first, as they may give the horizons and options that calls need.
    found = files_under(inbox, skipped_folders=(IMPORTED, REFUSED), is_one=_is_log)
    paths = without_companions([path for path in found if path.relative_to(inbox).parts[0] not in mapped])
    return sorted(
        paths, key=lambda path: ("question" not in str(path.relative_to(inbox)).lower(), _time_and_size(path))
    )


def _is_log(path: Path) -> bool:
    return tool_of(path) is not None


def _time_and_size(path: Path) -> tuple[float, int]:
    """Return the modification time and size of a file, or of a folder that is one log."""
    try:
        statuses = [each.stat() for each in ([path, *path.rglob("*")] if path.is_dir() else [path])]
    except FileNotFoundError:
        return time.time(), -1
    return max(each.st_mtime for each in statuses), sum(each.st_size for each in statuses)


def _is_quiet(state: tuple[float, int], settings: Settings) -> bool:
    modified, size = state
    # File times come from the machine's clock, whatever the ledger's says.
    return size >= 0 and abs(time.time() - modified) >= settings.schedule.inbox_quiet_seconds


def _import_growing_log(
    path: Path, name: str, folder: Folder, ledger: Ledger, settings: Settings
) -> Delivery | None:
    """Import a log in a saved mapping's folder, if the log or the mapping has changed since last time.

    The log is not moved, because another program is still writing to it.
    """
    state, relative = _time_and_size(path), path.relative_to(folder.inbox)
    version = json.dumps([state, _time_and_size(folder.mappings / f"{name}.json")])
    seen = folder.cache / "inbox" / relative
    if not _is_quiet(state, settings) or (seen.is_file() and seen.read_text(encoding="utf-8") == version):
        return None
    note = folder.inbox / REFUSED / relative.with_name(path.name + REASON_SUFFIX)
    try:
        saved = load_mapping(folder, name)
        growing = replace(saved, options=replace(saved.options, is_growing=True))
        delivery = Delivery(path, None, read_file(path, growing, settings).write(ledger))
        note.unlink(missing_ok=True)
    except Refusal as refusal:
        delivery = Delivery(path, None, reason=str(refusal))
        _write(note, f"{refusal}\n")
    _write(seen, version)
    return delivery


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", errors="backslashreplace")


def _import_and_move(path: Path, folder: Folder, ledger: Ledger, settings: Settings) -> Delivery | None:
    """Import a file that has stopped changing, and move it to the imported or the refused folder."""
    state, inbox = _time_and_size(path), folder.inbox
    companions = tool.companions(path) if (tool := tool_of(path)) else []
    if not all(_is_quiet(_time_and_size(each), settings) for each in (path, *companions)):
        return None

    def moved(outcome: str, reason: str | None = None) -> Path:
        for each in companions:
            _move(each, inbox / outcome / each.relative_to(inbox))
        return _move(path, inbox / outcome / path.relative_to(inbox), reason)

    try:
        write = _read(path, folder, settings)
        if _time_and_size(path) != state:
            return None
        result = write(ledger)
    # Any other error is the ledger's or the machine's, and the file waits for the next try.
    except Refusal as refusal:
        if _time_and_size(path) != state:
            return None
        return Delivery(path, moved(REFUSED, str(refusal)), reason=str(refusal))
    return Delivery(path, moved(IMPORTED) if _time_and_size(path) == state else None, result)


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
