"""Finding a file's header row, and which field each of its columns holds."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

from kobo.base.errors import unknown_name
from kobo.importers.files.cell_text import Rows
from kobo.importers.files.limits import MAX_COLUMNS
from kobo.importers.files.sheets import Sheet
from kobo.importers.tables.schemas import SERIES_NAMES, Schema
from kobo.importers.tables.ticker_headers import with_one_header
from kobo.records.refusals import Fix, Refusal, quoted

_ROWS_SEARCHED = 50
_UNIT = re.compile(r"\((%|\$|usd|utc|percent|0-1|0-100)\)|\[(%|\$|usd|utc)\]|[ _](pct|percent|utc)$")


@dataclass(frozen=True)
class Header:
    """A row taken as the header of a sheet, with the field that each of its columns holds."""

    sheet: Sheet
    rows_above: int
    names: list[str]
    # The index in `names` of each field's column.
    places: dict[str, int]
    missing: list[tuple[str, ...]]
    # The fields that were placed by one of their `guesses`.
    guessed: list[str]

    @property
    def unused(self) -> list[str]:
        return [name for place, name in enumerate(self.names) if name and place not in self.places.values()]


class MissingColumns(Refusal):
    def __init__(self, header: Header, message: str, *fixes: Fix) -> None:
        super().__init__(message, *fixes)
        self.header = header


# A sheet and its first rows.
Head = tuple[Sheet, list[list[str]]]


@lru_cache(maxsize=4096)
def folded(name: str) -> str:
    """Normalise a header for comparison, by removing its case, accents, punctuation and unit."""
    plain = _UNIT.sub("", unicodedata.normalize("NFKD", name).casefold().strip())
    return "".join(filter(str.isalnum, plain))


def is_derived(name: str) -> bool:
    """Return whether a name may be a nested field (info.task), joined columns (suite+case) or #1."""
    return "." in name or "+" in name or name == "#1"


def series_named(name: str) -> str | None:
    return next(
        (series for series, names in SERIES_NAMES.items() if folded(name) in map(folded, names)), None
    )


def rows_of(sheet: Sheet) -> Rows:
    return with_one_header(sheet.rows())


def heads_of(sheets: list[Sheet]) -> list[Head]:
    """Return each sheet with its first rows, which are the ones searched for a header."""
    heads: list[Head] = [(sheet, []) for sheet in sheets]
    for sheet, rows in heads:
        # Text may fail to parse at the wrong separator. A real fault is raised again when it is read.
        with suppress(Refusal) if sheet.separator else nullcontext():
            for _, cells in islice(rows_of(sheet), _ROWS_SEARCHED):
                rows.append(cells)
    return heads


def best_header(heads: list[Head], schema: Schema, mapping: Mapping[str, str]) -> Header | None:
    """Return the row that names the most fields. It may still lack some that are required."""
    return max(_candidates(heads, schema, mapping), key=_fit, default=None)


def find_header(path: Path, heads: list[Head], schema: Schema, mapping: Mapping[str, str]) -> Header:
    """Return the header for this schema, or refuse the file and say which column is missing or doubled."""
    for field in filter(None, mapping.values()):
        if field not in schema.columns:
            raise Refusal(f"--map takes COLUMN=FIELD. {unknown_name('field', field, schema.columns)}")
    header = best_header(heads, schema, mapping)
    if header is None:
        raise Refusal(f"{path} holds no table.")
    if len(header.names) > MAX_COLUMNS:
        raise Refusal(f"{path} has more than the limit of {MAX_COLUMNS:,} columns.")
    present = ", ".join(map(quoted, filter(None, header.names[:40])))
    for name in mapping:
        if folded(name) not in map(folded, header.names) and not is_derived(name):
            raise Refusal(f"{path} has no column {name!r} to map. Its columns are {present}.")
    if header.missing:
        wanted = " and ".join(" or ".join(group) for group in header.missing)
        other = (
            next(filter(None, map(series_named, header.unused)), None) if schema.kind == "market" else None
        )
        raise MissingColumns(
            header,
            f"{path} has no column for {wanted}. Its columns are {present}. "
            + (f"It seems to be --series {other}. Otherwise, say" if other else "Say")
            + f" which one holds it with --map COLUMN={header.missing[0][0]}.",
            *([{"series": other}] if other else []),
        )
    for place in header.places.values():
        if [name.casefold() for name in header.names].count(header.names[place].casefold()) > 1:
            raise Refusal(f"{path} has two columns named {header.names[place]!r}. Rename or remove one.")
    return _only_worksheet(path, header, heads, schema, mapping) if header.sheet.worksheet else header


def _only_worksheet(
    path: Path, best: Header, heads: list[Head], schema: Schema, mapping: Mapping[str, str]
) -> Header:
    each_best = (best_header([head], schema, mapping) for head in heads)
    fitting = {each.sheet.worksheet or "": each for each in each_best if each and not each.missing}
    for name, header in fitting.items():
        if folded(name) == schema.kind:
            return header
    if len(fitting) > 1:
        names = ", ".join(map(repr, fitting))
        raise Refusal(
            f"{path} has several sheets that could hold {schema.kind}: {names}. "
            "Import each that you want with --sheet NAME.",
            *({"sheet": name} for name in fitting),
        )
    return best


def _fit(header: Header) -> tuple[bool, int, int]:
    # When no row names a field, the widest is the one to show in the message.
    return not header.missing, len(set(header.places.values())), 0 if header.places else len(header.names)


def _candidates(heads: list[Head], schema: Schema, mapping: Mapping[str, str]) -> Iterator[Header]:
    for sheet, rows in heads:
        for rows_above, cells in enumerate(rows):
            names = [cell.strip() for cell in cells[: MAX_COLUMNS + 1]]
            # A worksheet can be formatted, and empty, far beyond its table.
            if len(cells) > MAX_COLUMNS and not any(cells[MAX_COLUMNS:]):
                names.pop()
            if any(names):
                places, guessed = _places(names, schema, mapping)
                missing = [group for group in schema.required if places.keys().isdisjoint(group)]
                yield Header(sheet, rows_above, names, places, missing, guessed)


def _places(names: list[str], schema: Schema, mapping: Mapping[str, str]) -> tuple[dict[str, int], list[str]]:
    """Return the column index of each field, and the fields that were matched only by a guess."""
    free: dict[str, int] = {}
    for place, name in enumerate(names):
        free.setdefault(folded(name[:200]), place)
    mapped = {field: free.pop(folded(name)) for name, field in mapping.items() if folded(name) in free}
    places = {field: place for field, place in mapped.items() if field}
    for field in schema.columns:
        match = next((name for name in map(folded, schema.names_of(field)) if name in free), None)
        if match and field not in places:
            places[field] = free.pop(match)
    guessed = []
    for field, column in schema.columns.items():
        match = next((name for name in map(folded, column.guesses.split()) if name in free), None)
        # A symbol and a day already identify a question, so none is guessed beside a symbol.
        if match and field not in places and not (field == "question" and "symbol" in places):
            # A prompt that serves as the question's id is still the prompt.
            places[field] = free[match] if field == "question" else free.pop(match)
            guessed.append(field)
    return places, guessed
