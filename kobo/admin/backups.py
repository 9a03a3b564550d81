"""Backups: the ledger and what a user wrote by hand, in one zip file. All else is rebuilt from those."""

import os
import shutil
import sqlite3
import zipfile
import zlib
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from kobo.admin.ledger_recovery import replace_ledger, require_replaceable
from kobo.base.clock import system_clock
from kobo.base.errors import KoboError
from kobo.base.folder import STARTER_SETTINGS, Folder
from kobo.ledger.copying import replace_contents
from kobo.ledger.store import Ledger, open_ledger
from kobo.ledger.verify import Verification, verify
from kobo.settings.database import schema_of
from kobo.settings.rewriting import without_team
from kobo.settings.workspace import team_settings


def backup_path(folder: Folder, target: Path | None) -> Path:
    """`target` if it names a file. Otherwise a dated name in that folder, or in the current one."""
    if target is None or target.is_dir():
        return (target or Path()) / f"kobo-{folder.name}-{system_clock():%Y%m%d-%H%M%S}.zip"
    return target


def back_up(folder: Folder, target: Path) -> Verification:
    """Write a backup to `target`, which is safe while the workspace is in use.

    It returns the verification of the copied ledger. A copy that fails it is still written.
    """
    if target.exists():
        raise KoboError(f"{target} exists already. Name a new file.")
    ledger = open_ledger(folder)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=target.parent, prefix=".kobo-") as scratch:
            copy, draft = Path(scratch) / folder.ledger_file.name, Path(scratch) / "backup.zip"
            _copy_ledger(folder, ledger, copy)
            verified = verify(Ledger(copy))
            with draft.open("wb") as file:
                with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
                    archive.write(copy, copy.name)
                    if folder.settings_file.exists():
                        # Without team settings, a restored backup cannot touch the live ledger.
                        archive.writestr(folder.settings_file.name, without_team(folder.settings_file))
                    for path in folder.irreplaceable_files():
                        archive.write(path, path.relative_to(folder.root))
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
    except (OSError, sqlite3.Error) as error:
        raise KoboError(f"Cannot write the backup {target}: {error}.") from None
    return verified


def _copy_ledger(folder: Folder, ledger: Ledger, copy: Path) -> None:
    if team_settings(folder).database_url:
        with ledger.read() as reader, Ledger(copy).change() as target:
            replace_contents(reader.connection, target)
    else:
        with closing(sqlite3.connect(ledger.path)) as source, closing(sqlite3.connect(copy)) as copied:
            source.backup(copied)


def restore(source: Path, folder: Folder, say: Callable[[str], None] = lambda _: None) -> Verification:
    """Verify a backup and make it the workspace. It never replaces a sound ledger, and deletes nothing.

    `say` is told what was set aside, and what the backup lacks.
    """
    require_replaceable(folder)
    try:
        folder.root.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder.root.parent, prefix=".kobo-") as scratch:
            unpacked = Folder(Path(scratch) / "workspace")
            verified = _unpack(source, unpacked)
            folder.root.mkdir(exist_ok=True)
            with FileLock(folder.warehouse_lock_file):
                # Checked again, since a refresh or another restore may have held the lock meanwhile.
                require_replaceable(folder)
                # Read before the files are restored, since the backup's settings may have a mistake in them.
                schema, aside = schema_of(folder, "ledger"), folder.new_aside()
                # The ledger goes last, so that a restore cut short can be run again.
                _restore_files(unpacked, folder, aside, say)
                replace_ledger(folder.create(), schema, unpacked.ledger_file, aside, say)
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise KoboError(f"Cannot restore {source}: {error}.") from None
    return verified


def _unpack(source: Path, unpacked: Folder) -> Verification:
    with zipfile.ZipFile(source) as archive:
        archive.extractall(unpacked.root)
    if not unpacked.ledger_file.is_file():
        raise KoboError(f"{source} is not a backup from `kobo backup`.")
    verified = verify(Ledger(unpacked.ledger_file))
    if not verified.is_intact:
        raise KoboError(f"{source} is damaged, and was not restored. {verified.problems[0]}")
    return verified


def _restore_files(unpacked: Folder, folder: Folder, aside: Path, say: Callable[[str], None]) -> None:
    """Copy in the backup's other files. A file that the workspace has stays, since it may be newer."""
    for saved in sorted(unpacked.root.rglob("*")):
        name = saved.relative_to(unpacked.root)
        if not saved.is_file() or name.parts[0].startswith("ledger."):
            continue
        own = folder.root / name
        if not own.exists() or own.read_bytes() in (b"", STARTER_SETTINGS.encode()):
            _copy(saved, own)
        elif _differs(own, saved, folder):
            _copy(saved, spare := aside / "from-backup" / name)
            say(f"Kept your {name}, which differs from the backup's. That one is in {spare}.")


def _differs(own: Path, saved: Path, folder: Folder) -> bool:
    if own == folder.settings_file:
        return without_team(own).strip().splitlines() != without_team(saved).strip().splitlines()
    return own.read_bytes() != saved.read_bytes()


def _copy(source: Path, target: Path) -> None:
    """Copy a file atomically, so that a second restore cannot take half a file for the user's own."""
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, draft := target.with_name(f".{target.name}.draft"))
    draft.replace(target)
