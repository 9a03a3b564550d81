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

from kobo.base.clock import stamp, to_utc
from kobo.importers.cells import conventions
from kobo.importers.cells import text as words
from kobo.importers.cells.dates import read_moment
from kobo.importers.cells.numbers import PLACEHOLDERS, hundredth, read_amount, read_number
from kobo.importers.files.cell_text import UnstoredFormula
from kobo.importers.files.limits import MIN_PRICE
from kobo.importers.findings import BadCell, Findings, Refusal, quoted
from kobo.importers.options import MAX_HORIZON_DAYS, ImportOptions
from kobo.importers.tables.schemas import Schema
from kobo.importers.tables.table import Table
from kobo.records.context import MAX_TAGS, tag_name

_WORDS: dict[str, Callable[[str], Any]] = {
    "name": words.read_name,
    "sample": words.read_sample,
    "prose": words.read_prose,
    "agent": words.read_agent,
    "symbol": words.read_symbol,
    "status": words.read_status,
    "origin": words.read_origin,
    "verdict": words.read_verdict,
    "boolean": words.read_boolean,
    "options": words.read_options,
    "weights": words.read_weights,
    "context": words.read_context,
    "tags": words.read_tags,
}
# Here "NA" or "none" can be the value itself.
_FREE_TEXT = ("name", "sample", "prose", "agent", "symbol")
_TIMES = ("start", "end", "day")
_SAYS_PERCENT = re.compile(r"%|pct|percent|0-100", re.I)
_UTC_SECONDS = re.compile(r"\d{4}-\d\d-\d\dT[0-2]\d(?<!24):\d\d:\d\dZ", re.A)
_LIKE_BLANKS = PLACEHOLDERS | {"nan", "pending", "tbd", "unknown", "unresolved", "?"}
# In a file these mark an outcome that is not known yet. "NA", "none" and "unknown" can be real ones.
NO_OUTCOME_YET = frozenset({"#n/a", "n/a", "tbd", "tba", "pending", "unresolved", "-", "?"})
_UNSTORED_FORMULA = (
    "is a formula with no stored value. Open the workbook in a spreadsheet program and save it"
)
_ORDERS = {"dmy": "day first", "mdy": "month first"}


@dataclass(frozen=True)
class ParsedColumn:
    # One for each row, None where it is absent or bad.
    values: list[Any]
    # What was decided for the whole column, such as "day first".
    conventions: list[str]


def parse_columns(
    table: Table, schema: Schema, options: ImportOptions, findings: Findings
) -> dict[str, ParsedColumn]:
    types = {field: schema.columns[field].type for field in table.places}
    distinct = {field: dict.fromkeys(table.cells(field)) for field in types}
    times = {field: distinct[field] for field, type_ in types.items() if type_ in _TIMES}
    numbers = {field: distinct[field] for field in types if types[field] not in _WORDS and field not in times}
    orders = {} if options.date_order else conventions.date_orders(table, times)
    marks = {} if options.decimal else conventions.decimal_marks(table, numbers)
    parsed = {}
    for field, type_ in types.items():
        read: Callable[[str], Any]
        if field in times:
            order = options.date_order or orders.get(field)
            read, notes = _time_reader(table, type_, distinct[field], order, _zone(options.time_zone))
        elif field in numbers:
            read, notes = _number_reader(table, field, type_, options.decimal or marks[field], options)
        else:
            read, notes = _WORDS[type_], []
        values = _parse(table, field, distinct.pop(field), read, _empties(field, type_), findings)
        parsed[field] = ParsedColumn(values, notes)
        if field in ("agent", "answer", "outcome", "action"):
            findings.notices += _doubts(table.name_of(field), field, values)
    return parsed


def as_flags(notes: Mapping[str, str]) -> dict[str, Any]:
    """The options that would have made a file read as it did, from each field's conventions in words."""
    orders = {order for order, said in _ORDERS.items() if any(said in note for note in notes.values())}
    chances = [notes[field] for field in ("confidence", "probability") if field in notes]
    return {
        "date_order": orders.pop() if len(orders) == 1 else None,
        "decimal": "comma" if any("decimal comma" in note for note in notes.values()) else None,
        "scale": "percent" if chances and all("0 to 100" in note for note in chances) else None,
    }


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
        return {name: words.read_name(cell) for name, cell in pairs if cell} or None

    tags = []
    for row, cells in enumerate(zip(*(table.columns[place] for place in table.tags.values()), strict=True)):
        try:
            tags.append(tags_in(*cells))
        except BadCell as error:
            tags.append(None)
            findings.reject(row, None, f"a tag {error}")
    return tags


