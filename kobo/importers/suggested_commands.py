"""Finding a command that would import a refused file. Each command is tried before it is suggested."""

import shlex
from collections.abc import Callable, Iterator
from dataclasses import fields, replace
from datetime import timedelta
from pathlib import Path

from kobo.importers.importing import ImportResult
from kobo.importers.options import ImportOptions
from kobo.importers.saved_mappings import SavedMapping
from kobo.records.refusals import Fix, Refusal

_MOST_TRIES = 12
_PAIRS = {"mapping": "--map", "values": "--set"}


def working_options(
    refusal: Refusal, options: ImportOptions, dry_run: Callable[[ImportOptions], ImportResult]
) -> ImportOptions | None:
    """Return options under which the file imports, or None if none are found.

    This is a depth-first search through the fixes that each refusal proposes, with a dry run for each.
    """
    waiting, tried = [with_fix(options, fix) for fix in refusal.fixes], [options]
    while waiting and len(tried) <= _MOST_TRIES:
        if (candidate := waiting.pop(0)) in tried:
            continue
        tried.append(candidate)
        # Skipping bad rows is proposed only where good rows remain, so it needs no dry run.
        if candidate.skip_bad_rows and not options.skip_bad_rows:
            return candidate
        try:
            result = dry_run(candidate)
        except Refusal as next_refusal:
            waiting[:0] = [with_fix(candidate, fix) for fix in next_refusal.fixes]
            continue
        if not result.better_reading:
            return candidate
        try:
            dry_run(better := with_fix(candidate, result.better_reading))
        except Refusal:
            return candidate
        return better
    return None


def with_fix(options: ImportOptions, fix: Fix) -> ImportOptions:
    """Return the options with a fix applied. A field that the fix maps is unmapped from any other column."""
    mapped = fix.get("mapping", {})
    kept = {
        column: field
        for column, field in options.mapping.items()
        if not field or field not in mapped.values()
    }
    return replace(
        options, **fix | {"mapping": kept | mapped, "values": {**options.values, **fix.get("values", {})}}
    )


def command_for(path: Path, request: SavedMapping, *more: str) -> str:
    """Return the `kobo import` command line that makes this request."""
    words = ["kobo", "import", request.kind, str(path), *(["--from", request.tool] if request.tool else [])]
    words += [word for horizon in request.horizons for word in ("--horizon-days", str(horizon))]
    options = replace(request.options, horizon_days=None) if request.horizons else request.options
    return shlex.join([*words, *flags_of(options), *more])


def flags_of(options: ImportOptions) -> Iterator[str]:
    for option in fields(options):
        name, value = option.name, getattr(options, option.name)
        flag = f"--{name.replace('_', '-')}"
        if name in _PAIRS:
            yield from (word for key, each in value.items() for word in (_PAIRS[name], f"{key}={each}"))
        elif name == "tags":
            yield from (word for tag in value for word in ("--tag", tag))
        elif isinstance(value, timedelta):
            yield from (flag, f"{value / timedelta(days=1):.10f}".rstrip("0").rstrip(".") + "d")
        elif value is True and name != "is_growing":
            yield flag
        elif value is not None and not isinstance(value, bool):
            yield from (flag, f"{value:g}" if isinstance(value, float) else str(value))
