"""Recognising which kind of records a file holds from its folder, its name and its columns."""

import re
from pathlib import Path

from kobo.importers.tables.forecast_hubs import has_long_header
from kobo.importers.tables.header import Head, Header, best_header, folded, series_named
from kobo.importers.tables.schemas import IMPORT_KINDS, PRICES, RECORD_SCHEMAS
from kobo.records.refusals import Refusal

# The kinds that require the most columns come first, since they are the least likely to fit by chance.
_SCHEMAS = [
    *(RECORD_SCHEMAS[kind] for kind in ("reviews", "calls", "decisions", "outcomes", "questions")),
    PRICES,
]
# These kinds require so few columns that a faulty calls file would also fit them.
_UNDEMANDING = ("outcomes", "questions")


def recognise_kind(path: Path, folders: tuple[str, ...], heads: list[Head]) -> tuple[str, str | None]:
    """Return the kind of import that a file needs, and its series if it is market data."""
    headers = {schema.kind: header for schema in _SCHEMAS if (header := best_header(heads, schema, {}))}
    kind = next((folded(name) for name in folders if folded(name) in IMPORT_KINDS), None)
    if kind and kind != "market":
        return kind, None
    if kind is None and has_long_header(heads, {}):
        return "calls", None
    told = next(filter(None, map(series_named, folders)), None)
    if kind is None and told is None and (found := _record_kind(_words(path), headers)):
        return found, None
    if series := told or series_of(path, heads):
        return "market", series
    if kind is None and headers and not headers["prices"].missing:
        return "prices", None
    raise Refusal(
        f"Neither the name nor the columns of {path} say what it holds. Put it in a folder of the inbox "
        f"named {', '.join(RECORD_SCHEMAS)}, docs, prices, sp500, vix or fed_funds."
    )


def is_prose(path: Path, heads: list[Head]) -> bool:
    """Return whether a file that could be a table holds documents instead.

    That is so for a .txt file with no known header, and for JSON Lines of ids and texts.
    """
    headers = {schema.kind: header for schema in _SCHEMAS if (header := best_header(heads, schema, {}))}
    if path.suffix.lower() == ".txt":
        return not any(len(header.places) > 1 for header in headers.values())
    names = {folded(name) for name in headers["questions"].names} if headers else set()
    is_lines = path.suffix.lower() in (".jsonl", ".ndjson") and "question" not in path.stem.lower()
    return (
        is_lines
        and {"id", "text"} <= names
        and not names & {"options", "convene", "symbol", "agent", "outcome"}
    )


def series_of(path: Path, heads: list[Head]) -> str | None:
    """Return the market series that the file's columns name, or else the one that its file name does."""
    header = best_header(heads, PRICES, {})
    return _only_series(header.names if header else []) or _only_series([path.stem, *_words(path)])


def _words(path: Path) -> list[str]:
    return re.findall(r"[a-z&]+(?:500)?", path.stem.lower().replace("fed_funds", "fedfunds"))


def _record_kind(words: list[str], headers: dict[str, Header]) -> str | None:
    fitting = {
        kind: header
        for kind, header in headers.items()
        if kind in RECORD_SCHEMAS and not header.missing and not (kind in _UNDEMANDING and header.unused)
    }
    best = max(fitting, key=lambda kind: len(fitting[kind].places), default=None)
    named = next((kind for word in words for kind in RECORD_SCHEMAS if word in (kind, kind[:-1])), None)
    if named in headers and best and len(fitting[best].places) > len(headers[named].places):
        return best
    return named or best


def _only_series(names: list[str]) -> str | None:
    found = set(filter(None, map(series_named, names)))
    return found.pop() if len(found) == 1 else None
