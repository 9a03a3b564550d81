"""What only a whole column can tell: its decimal mark, its date order and its scale."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress

from kobo.importers.cells.dates import date_order
from kobo.importers.tables.table import Table
from kobo.recording.findings import Problem
from kobo.records.refusals import BadValue, Fix, Refusal
from kobo.records.written_numbers import decimal_mark, read_number

# Values up to here could as well be marks out of five or ten.
_HIGHEST_MARK = 10
Clues = dict[str, list[str]]


def decimal_marks(table: Table, distinct: Mapping[str, Collection[str]]) -> dict[str, str]:
    """Each number column's mark. One that does not show it follows the others in the file."""
    clues = {field: _clues(texts, decimal_mark) for field, texts in distinct.items()}
    marks = {}
    for field, own in clues.items():
        shown = _sides([own]) or _sides(clues.values())
        if len(shown) == 1 or _sides([own]):
            marks[field] = max(sorted(shown, reverse=True), key=lambda mark: len(own.get(mark, ())))
            continue
        # A point is a decimal point, except where semicolons suggest that commas were taken.
        doubtful = [text for text in own.get("either", ()) if "," in text or table.separator == ";"]
        if doubtful:
            reason = "could have a decimal mark or a thousands mark. Pass --decimal point or --decimal comma"
            mark = "comma" if table.separator == ";" else "point"
            raise _doubt(table, field, doubtful[0], reason, {"decimal": mark})
        marks[field] = "point"
    return marks


def date_orders(table: Table, distinct: Mapping[str, Collection[str]]) -> dict[str, str]:
    """The order of each column of dates like 03/04/2024. One that does not show it follows the others."""
    clues = {field: _clues(texts, date_order) for field, texts in distinct.items()}
    orders = {}
    for field, own in clues.items():
        if len(_sides([own])) > 1:
            other = table.line_of(table.cells(field).index(own["dmy"][0]))
            reason = f"has the month first, but {other} has the day first. Write them all one way"
            raise _doubt(table, field, own["mdy"][0], reason)
        shown = _sides([own]) or _sides(clues.values())
        if len(shown) == 1 and own:
            orders[field] = shown.pop()
        elif own:
            remedy = "Pass --date-order dmy or --date-order mdy"
            raise _doubt(
                table,
                field,
                own["either"][0],
                f"could have the day or the month first. {remedy}",
                {"date_order": "dmy"},
                {"date_order": "mdy"},
            )
    return orders


def scale_of(table: Table, field: str, decimal: str) -> str:
    """Whether a bare number is a fraction or a percentage. A stray 1.5 among fractions is a bad row."""
    low = high = 0
    has_fractions = has_percentages = False
    example = ""
    for text, rows in Counter(table.cells(field)).items():
        with suppress(BadValue):
            value, has_percent_sign = read_number(text.strip(), decimal)
            if has_percent_sign:
                continue
            if 0 < value <= 1:
                low += rows
                has_fractions |= value < 1
            elif 1 < value <= 100:
                high += rows
                has_percentages |= value > _HIGHEST_MARK
                example = example or text
    if high <= low or (high == 1 and not has_percentages):
        return "fraction"
    if has_percentages and not has_fractions:
        return "percent"
    doubt = "values under 1" if has_fractions else f"none over {_HIGHEST_MARK}"
    reason = f"is outside 0 to 1, in a column with {doubt}. If all are percentages, pass --scale percent"
    # Marks out of ten are no percentages.
    is_percent = has_percentages
    raise _doubt(
        table,
        field,
        example,
        reason,
        {"scale": "percent"} if is_percent else {"mapping": {table.name_of(field): ""}},
    )


def _clues(texts: Iterable[str], clue_of: Callable[[str], str | None]) -> Clues:
    clues: Clues = {}
    for text in texts:
        if clue := clue_of(text):
            clues.setdefault(clue, []).append(text)
    return clues


def _sides(clues: Iterable[Clues]) -> set[str]:
    return {side for each in clues for side in each} - {"either"}


def _doubt(table: Table, field: str, text: str, reason: str, *fixes: Fix) -> Refusal:
    return table.refusal(Problem(table.cells(field).index(text), field, reason), fixes=fixes)
