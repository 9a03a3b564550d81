"""Code shared by market series and prices: keeping one row for each day, and comparing rounded values."""

from collections.abc import Sequence
from datetime import date
from itertools import pairwise
from statistics import median
from typing import Any

from kobo.importers.rows.row_grouping import merge_into, reject_contradiction, rows_at
from kobo.importers.tables.table import Table
from kobo.recording.findings import Findings
from kobo.recording.incoming_records import Row
from kobo.records.refusals import Refusal

NOT_YET_PUBLISHED = "Values that cannot have been published yet, left out"
REDATED = "Times that belong to another day on the exchange, dated by it"
# Yahoo keeps its closes in single precision.
_NOISE = 1.2e-7
_CENTS = 2
# With fewer rows than this, wide spacing says little.
_ROWS_TO_TELL_SPACING = 12


def daily_rows(
    table: Table, columns: dict[str, list[Any]], values: Sequence[str], findings: Findings
) -> list[Row]:
    """Return one row for each symbol and date, in that order, leaving out rows with none of `values`."""
    by_day: dict[tuple[str, str], list[Row]] = {}
    for row in rows_at(range(len(table)), columns, findings):
        if row.values.keys().isdisjoint(values):
            findings.count("Days with no value, left out", row.number)
        elif absent := [
            field for field in ("date", "symbol") if field in columns and field not in row.values
        ]:
            findings.reject(row.number, absent[0], "is missing")
        else:
            by_day.setdefault((row.values.get("symbol", ""), row.values["date"]), []).append(row)
    rows = []
    for _, (first, *repeats) in sorted(by_day.items()):
        merged = dict(first.values)
        if disputed := [field for row in repeats for field in merge_into(merged, row.values)]:
            reject_contradiction([first, *repeats], disputed[0], "day", table, findings)
        else:
            rows.append(Row(first.number, merged))
    return rows


def rounding_error(value: float) -> float:
    """Return how far a value may be from the one that it was rounded from."""
    text = repr(value)
    places = 15 if "e" in text else max(_CENTS, len(text.partition(".")[2]))
    return 0.5 * 10.0**-places + _NOISE * abs(value)


def is_same(one: float, other: float) -> bool:
    """Return whether two values differ by no more than rounding."""
    return one == other or abs(one - other) <= max(rounding_error(one), rounding_error(other))


def days_between(earlier: str, later: str) -> int:
    return (date.fromisoformat(later) - date.fromisoformat(earlier)).days


def spacing_doubt(days: Sequence[str]) -> str | None:
    """Return why these dates do not look daily, or None if they do.

    A weekly or monthly bar is dated at its start and closes at its end, which would be look-ahead bias.
    """
    if len(days) < _ROWS_TO_TELL_SPACING:
        return None
    gap = median(days_between(*pair) for pair in pairwise(days))
    return f"its rows are {gap:.0f} days apart, and daily closes are needed" if gap >= 7 else None


def implausible_data_refusal(source: object, what: str, doubt: str, remedy: str = "") -> Refusal:
    """Return the refusal of data that looks implausible, which `--insist` overrides."""
    found = f"{source} does not look like {what}: {doubt}."
    return Refusal(" ".join(filter(None, (found, remedy, "If it is right as it is, pass --insist."))))