def _empties(field: str, type_: str) -> Collection[str]:
    if field == "correct":
        return PLACEHOLDERS | NO_OUTCOME_YET
    return () if type_ in _FREE_TEXT else PLACEHOLDERS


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
            except BadCell as error:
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
    table: Table, type_: str, texts: Collection[str], order: str | None, zone: tzinfo
) -> tuple[Callable[[str], str], list[str]]:
    moment_of = partial(read_moment, order=order or "mdy", allows_month=type_ == "day")
    notes = [_ORDERS[order]] if order else []
    if type_ == "day":
        # A trading day is the date as written, whatever zone follows it.
        return lambda text: moment_of(text).isoformat()[:10], notes
    holds_days = table.path is not None and _are_all_midnight(texts, moment_of)

    def read(text: str) -> str:
        moment = moment_of(text)
        # The usual spelling in a log is nearly the ledger's own.
        if _UTC_SECONDS.fullmatch(text):
            return f"{text[:-1]}.000000Z"
        if isinstance(moment, datetime) and moment.tzinfo is None:
            moment = moment.date() if holds_days else moment.replace(tzinfo=zone)
        return stamp(to_utc(moment, is_end_of_day=type_ == "end"))

    return read, [*notes, f"{type_} of the day" if holds_days else f"{zone} unless a zone is given"]


def _are_all_midnight(texts: Collection[str], moment_of: Callable[[str], Any]) -> bool:
    """pandas and spreadsheets save a column of dates as midnights with no zone."""
    for text in texts:
        with suppress(BadCell):
            moment = moment_of(text.strip())
            if isinstance(moment, datetime) and (moment.tzinfo or moment.time() != time.min):
                return False
    return True


def _number_reader(
    table: Table, field: str, type_: str, decimal: str, options: ImportOptions
) -> tuple[Callable[[str], Any], list[str]]:
    notes = ["decimal comma"] if decimal == "comma" else []
    if type_ not in ("chance", "share"):
        return partial(_read_quantity, type_, decimal), notes
    scale: str | None = options.scale
    top = options.max_score if field == "correct" else None
    if type_ == "share" or scale is None:
        scale = "percent" if _SAYS_PERCENT.search(table.name_of(field)) else None
    if type_ == "chance" and scale is None:
        scale = conventions.scale_of(table, field, decimal)
    can_rescale = type_ == "chance" and table.path is not None

    def read(text: str) -> float:
        if field == "correct" and text.lower() in words.GRADES and not (top and text[0].isdigit()):
            return float(words.GRADES[text.lower()])
        number = read_number(text, decimal)
        if top and not number.has_percent_sign:
            if not 0 <= number.value <= top:
                raise BadCell(f"is outside 0 to {top:g}")
            return number.value / top
        value = hundredth(number.value) if scale == "percent" else number.fraction
        if 0 <= value <= 1:
            return abs(value)
        if scale == "percent" or number.has_percent_sign:
            raise BadCell("is outside 0% to 100%")
        hint = (
            ". If the whole column is in percent, pass --scale percent" if can_rescale and value > 1 else ""
        )
        raise BadCell(f"is outside 0 to 1{hint}")

    return read, [*notes, f"out of {top:g}" if top else "0 to 100" if scale == "percent" else "0 to 1"]


def _read_quantity(type_: str, decimal: str, text: str) -> float | None:
    number = read_amount(re.sub(r"(?i) ?d(ays?)?$", "", text) if type_ == "days" else text, decimal)
    value = number.value
    if type_ == "number":
        return number.fraction
    if type_ == "rate":
        return value
    if number.has_percent_sign:
        raise BadCell("cannot be a percentage")
    if value < 0:
        raise BadCell("is negative")
    if type_ == "days":
        if not value.is_integer() or value > MAX_HORIZON_DAYS:
            raise BadCell(f"is not a whole number of trading days up to {MAX_HORIZON_DAYS}")
        return int(value)
    if type_ == "price" and value == 0:
        raise BadCell("is not above zero")
    if type_ in ("price", "open") and 0 < value < MIN_PRICE:
        raise BadCell(f"is too small: the limit for a price is {MIN_PRICE:g}")
    return value
