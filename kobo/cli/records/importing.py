"""Carrying out `kobo import`: from its flags to each file's reader."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from kobo.base.clock import system_clock
from kobo.base.errors import KoboError
from kobo.base.folder import Folder, find_folder
from kobo.cli.options import UNNAMED_AGENT, workspace_name
from kobo.cli.output import say
from kobo.cli.records.import_output import account, next_step, print_results, say_notices
from kobo.importers.cells.columns import as_flags
from kobo.importers.files.sheets import SUFFIXES, files_under
from kobo.importers.findings import Refusal
from kobo.importers.importing import ImportResult
from kobo.importers.options import ImportOptions, parse_duration
from kobo.importers.preference_files import read_feedback
from kobo.importers.reading import read_file
from kobo.importers.saved_mappings import SavedMapping, check_name, load_mapping, save_mapping
from kobo.importers.suggested_commands import command_for, with_fix, working_options
from kobo.importers.tools.registry import tool_of, without_companions
from kobo.ledger.store import Ledger, has_ledger, open_ledger
from kobo.ledger.writing import Receipt

# A refused file leaves no empty workspace behind, unless it is so long that checking it first would be slow.
_MOST_ROWS_READ_TWICE = 50_000


def import_files(
    kind: str,
    paths: Sequence[Path],
    output_format: str,
    save_as: str | None,
    saved_name: str | None,
    tool: str | None = None,
    horizons: Sequence[int] = (),
    agent: str | None = None,
    **flags: Any,
) -> None:
    folder = find_folder(workspace_name(), is_for_writing=True)
    saved = load_mapping(folder, saved_name) if saved_name else SavedMapping(kind, ImportOptions())
    if saved.kind != kind:
        raise KoboError(f"The mapping {saved_name!r} is for `kobo import {saved.kind}`.")
    if save_as is not None:
        check_name(save_as)
    options = _import_options(saved.options, **flags)
    request = SavedMapping(kind, options, (), tool or saved.tool, tuple(horizons or saved.horizons))
    files = [file for path in paths for file in _files_at(path, kind)]
    files = list(without_companions(files)) if kind == "calls" else files
    results, refusals = [], []
    for file in files:
        try:
            feedback = _import_feedback(agent, folder, file, options) if agent else None
            result = feedback or _import_one(folder, file, request)
        except Refusal as refusal:
            refusals.append(f"{refusal}{_advice(refusal, folder, file, request, save_as, agent)}")
        else:
            results.append(result)
            say_notices(result, options.dry_run)
    if results:
        print_results(results, options.dry_run, output_format)
        for result in results:
            say(account(result))
        say(next_step(folder, results, options.dry_run))
    if refusals:
        heading = [f"{len(refusals)} of {len(files)} files were refused."] if len(files) > 1 else []
        raise KoboError("\n".join(heading + refusals))
    if save_as and not options.dry_run:
        tool = results[0].tool
        columns = () if tool else results[0].header
        if not columns and not tool:
            raise KoboError("No mapping was saved: revisions and preferences have no columns to map.")
        # A later file may be too short to show what this one did.
        shown = as_flags(
            {each.field: each.read_as for each in results[0].columns if each.field and each.read_as}
        )
        options = replace(options, **{name: value for name, value in shown.items() if value})
        followed = save_mapping(folder, save_as, SavedMapping(kind, options, columns, tool, request.horizons))
        say(f"Saved the mapping. While `kobo up` runs, a log in {followed} is read as it grows.")


def _import_options(
    saved: ImportOptions,
    maps: Sequence[str],
    sets: Sequence[str] = (),
    tags: Sequence[str] = (),
    resolves_after: str | None = None,
    **flags: Any,
) -> ImportOptions:
    mapping: dict[str, str] = {}
    for pair in maps:
        for each in pair.split(",") if pair.count("=") > 1 else [pair]:
            column, equals, field = (part.strip() for part in each.rpartition("="))
            if not equals or not column:
                raise KoboError(f"--map takes COLUMN=FIELD, such as --map bot=agent, not {each!r}.")
            if field and field.lower() in mapping.values():
                raise KoboError(f"--map gives two columns for {field}.")
            mapping[column] = field.lower()
    values = {}
    for pair in sets:
        field, _, value = (part.strip() for part in pair.partition("="))
        if not field or not value:
            raise KoboError(f"--set takes FIELD=VALUE, such as --set agent=planner, not {pair!r}.")
        values[field.lower()] = value
    flags["resolves_after"] = None if resolves_after is None else parse_duration(resolves_after)
    given = {name: value for name, value in flags.items() if value is not None and value is not False}
    tags = tuple(dict.fromkeys([*saved.tags, *tags]))
    return with_fix(saved, given | {"mapping": mapping, "values": values, "tags": tags})


def _files_at(path: Path, kind: str) -> list[Path]:
    """A folder that is one tool's log stands for itself."""

    def is_log(each: Path) -> bool:
        return kind == "calls" and tool_of(each) is not None

    if not path.is_dir() or is_log(path):
        return [path]
    found = files_under(path, is_one=is_log)
    files = [file for file in found if file.suffix.lower() in SUFFIXES or is_log(file)]
    if not files:
        raise KoboError(f"{path} holds no tool's log, and no file ending in {', '.join(SUFFIXES)}.")
    if others := [file.name for file in sorted(set(found) - set(files))]:
        say(f"{path}: left out for their endings: {', '.join(others[:10])}{', ...' * (len(others) > 10)}")
    return files


def _import_one(folder: Folder, path: Path, request: SavedMapping) -> ImportResult:
    from kobo.settings.workspace import written_settings

    parsed = read_file(path, request, written_settings(folder))
    if not has_ledger(folder):
        if request.options.dry_run:
            with TemporaryDirectory() as scratch:
                return parsed.write(Ledger(Path(scratch) / folder.ledger_file.name))
        if len(parsed.table) <= _MOST_ROWS_READ_TWICE:
            parsed.check(system_clock())
    return parsed.write(open_ledger(folder))


def _advice(
    refusal: Refusal,
    folder: Folder,
    path: Path,
    request: SavedMapping,
    save_as: str | None,
    agent: str | None,
) -> str:
    def dry_run(options: ImportOptions) -> ImportResult:
        return _import_one(folder, path, replace(request, options=replace(options, dry_run=True)))

    # A pipe can be read only once.
    options = working_options(refusal, request.options, dry_run) if path.is_file() or path.is_dir() else None
    if options is None:
        return ""
    more = [
        *(["--save-mapping", save_as] if save_as else []),
        *(["--agent", agent] if agent and agent != UNNAMED_AGENT else []),
        *(["-w", folder.name] if workspace_name() else []),
    ]
    is_skipping = options.skip_bad_rows and not request.options.skip_bad_rows
    opening = (
        "Mend the file, or take its other rows with"
        if is_skipping
        else "If these flags are right, this reads it"
    )
    dropped = [name for name, field in options.mapping.items() if not field]
    if dropped := [name for name in dropped if name not in request.options.mapping]:
        opening = f"{opening}, leaving out all of {', '.join(map(repr, dropped))}"
    if options.sheet and not request.options.sheet:
        opening = f"Several of its sheets fit, and each is an import of its own. {opening}"
    return f"\n{opening}:\n  {command_for(path, replace(request, options=options), *more)}"


def _import_feedback(agent: str, folder: Folder, path: Path, options: ImportOptions) -> ImportResult | None:
    if (found := read_feedback(path, options, agent)) is None:
        return None
    return found.result(Receipt()) if options.dry_run else found.write(open_ledger(folder))
