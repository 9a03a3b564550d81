"""The table and the messages in which `kobo import` says what it did."""

import shlex
from dataclasses import asdict

from kobo.base.folder import DEFAULT, Folder
from kobo.base.plurals_and_lists import counted
from kobo.cli.output import print_frame, say
from kobo.importers.importing import ImportOptions, ImportResult
from kobo.importers.suggested_commands import flags_of, with_fix
from kobo.records.call_summary import account_of
from kobo.records.ledger_schema import WAREHOUSE_TYPES

_COUNTS = ("added", "corrected", "unchanged", "outdated")


def say_notices(result: ImportResult, is_dry_run: bool) -> None:
    notices = list(result.notices)
    if result.skipped_rows:
        kept = f" They are in {result.rejects_file}, with the reasons." if result.rejects_file else ""
        notices.append(f"Bad rows skipped: {result.skipped_rows:,} of {result.rows:,}.{kept}")
    if result.better_reading:
        flags = shlex.join(flags_of(with_fix(ImportOptions(), result.better_reading)))
        notices.append(f"A column tells those rows apart. To keep them apart, undo this and add {flags}.")
    if outdated := result.receipt.outdated.total():
        notices.append(f"Records corrected since, and left so: {outdated:,}. --restore brings them back.")
    if is_dry_run:
        counts = ", ".join(f"{getattr(result.receipt, name).total():,} {name}" for name in _COUNTS)
        rows = counted(result.wide_rows or result.rows, "row")
        notices.insert(0, f"Read as {result.layout}: {rows}. Records would be {counts}.")
    for notice in notices:
        say(f"{result.path}: {notice}")


def row_summary(result: ImportResult) -> str:
    """One sentence that says what became of every row of the file."""
    if result.kind == "calls":
        ends = account_of({**result.ends, "skipped": result.skipped_rows})
    else:
        left = {"with no outcome yet": result.ends.get("open", 0), "skipped as bad": result.skipped_rows}
        ends = ", ".join(
            [f"{result.rows - sum(left.values()):,} taken", *(f"{n:,} {end}" for end, n in left.items() if n)]
        )
    size = counted(result.rows, "row")
    if result.wide_rows:
        size = f"{counted(result.wide_rows, 'row')}, which hold {counted(result.rows, 'call')}"
    return f"{result.path}: {size}: {ends}."


def print_results(results: list[ImportResult], is_dry_run: bool, output_format: str) -> None:
    import pandas as pd

    rows = []
    for result in results:
        file = {"file": str(result.path)}
        if is_dry_run:
            rows += [file | asdict(column) for column in result.columns]
            continue
        for kind in WAREHOUSE_TYPES:
            counts = {name: getattr(result.receipt, name)[kind] for name in _COUNTS}
            if any(counts.values()):
                rows.append(file | {"record": kind} | counts | {"entry": result.receipt.entry_id})
    frame = pd.DataFrame(
        rows, columns=None if is_dry_run else ["file", "record", *_COUNTS, "entry"], dtype=object
    )
    if not is_dry_run:
        frame = frame.astype(dict.fromkeys(_COUNTS, int))
    print_frame(frame, output_format)


def next_step(folder: Folder, results: list[ImportResult], is_dry_run: bool) -> str:
    entries = [
        result.receipt.entry_id
        for result in results
        if result.receipt.entry_id and result.receipt.has_changes
    ]
    if is_dry_run:
        return "This was a dry run: nothing was stored."
    return after_storing(folder, entries) if entries else f"Nothing changed in the workspace {folder.name!r}."


def after_storing(folder: Folder, entries: list[int]) -> str:
    flag = "" if folder.name == DEFAULT else f" -w {folder.name}"
    entry, what = (entries[0], "it") if len(entries) == 1 else ("ENTRY", "a file")
    return (
        f"Stored in the workspace {folder.name!r}; `kobo undo {entry}{flag}` takes {what} back. "
        f"Next: `kobo report{flag}`."
    )
