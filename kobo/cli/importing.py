"""Carrying out `kobo import`: from its flags to each file's reader."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from kobo.cli.import_output import next_step, print_results, say_notices
from kobo.cli.options import workspace_name
from kobo.cli.output import say
from kobo.clock import system_clock
from kobo.errors import KoboError
from kobo.home import Folder, find_folder
from kobo.ingest.columns import as_flags
from kobo.ingest.feedback import read_feedback, store_feedback
from kobo.ingest.findings import Refusal
from kobo.ingest.importing import ImportResult, parse_file
from kobo.ingest.mappings import SavedMapping, check_name, load_mapping, save_mapping
from kobo.ingest.options import ImportOptions, parse_duration
from kobo.ingest.peer_import import import_peer_log
from kobo.ingest.sheets import SUFFIXES, files_under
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
    tool, horizons = tool or saved.tool, tuple(horizons or saved.horizons)
    files = [file for path in paths for file in _files_at(path)]
    results, refusals = [], []
    for file in files:
        try:
            if tool:
                ledger = open_ledger(folder)
                result = import_peer_log(ledger, tool, file, horizons, options, folder.settings())
            else:
                feedback = _import_feedback(agent, folder, file, options) if agent else None
                result = feedback or _import_one(folder, kind, file, options)
        except Refusal as refusal:
            refusals.append(str(refusal))
        else:
            results.append(result)
            say_notices(result, options.dry_run)
    if results:
        print_results(results, options.dry_run, output_format)
        say(next_step(folder, results, options.dry_run))
    if refusals:
        heading = [f"{len(refusals)} of {len(files)} files were refused."] if len(files) > 1 else []
        raise KoboError("\n".join(heading + refusals))
    if save_as and not options.dry_run:
        columns = tuple(reading.column for reading in results[0].columns)
        if not columns and not tool:
            raise KoboError("No mapping was saved: revisions and preferences have no columns to map.")
        # A later file may be too short to show what this one did.
        shown = as_flags(
            {each.field: each.read_as for each in results[0].columns if each.field and each.read_as}
        )
        options = replace(options, **{name: value for name, value in shown.items() if value})
        followed = save_mapping(folder, save_as, SavedMapping(kind, options, columns, tool, horizons))
        say(f"Saved the mapping. While `kobo up` runs, a log in {followed} is read as it grows.")


def _import_options(
    saved: ImportOptions, maps: Sequence[str], resolves_after: str | None = None, **flags: Any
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
    kept = {
        column: field for column, field in saved.mapping.items() if not field or field not in mapping.values()
    }
    flags["resolves_after"] = None if resolves_after is None else parse_duration(resolves_after)
    given = {name: value for name, value in flags.items() if value is not None and value is not False}
    return replace(saved, mapping=kept | mapping, **given)


def _files_at(path: Path) -> list[Path]:

    if not path.is_dir():
        return [path]
    found = files_under(path)
    files = [file for file in found if file.suffix.lower() in SUFFIXES]
    if not files:
        raise KoboError(f"{path} holds no file ending in {', '.join(SUFFIXES)}.")
    if others := [file.name for file in found if file.suffix.lower() not in SUFFIXES]:
        say(f"{path}: left out for their endings: {', '.join(others[:10])}{', ...' * (len(others) > 10)}")
    return files


def _import_one(folder: Folder, kind: str, path: Path, options: ImportOptions) -> ImportResult:

    parsed = parse_file(kind, path, options, folder.settings())
    if not has_ledger(folder):
        if options.dry_run:
            with TemporaryDirectory() as scratch:
                return parsed.write(Ledger(Path(scratch) / folder.ledger_file.name))
        if len(parsed.table) <= _MOST_ROWS_READ_TWICE:
            parsed.check(system_clock())
    return parsed.write(open_ledger(folder))


def _import_feedback(agent: str, folder: Folder, path: Path, options: ImportOptions) -> ImportResult | None:

    if (found := read_feedback(path, options, agent)) is None:
        return None
    receipt = Receipt() if options.dry_run else store_feedback(open_ledger(folder), found)
    notice = (
        f"It has no verdicts or dates, so its {len(found):,} reviews take them from the texts and "
        "this import."
    )
    return ImportResult(
        path, "reviews", "revisions or preferences", len(found), receipt, [], [notice], 0, None
    )
