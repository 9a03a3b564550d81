"""Parsing a table's columns. Each distinct value is parsed once, however many rows repeat it."""

import re
import unicodedata
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, time, tzinfo
from functools import cache, partial
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from kobo.importers.cells import conventions
from kobo.importers.cells.dates import read_moment
from kobo.importers.cells.levels import level_named
from kobo.importers.cells.readers import (
    NO_OUTCOME_YET,
    SHARE_TYPES,
    TEXT_READERS,
    TIME_TYPES,
    blanks_for,
    read_quantity,
    read_share,
    read_time,
    read_tolerance,
)
from kobo.importers.files.cell_text import UnstoredFormula
from kobo.importers.options import ImportOptions
from kobo.importers.tables.schemas import Schema
from kobo.importers.tables.table import Table
from kobo.recording.findings import Findings
from kobo.records.context import MAX_TAGS, tag_name
from kobo.records.field_rules import clean_name
from kobo.records.refusals import BadValue, Refusal, quoted
from kobo.records.written_numbers import PLACEHOLDERS

_SAYS_PERCENT = re.compile(r"%|pct|percent|0-100", re.I)
_LIKE_BLANKS = PLACEHOLDERS | {"nan", "pending", "tbd", "unknown", "unresolved", "?"}
_UNSTORED_FORMULA = (
    "is a formula with no stored value. Open the workbook in a spreadsheet program and save it"
)
_ORDERS = {"dmy": "day first", "mdy": "month first"}


@dataclass(frozen=True)
class Convention:
    """What was decided for a whole column."""

    date_order: str | None = None
    decimal: str | None = None
    scale: str | None = None
    # All of it in words, for `--dry-run`.
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class ParsedColumn:
    # One for each row, None where it is absent or bad.
    values: list[Any]
    convention: Convention


def parse_columns(
    table: Table, schema: Schema, options: ImportOptions, findings: Findings
) -> dict[str, ParsedColumn]:
    types = {field: schema.columns[field].type for field in table.places}
    distinct = {field: dict.fromkeys(table.cells(field)) for field in types}
    times = {field: distinct[field] for field, type_ in types.items() if type_ in TIME_TYPES}
    numbers = {field: distinct[field] for field in types if types[field] not in (*TEXT_READERS, *TIME_TYPES)}
    orders = {} if options.date_order else conventions.date_orders(table, times)
    marks = {} if options.decimal else conventions.decimal_marks(table, numbers)
    parsed = {}
    for field, type_ in types.items():
        read: Callable[[str], Any]
        if field in times:
            order = options.date_order or orders.get(field)
            read, convention = _time_reader(type_, distinct[field], order, _zone(options.time_zone))
        elif field in numbers:
            read, convention = _number_reader(table, field, type_, options.decimal or marks[field], options)
        else:
            read, convention = TEXT_READERS[type_], Convention()
        values = _parse(table, field, distinct.pop(field), read, blanks_for(field, type_), findings)
        parsed[field] = ParsedColumn(values, convention)
        if field in ("agent", "answer", "outcome", "action"):
            findings.notices += _doubts(table.name_of(field), field, values)
    return parsed


def decimal_of_results(table: Table, options: ImportOptions) -> str:
    """The decimal mark of a table's answers and outcomes, for those of them that are to be numbers."""
    fields = [
        field for field in table.places if field in ("outcome", "answer", "estimate") or level_named(field)
    ]
    distinct = {field: dict.fromkeys(table.cells(field)) for field in fields}
    marks = {} if options.decimal else conventions.decimal_marks(table, distinct)
    return options.decimal or marks.get("outcome") or next(iter(marks.values()), "point")


def options_shown_by(columns: Mapping[str, ParsedColumn]) -> dict[str, str]:
    """The import options that would make another file read as these columns did."""
    found = {field: column.convention for field, column in columns.items()}
    orders = {each.date_order for each in found.values() if each.date_order}
    scales = {found[field].scale for field in ("confidence", "probability") if field in found}
    shown = {
        "date_order": orders.pop() if len(orders) == 1 else None,
        "decimal": "comma" if any(each.decimal == "comma" for each in found.values()) else None,
        "scale": "percent" if scales == {"percent"} else None,
    }
    return {name: value for name, value in shown.items() if value}


