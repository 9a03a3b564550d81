"""Reading yfinance's tables, which have one header row of fields and another of tickers, in either order."""

import re
from itertools import chain, islice

from kobo.importers.files.cell_text import Rows
from kobo.records.refusals import Refusal

_DATES = ("date", "datetime")
# What pandas writes above the dates, depending on how the frame was saved.
_LABELS = ("", "price", "ticker", "symbols", "attributes", *_DATES)
_CLOSES = ("close", "adj close")
_PRICES = ("open", "high", "low", *_CLOSES)
_TICKER = re.compile(r"(?=.*[A-Z])[A-Z0-9^.=&/ _-]+")
# A title or notes may stand above the headers.
_ROWS_SEARCHED = 12


def with_one_header(rows: Rows) -> Rows:
    """Yield the rows, with such headers turned into one and a ticker column. Other tables are unchanged."""
    rows = iter(rows)
    top: list[tuple[int, list[str]]] = []
    try:
        for row in islice(rows, _ROWS_SEARCHED):
            top.append(row)
            if len(top) > 1 and (found := _headers(top[-2][1], row[1])):
                break
        else:
            found = None
    except Refusal:
        # The header is still needed, to tell which separator the file has.
        yield from top
        raise
    yield from _one_ticker_to_a_row(*found, rows) if found else chain(top, rows)


def _headers(upper: list[str], lower: list[str]) -> tuple[list[str], list[str], int] | None:
    """The fields, the tickers and the column of dates, if these two rows are such headers."""
    if (place := _date_place(upper, lower)) is not None:
        return upper, lower, place
    place = _date_place(lower, upper)
    # A header that names its own dates is complete, and the row above it is a title.
    return None if place is None or _plain(lower)[place] in _DATES else (lower, upper, place)


def _plain(cells: list[str]) -> list[str]:
    return [cell.strip().lower() for cell in cells]


def _date_place(fields: list[str], tickers: list[str]) -> int | None:
    """The column of dates, if these are a row of fields and a row of tickers."""
    names = _plain(fields)
    if set(names).isdisjoint(_CLOSES):
        return None
    pairs = list(zip(names, _plain(tickers), strict=False))
    named = [ticker.strip() for name, ticker in zip(names, tickers, strict=False) if name in _PRICES]
    if ("price", "ticker") not in pairs and not (named and all(map(_TICKER.fullmatch, named))):
        return None
    labelled = [place for place, pair in enumerate(pairs) if set(pair) <= set(_LABELS)]
    return max(labelled, key=lambda at: (not set(pairs[at]).isdisjoint(_DATES), any(pairs[at])), default=None)


def _one_ticker_to_a_row(fields: list[str], tickers: list[str], date_place: int, rows: Rows) -> Rows:
    columns = enumerate(zip(map(str.strip, tickers), map(str.strip, fields), strict=False))
    # A column with no ticker was added to the download, and holds none of its prices.
    places = {pair: at for at, pair in columns if all(pair) and not set(_plain([*pair])) <= set(_LABELS)}
    symbols, names = (list(dict.fromkeys(pair[level] for pair in places)) for level in (0, 1))
    yield 1, ["Date", "Ticker", *names]
    for number, cells in rows:
        # A third header row holds only the name of the dates.
        if "".join(_plain(cells)) in _LABELS or (len(cells) == 1 and cells[0].startswith(("#", "```"))):
            continue
        for symbol in symbols:
            wanted = [places.get((symbol, name)) for name in names]
            found = ["" if at is None else cells[at] for at in wanted if at is None or at < len(cells)]
            yield number, [*cells[date_place : date_place + 1], symbol, *found]
