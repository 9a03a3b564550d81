"""Reading yfinance's tables, which have one header row of fields and another of tickers, in either order."""

import re
from itertools import chain

from kobo.importers.files.cell_text import Rows
from kobo.records.refusals import Refusal

_DATES = ("date", "datetime")
# What pandas writes above the dates, depending on how the frame was saved.
_LABELS = ("", "price", "ticker", "symbols", "attributes", *_DATES)
_FIELDS = ("open", "high", "low", "close", "adj close", "volume")
_TICKER = re.compile(r"(?=.*[A-Z])[\w^.=&/ -]+", re.I)


def with_one_header(rows: Rows) -> Rows:
    """Yield the rows, with such headers turned into one and a ticker column. Other tables are unchanged."""
    top = []
    try:
        for row in rows:
            top.append(row)
            if len(top) == 2 or _plain(row[1])[:1] not in ([label] for label in _LABELS):
                break
    except Refusal:
        # The header is still needed, to tell which separator the file has.
        yield from top
        raise
    for fields, tickers in (top, top[::-1]) if len(top) == 2 else ():
        if (date_place := _date_place(fields[1], tickers[1])) is not None:
            yield from _one_ticker_to_a_row(fields[1], tickers[1], date_place, rows)
            return
    yield from chain(top, rows)


def _plain(cells: list[str]) -> list[str]:
    return [cell.strip().lower() for cell in cells]


def _date_place(fields: list[str], tickers: list[str]) -> int | None:
    """The column of dates, if these are a row of fields and a row of tickers."""
    pairs = list(zip(_plain(fields), _plain(tickers), strict=False))
    place = next((place for place, pair in enumerate(pairs[:2]) if set(pair) & set(_DATES)), 0)
    if not pairs or not {*pairs[0], *pairs[place]} <= set(_LABELS):
        return None
    named = [ticker for field, ticker in pairs[place + 1 :] if field in _FIELDS]
    is_labelled = pairs[0] == ("price", "ticker")
    return place if is_labelled or (named and all(map(_TICKER.fullmatch, named))) else None


def _one_ticker_to_a_row(fields: list[str], tickers: list[str], date_place: int, rows: Rows) -> Rows:
    columns = list(enumerate(zip(map(str.strip, tickers), map(str.strip, fields), strict=False)))
    # A column with no ticker was added to the download, and holds none of its prices.
    places = {pair: place for place, pair in columns[date_place + 1 :] if all(pair)}
    symbols, names = (list(dict.fromkeys(pair[level] for pair in places)) for level in (0, 1))
    yield 1, ["Date", "Ticker", *names]
    for number, cells in rows:
        # A third header row holds only the name of the dates.
        if not any(cells[1:]) and "".join(_plain(cells)) in _LABELS:
            continue
        for symbol in symbols:
            wanted = [places.get((symbol, name)) for name in names]
            found = ["" if at is None else cells[at] for at in wanted if at is None or at < len(cells)]
            yield number, [*cells[date_place : date_place + 1], symbol, *found]