def parse_tags(table: Table, findings: Findings) -> list[dict[str, str] | None]:
    """Each row's tags, from the columns that --tag named."""
    names = [tag_name(name) for name in table.tags]
    if None in names:
        raise Refusal(f"{list(table.tags)[names.index(None)]!r} cannot be a tag: it is kept apart already.")
    if len(names) > MAX_TAGS:
        raise Refusal(f"--tag names more than the limit of {MAX_TAGS} tags.")

    @cache
    def tags_in(*cells: str) -> dict[str, str] | None:
        pairs = zip(map(str, names), map(str.strip, cells), strict=True)
        return {name: clean_name(cell) for name, cell in pairs if cell} or None

    tags = []
    for row, cells in enumerate(zip(*(table.columns[place] for place in table.tags.values()), strict=True)):
        try:
            tags.append(tags_in(*cells))
        except BadValue as error:
            tags.append(None)
            findings.reject(row, None, f"a tag {error}")
    return tags


def _parse(
    table: Table,
    field: str,
    parsed: dict[str, Any],
    read: Callable[[str], Any],
    empties: Collection[str],
    findings: Findings,
) -> list[Any]:
    reasons: dict[str, str] = {}
    placeholders = set()
    for cell in parsed:
        text = cell.strip().rstrip("\0")
        if isinstance(cell, UnstoredFormula):
            reasons[cell] = _UNSTORED_FORMULA
        elif text.lower() in empties:
            placeholders.add(cell)
        elif text:
            try:
                parsed[cell] = read(text)
            except BadValue as error:
                reasons[cell] = str(error)
    cells = table.cells(field)
    for row, cell in enumerate(cells if reasons or placeholders else ()):
        if cell in reasons:
            findings.reject(row, field, reasons[cell])
        elif cell in placeholders:
            findings.count(f"Cells of {table.name_of(field)!r} with {cell.strip()!r}, read as empty", row)
    return list(map(parsed.__getitem__, cells))


def _doubts(column: str, field: str, values: list[str | None]) -> list[str]:
    """Notices about words that are kept as written but may not be meant so, such as "Ann." or "unknown"."""
    doubts = []
    first_spellings: dict[str, str] = {}
    for value in filter(None, dict.fromkeys(values)):
        if field == "agent":
            first = first_spellings.setdefault(
                unicodedata.normalize("NFKC", value).casefold().strip(".!*"), value
            )
            if first != value:
                return [
                    f"Column {column!r} has both {quoted(first)} and {quoted(value)}, "
                    "which count as different."
                ]
        elif value.lower() in _LIKE_BLANKS and not (field == "outcome" and value.lower() in NO_OUTCOME_YET):
            doubts.append(
                f"Column {column!r} has {value!r}, which is taken at its word. "
                "Where there is none, leave it empty."
            )
    return doubts


def _zone(name: str | None) -> tzinfo:
    try:
        return ZoneInfo(name) if name else UTC
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise Refusal(f"--time-zone takes a name such as America/New_York, not {name!r}.") from None


def _time_reader(
    type_: str, texts: Collection[str], order: str | None, zone: tzinfo
) -> tuple[Callable[[str], str], Convention]:
    notes = [_ORDERS[order]] if order else []
    holds_days = type_ != "day" and _are_all_midnight(texts, partial(read_moment, order=order or "mdy"))
    if type_ != "day":
        notes.append(f"{type_} of the day" if holds_days else f"{zone} unless a zone is given")
    read = partial(read_time, type_, order, zone=zone, holds_days=holds_days)
    return read, Convention(date_order=order, notes=tuple(notes))


def _number_reader(
    table: Table, field: str, type_: str, decimal: str, options: ImportOptions
) -> tuple[Callable[[str], float | str], Convention]:
    notes = ("decimal comma",) if decimal == "comma" else ()
    if type_ not in SHARE_TYPES:
        reader = read_tolerance if type_ == "tolerance" else partial(read_quantity, type_)
        return partial(reader, decimal), Convention(decimal=decimal, notes=notes)
    scale: str | None = options.scale
    top = options.max_score if field == "correct" else None
    if type_ == "share" or scale is None:
        scale = "percent" if _SAYS_PERCENT.search(table.name_of(field)) else None
    if type_ == "chance" and scale is None:
        scale = conventions.scale_of(table, field, decimal)
    is_percent = scale == "percent"
    read = partial(
        read_share, field, decimal=decimal, is_percent=is_percent, top=top, can_rescale=type_ == "chance"
    )
    span = f"out of {top:g}" if top else "0 to 100" if is_percent else "0 to 1"
    return read, Convention(decimal=decimal, scale=scale, notes=(*notes, span))


def _are_all_midnight(texts: Collection[str], moment_of: Callable[[str], Any]) -> bool:
    """Whether it is a column of dates, which pandas and spreadsheets save as midnights with no zone."""
    for text in texts:
        with suppress(BadValue):
            moment = moment_of(text.strip())
            if isinstance(moment, datetime) and (moment.tzinfo or moment.time() != time.min):
                return False
    return True
