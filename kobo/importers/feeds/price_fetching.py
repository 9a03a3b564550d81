"""Fetching the prices that open market questions wait for."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from kobo.importers.importing import ImportOptions, import_file
from kobo.ledger.store import Ledger
from kobo.records.ledger_schema import CALL, PRICE, QUESTION
from kobo.records.refusals import Refusal
from kobo.records.symbol_spellings import spellings_of
from kobo.settings import Settings

# Given a symbol and a first day, it returns a frame by date with Close, and optionally Open and Adj Close.
PriceSource = Callable[[str, date], pd.DataFrame]
# A download overlaps the stored prices, so that it can be rescaled to their split adjustment.
_OVERLAP = timedelta(days=14)


@dataclass(frozen=True)
class PriceFetch:
    symbol: str
    added: int = 0
    error: str = ""


def from_yahoo(symbol: str, start: date) -> pd.DataFrame:
    import yfinance

    ticker = yfinance.Ticker(spellings_of(symbol)[0])
    return ticker.history(start=start, auto_adjust=False, actions=False, timeout=20)


def fetch_prices(
    ledger: Ledger, settings: Settings, source: PriceSource, settled: set[str]
) -> list[PriceFetch]:
    """Fetch prices for the market questions that are neither resolved nor in `settled`.

    A symbol that fails is reported, and the others go on.
    """
    starts: dict[str, date] = {}
    with ledger.read() as reader:
        waiting = reader.subjects_with(QUESTION, "symbol") - settled
        waiting -= reader.resolved(waiting)
        symbol_of = {
            each["question"]: each["symbol"] for each in reader.current(QUESTION, waiting) if "symbol" in each
        }
        needed = [
            (symbol_of[call["question"]], call["made_at"])
            for call in reader.current(CALL, symbol_of)
            if "made_at" in call
        ]
        needed += [
            (symbol, day)
            for symbol in set(symbol_of.values())
            for day in sorted(day for _, day in reader.versions(PRICE, spellings_of(symbol)))[-1:]
        ]
    for symbol, moment in needed:
        starts[symbol] = min(starts.get(symbol, date.max), date.fromisoformat(moment[:10]) - _OVERLAP)
    return [_fetch(ledger, settings, source, symbol, start) for symbol, start in sorted(starts.items())]


def _fetch(ledger: Ledger, settings: Settings, source: PriceSource, symbol: str, start: date) -> PriceFetch:
    try:
        prices = source(symbol, start)
        # The times are kept, so that the import finds each bar's day and leaves out one still trading.
        prices = prices.set_axis(pd.to_datetime(prices.index).rename("date"))
    # A user's function, or Yahoo's client, may raise anything, and its message may hold a key.
    except Exception as error:
        return PriceFetch(symbol, error=f"its source raised {type(error).__name__}")
    if prices.empty:
        return PriceFetch(symbol, error="its source gave no prices")
    with TemporaryDirectory() as scratch:
        prices.to_csv(path := Path(scratch) / "download.csv")
        try:
            return PriceFetch(
                symbol,
                import_file(
                    ledger, "prices", path, ImportOptions(symbol=symbol), settings
                ).receipt.added.total(),
            )
        except Refusal as refusal:
            return PriceFetch(symbol, error=str(refusal).replace(str(path), "the download"))
