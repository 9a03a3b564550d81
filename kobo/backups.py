"""Backups: the ledger and what a user wrote by hand, in one zip file. All else is rebuilt from those."""

import os
import shutil
import sqlite3
import zipfile
import zlib
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from kobo.errors import KoboError
from kobo.home import Folder
from kobo.ledger.copying import replace_contents
from kobo.ledger.store import Ledger, has_ledger, open_ledger
from kobo.ledger.verify import Verification, verify
from kobo.settings.rewriting import text_without_team

_KEPT = (
    "*.py",
    "blind_key.jsonl",
    "mappings/*",
    "personas/*",
    "golden/*",
    "adapters/*/*",
    "simulated/start.json",
)


def back_up(folder: Folder, target: Path) -> Verification:
    """Safe while the workspace is in use. A copy that does not verify is still written, and reported."""
    if target.exists():
        raise KoboError(f"{target} exists already. Name a new file.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=target.parent, prefix=".kobo-") as scratch:
            copy, draft = Path(scratch) / folder.ledger_file.name, Path(scratch) / "backup.zip"
            _copy_ledger(folder, copy)
            verified = verify(Ledger(copy))
            with draft.open("wb") as file:
                with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
                    archive.write(copy, copy.name)
                    if folder.settings_file.exists():
                        # So that a backup restores anywhere, and never touches the live ledger.
                        archive.writestr(folder.settings_file.name, text_without_team(folder.settings_file))
                    for path in (
                        path
                        for pattern in _KEPT
                        for path in sorted(folder.root.glob(pattern))
                        if path.is_file()
                    ):
                        archive.write(path, path.relative_to(folder.root))
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
    except (OSError, sqlite3.Error) as error:
        raise KoboError(f"Cannot write the backup {target}: {error}.") from None
    return verified


def _copy_ledger(folder: Folder, copy: Path) -> None:
    ledger = open_ledger(folder)
    if folder.team().database_url:
        with ledger.read() as reader, Ledger(copy).change() as target:
            replace_contents(reader.connection, target)
    else:
        with closing(sqlite3.connect(ledger.path)) as source, closing(sqlite3.connect(copy)) as copied:
            source.backup(copied)


def restore(source: Path, folder: Folder) -> Verification:
    """Only into a workspace that holds no ledger, so that nothing is overwritten."""
    if has_ledger(folder):
        raise KoboError(
            f"The workspace {folder.name!r} has a ledger. Restore under another name with -w NAME, "
            f"or move {folder.root} away."
        )
    try:
        folder.root.parent.mkdir(parents=True, exist_ok=True)
        with (
            TemporaryDirectory(dir=folder.root.parent, prefix=".kobo-") as scratch,
            zipfile.ZipFile(source) as archive,
        ):
            unpacked = Folder(Path(scratch) / "workspace")
            archive.extractall(unpacked.root)
            if not unpacked.ledger_file.is_file():
                raise KoboError(f"{source} is not a backup from `kobo backup`.")
            verified = verify(Ledger(unpacked.ledger_file))
            if not verified.is_intact:
                raise KoboError(f"{source} is damaged, and was not restored. {verified.problems[0]}")
            # What was derived from a lost ledger may be ahead of this one.
            for stale in (folder.snapshots, folder.index):
                shutil.rmtree(stale, ignore_errors=True)
            for leftover in folder.root.glob(f"{folder.ledger_file.name}-*"):
                leftover.unlink()
            # The ledger goes last and at once, so that a restore cut short can be run again.
            shutil.copytree(
                unpacked.root, folder.root, ignore=shutil.ignore_patterns("ledger.*"), dirs_exist_ok=True
            )
            unpacked.ledger_file.replace(folder.create().ledger_file)
    except (OSError, zipfile.BadZipFile, zlib.error) as error:
        raise KoboError(f"Cannot restore {source}: {error}.") from None
    return verified
