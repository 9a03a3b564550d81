"""One import of several files or folders: finding the files, importing each, and saving the mapping."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from kobo.base.clock import system_clock
from kobo.base.errors import KoboError
from kobo.base.folder import Folder
from kobo.importers.files.sheets import SUFFIXES, files_under
from kobo.importers.importing import ImportResult
from kobo.importers.options import ImportOptions
from kobo.importers.preference_files import read_feedback
from kobo.importers.regrading import NO_PRICES, has_prices
from kobo.importers.saved_mappings import SavedMapping, load_mapping, save_mapping
from kobo.importers.suggested_commands import working_options
from kobo.importers.table_or_log import read_file
from kobo.importers.tools.registry import tool_of, without_companions
from kobo.ledger.store import Ledger, has_ledger, open_ledger
from kobo.ledger.writing import Receipt
from kobo.records.refusals import Refusal
from kobo.settings.workspace import written_settings

# A refused file leaves no empty workspace behind, unless it is so long that checking it first would be slow.
_MOST_ROWS_READ_TWICE = 50_000
_NAMES_LISTED = 10


@dataclass(frozen=True)
class ImportRun:
    """Imports files into one workspace, all with the same options. Each file is a write of its own."""

    folder: Folder
    request: SavedMapping
    # The agent for files of revisions or preferences that name none. With None, no file is read as one.
    feedback_agent: str | None = None

    def find_files(self, paths: Sequence[Path], say: Callable[[str], None]) -> list[Path]:
        """The files and tools' logs to import from these paths. `say` is told which files are left out."""
        files = [file for path in paths for file in self._files_at(path, say)]
        return list(without_companions(files)) if self.request.kind == "calls" else files

    def import_file(self, path: Path) -> ImportResult:
        """Import one file or log, or raise `Refusal` and store nothing."""
        options = self.request.options
        if self.feedback_agent and (feedback := read_feedback(path, options, self.feedback_agent)):
            return feedback.result(Receipt()) if options.dry_run else feedback.write(open_ledger(self.folder))
        return self._import_table_or_log(path, options)

    def options_that_work(self, path: Path, refusal: Refusal) -> ImportOptions | None:
        """Options under which a dry run accepts the refused file, or None if none were found."""
        # A pipe can be read only once.
        if not (path.is_file() or path.is_dir()):
            return None
        return working_options(
            refusal,
            self.request.options,
            lambda options: self._import_table_or_log(path, replace(options, dry_run=True)),
        )

    def save_mapping(self, name: str, result: ImportResult) -> Path:
        """Save how this file was read under `name`, and return the inbox folder that the mapping serves."""
        columns = () if result.tool else result.header
        if not columns and not result.tool:
            raise KoboError("No mapping was saved: revisions and preferences have no columns to map.")
        # A later file may be too short to show the date order, decimal mark or scale that this one did.
        options = replace(self.request.options, **result.shown_options)
        mapping = replace(self.request, options=options, columns=columns, tool=result.tool)
        return save_mapping(self.folder, name, mapping)

    def _files_at(self, path: Path, say: Callable[[str], None]) -> list[Path]:
        """A folder gives the files under it, unless the whole folder is one tool's log."""
        if not path.is_dir() or self._is_log(path):
            return [path]
        found = files_under(path, is_one=self._is_log)
        files = [file for file in found if file.suffix.lower() in SUFFIXES or self._is_log(file)]
        if not files:
            raise KoboError(f"{path} holds no tool's log, and no file ending in {', '.join(SUFFIXES)}.")
        if others := [file.name for file in sorted(set(found) - set(files))]:
            names = ", ".join(others[:_NAMES_LISTED]) + ", ..." * (len(others) > _NAMES_LISTED)
            say(f"{path}: left out for their endings: {names}")
        return files

    def _is_log(self, path: Path) -> bool:
        return self.request.kind == "calls" and tool_of(path) is not None

    def _import_table_or_log(self, path: Path, options: ImportOptions) -> ImportResult:
        parsed = read_file(path, replace(self.request, options=options), written_settings(self.folder))
        if not has_ledger(self.folder):
            if options.dry_run:
                with TemporaryDirectory() as scratch:
                    return parsed.write(Ledger(Path(scratch) / self.folder.ledger_file.name))
            if len(parsed.table) <= _MOST_ROWS_READ_TWICE:
                parsed.check(system_clock())
        return parsed.write(open_ledger(self.folder))


def starting_mapping(folder: Folder, kind: str, name: str | None) -> SavedMapping:
    """The saved mapping of this name, which must be for this kind of file. With no name, an empty one."""
    saved = load_mapping(folder, name) if name else SavedMapping(kind, ImportOptions())
    if saved.kind != kind:
        raise KoboError(f"The mapping {name!r} is for `kobo import {saved.kind}`.")
    return saved


def require_prices(folder: Folder) -> None:
    """Refuse an import that is to end in a regrade, before it stores anything, if there are no prices."""
    if has_ledger(folder):
        with open_ledger(folder).read() as reader:
            if has_prices(reader):
                return
    raise KoboError(NO_PRICES)
