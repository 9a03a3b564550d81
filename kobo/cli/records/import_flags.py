"""What the `kobo import` commands share: turning their flags into an import, and reporting on it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from kobo.base.errors import KoboError
from kobo.cli.options import workspace_name, writable_folder
from kobo.cli.output import say
from kobo.cli.records.import_output import next_step, print_results, row_summary, say_notices
from kobo.importers.many_files import ImportRun, starting_mapping
from kobo.importers.options import UNNAMED_AGENT, ImportOptions, parse_duration
from kobo.importers.saved_mappings import SavedMapping, check_name
from kobo.importers.suggested_commands import command_for, with_fix
from kobo.records.refusals import Refusal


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
    folder = writable_folder()
    saved = starting_mapping(folder, kind, saved_name)
    if save_as is not None:
        check_name(save_as)
    options = _import_options(saved.options, **flags)
    request = SavedMapping(kind, options, (), tool or saved.tool, tuple(horizons or saved.horizons))
    run = ImportRun(folder, request, agent)
    files = run.find_files(paths, say)
    results, refusals = [], []
    for file in files:
        try:
            result = run.import_file(file)
        except Refusal as refusal:
            refusals.append(f"{refusal}{_suggested_command(run, file, refusal, save_as)}")
        else:
            results.append(result)
            say_notices(result, options.dry_run)
    if results:
        print_results(results, options.dry_run, output_format)
        for result in results:
            say(row_summary(result))
        say(next_step(folder, results, options.dry_run))
    if refusals:
        heading = [f"{len(refusals)} of {len(files)} files were refused."] if len(files) > 1 else []
        raise KoboError("\n".join(heading + refusals))
    if save_as and not options.dry_run:
        followed = run.save_mapping(save_as, results[0])
        say(f"Saved the mapping. While `kobo up` runs, a log in {followed} is read as it grows.")


def _import_options(
    saved: ImportOptions,
    maps: Sequence[str],
    sets: Sequence[str] = (),
    tags: Sequence[str] = (),
    resolves_after: str | None = None,
    **flags: Any,
) -> ImportOptions:
    """The saved options, with the command's flags laid over them."""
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


def _suggested_command(run: ImportRun, path: Path, refusal: Refusal, save_as: str | None) -> str:
    """The lines that end a refusal with a command that does read the file, or "" if there is none."""
    if (options := run.options_that_work(path, refusal)) is None:
        return ""
    request, agent = run.request, run.feedback_agent
    more = [
        *(["--save-mapping", save_as] if save_as else []),
        *(["--agent", agent] if agent and agent != UNNAMED_AGENT else []),
        *(["-w", run.folder.name] if workspace_name() else []),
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
