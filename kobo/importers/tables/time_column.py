"""Deciding which of a table's columns holds the time of each call."""

from kobo.importers.options import ImportOptions
from kobo.importers.tables.column_contents import are_times, is_named, numbers_in
from kobo.importers.tables.header import folded
from kobo.importers.tables.schemas import ANY_TIME, RECORD_SCHEMAS
from kobo.importers.tables.table import Table
from kobo.recording.findings import Findings
from kobo.records.refusals import Refusal

_CALL_WORDS = "forecast forecasted prediction predicted call called answer answered submitted submission made"
_TIME_WORDS = "time timestamp date datetime at on ts when day"
_OTHER_EVENTS = "close closes closed end ends expiry expires due target resolve resolved resolution birth"
_TIME_NAMES = (
    *RECORD_SCHEMAS["calls"].names_of("made_at"),
    "created",
    "updated",
    "started",
    "logged",
    "submitted",
)


def settle_time(table: Table, options: ImportOptions, findings: Findings) -> None:
    """Ask the user which column is the call's time, where an unused column is a likely one.

    A vaguely named column, such as created_at, may be the question's time and not the call's.
    """
    is_dated = "made_at" in table.places
    is_vague = is_dated and folded(table.name_of("made_at")) in map(folded, ANY_TIME.split())
    was_said = "made_at" in table.given or "made_at" in options.mapping.values()
    if was_said or (is_dated and not is_vague):
        return
    for name, cells in _other_times(table, options):
        fix = {"mapping": {name: "made_at"}}
        if not is_dated:
            raise Refusal(
                f"{table.path} has times in {name!r}. If they are the calls' times, "
                f"pass --map {name}=made_at. If not, --map {name}= imports the file as an undated batch.",
                fix,
            )
        taken = table.name_of("made_at")
        if cells == table.cells("made_at"):
            continue
        if is_named(name, _CALL_WORDS) or (
            _varies(table, cells) and not _varies(table, table.cells("made_at"))
        ):
            raise Refusal(
                f"{table.path} has two columns that could be the call's time, {name!r} and {taken!r}. "
                "Say which with --map COLUMN=made_at.",
                fix,
                {"mapping": {taken: "made_at"}},
            )
        findings.notices.append(
            f"The call's time is {taken!r}. If it is {name!r}, pass --map {name}=made_at."
        )
        table.explained.add(name)


def _other_times(table: Table, options: ImportOptions) -> list[tuple[str, list[str]]]:
    """Return the unused columns of times, with the likeliest to be the call's time first.

    A column that is named for the call ranks highest, and then one that varies within a question.
    """
    found = [
        (name, cells)
        for name, cells in table.free_columns(options.mapping).items()
        if is_named(name, _TIME_WORDS) or folded(name) in map(folded, _TIME_NAMES)
        if not is_named(name, _OTHER_EVENTS) and are_times(cells) and not _are_amounts(cells)
    ]
    return sorted(found, key=lambda each: (not is_named(each[0], _CALL_WORDS), not _varies(table, each[1])))


def _are_amounts(cells: list[str]) -> bool:
    """Return whether these numbers are too small for Unix times. 45000 ms would parse as an Excel date."""
    return max(numbers_in(cells) or [10**9]) < 10**9


def _varies(table: Table, cells: list[str]) -> bool:
    """Return whether these cells ever differ between two rows of the same question."""
    if "question" not in table.places:
        return False
    questions = table.cells("question")
    return len(set(zip(questions, cells, strict=True))) > len(set(questions))
