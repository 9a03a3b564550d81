"""Uploaded files that wait to be confirmed: keeping them, showing how they read, and importing them."""

import re
import secrets
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

from kobo.base.errors import KoboError
from kobo.base.folder import Folder
from kobo.importers.files.sheets import open_sheets
from kobo.importers.importing import ColumnReading, ImportResult
from kobo.importers.many_files import ImportRun
from kobo.importers.options import UNNAMED_AGENT, ImportOptions
from kobo.importers.saved_mappings import SavedMapping
from kobo.importers.tables.header import MissingColumns, heads_of
from kobo.records.refusals import Refusal

MOST_FILES = 200
_KEPT_SECONDS = 24 * 3600
_LONGEST_NAME_BYTES = 240
_ID = re.compile(r"[0-9a-f]{32}")


class UploadGone(KoboError):
    def __init__(self) -> None:
        super().__init__("This upload has been imported or cancelled already, or is over a day old.")


@dataclass(frozen=True)
class Preview:
    """A dry run of every file. If one is refused, `results` is empty."""

    options: ImportOptions
    results: list[ImportResult] = field(default_factory=list)
    # Why the files could not be read as was asked. With results, `options` are others that do read them.
    refusal: str = ""
    columns: list[ColumnReading] = field(default_factory=list)


@dataclass(frozen=True)
class Upload:
    folder: Folder
    id: str

    @classmethod
    def of_files(cls, folder: Folder, files: Sequence[tuple[str, BinaryIO]]) -> "Upload":
        """Keep the files under their own names, which may say whose calls or which symbol they hold."""
        if not 0 < len(files) <= MOST_FILES:
            raise KoboError(f"Choose a file, or up to {MOST_FILES} of them.")
        # Either kind of slash ends a folder's name here, so no name can lead out of the upload's folder.
        names = [PureWindowsPath(name.replace("\0", "")).name for name, _ in files]
        for name in names:
            if (
                name in ("", "..")
                or len(name.encode(errors="replace")) > _LONGEST_NAME_BYTES
                or names.count(name) > 1
            ):
                raise KoboError(f"Give {name[:60]!r} another name: it is empty, too long or used twice.")
        upload = cls(folder, secrets.token_hex(16))
        for old in upload.path.parent.glob("*"):
            with suppress(OSError):
                if old.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    shutil.rmtree(old)
        try:
            upload.path.mkdir(parents=True)
            for name, (_, content) in zip(names, files, strict=True):
                with (upload.path / name).open("wb") as copy:
                    shutil.copyfileobj(content, copy)
        except OSError as error:
            upload.discard()
            raise KoboError(f"The upload could not be kept: {error.strerror}.") from None
        return upload

    @property
    def path(self) -> Path:
        if not _ID.fullmatch(self.id):
            raise UploadGone
        return self.folder.cache / "uploads" / self.id

    def discard(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)

    def without_folder(self, message: str) -> str:
        """A message about these files, which names them as the user knows them."""
        return message.replace(f"{self.path}/", "")

    def preview(self, kind: str, options: ImportOptions) -> Preview:
        """How the files read under these options or, if they are refused, under others that work."""
        run = self._run(kind, replace(options, dry_run=True))
        results = []
        for file in self._files(run):
            try:
                results.append(run.import_file(file))
            except Refusal as refusal:
                return self._instead(run, file, refusal)
        return Preview(options, results, "", results[0].columns)

    def import_all(self, kind: str, options: ImportOptions) -> None:
        run = self._run(kind, options)
        for file in self._files(run):
            run.import_file(file)
        self.discard()

    def _instead(self, run: ImportRun, file: Path, refusal: Refusal) -> Preview:
        kind, asked = run.request.kind, replace(run.request.options, dry_run=False)
        if working := run.options_that_work(file, refusal):
            with suppress(Refusal):
                results = list(map(self._run(kind, working).import_file, self._files(run)))
                return Preview(replace(working, dry_run=False), results, str(refusal), results[0].columns)
        return Preview(asked, [], str(refusal), list(map(ColumnReading, _column_names(file, asked, refusal))))

    def _run(self, kind: str, options: ImportOptions) -> ImportRun:
        return ImportRun(
            self.folder, SavedMapping(kind, options), UNNAMED_AGENT if kind == "reviews" else None
        )

    def _files(self, run: ImportRun) -> list[Path]:
        if not (kept := sorted(self.path.glob("*"))):
            raise UploadGone
        return run.find_files(kept, lambda left_out: None)


def _column_names(file: Path, options: ImportOptions, refusal: Refusal) -> list[str]:
    """The columns of a refused file, so that the user can say what each holds."""
    if isinstance(refusal, MissingColumns):
        return [name for name in refusal.header.names if name]
    with suppress(Refusal):
        for _, rows in heads_of(open_sheets(file, options)):
            return [name for name in max(rows, key=lambda row: sum(map(bool, row)), default=[]) if name]
    return []
