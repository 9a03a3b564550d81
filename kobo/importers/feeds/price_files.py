"""Importing a file of prices: finding its symbol, dropping holidays and refusing unadjusted splits."""

import re
from dataclasses import dataclass
from datetime import date, datetime
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

from kobo.base.clock import stamp
from kobo.importers.feeds.daily_rows import (
    NOT_YET_PUBLISHED,
    daily_rows,
    implausible_data_refusal,
    spacing_doubt,
)
from kobo.importers.feeds.stock_splits import append_prices, is_split_like
from kobo.importers.options import ImportOptions
from kobo.importers.tables.table import Table
from kobo.ledger.writing import Writer
from kobo.market.hours import market_close
from kobo.recording.findings import Findings
from kobo.recording.incoming_records import Row
from kobo.records.refusals import Refusal
from kobo.records.typed_records import Fields
from kobo.settings import MarketSettings

_SYMBOL = re.compile(r"\^?[A-Z0-9]{1,6}([.=-][A-Z]{1,4})?")
_FILLER = re.compile(
    r"PRICES?|QUOTES?|DAILY|DATA|HISTORY|HISTORICAL(DATA)?|EXPORT|TABLE|CLOSES?|STOCKS?|YAHOO|STOOQ|STDIN"
    r"|YFINANCE|(BOOK|SHEET)\d+|\(\d+\)|[\d.-]*"
)


def symbol_in_name(path: Path) -> str | None:
    """Return AAPL for AAPL.csv, aapl_us_d.csv or "AAPL prices 2024 (1).csv", and None if it is unclear."""
    stem = re.sub(r"([._]US)?_D(?= |$)|\.US$|-(PRICES?|DAILY|DATA|\d[\d-]*)$", "", path.stem.upper())
    words = [word for word in re.split(r"[ _]", stem) if not _FILLER.fullmatch(word)]
    return words[0] if len(words) == 1 and _SYMBOL.fullmatch(words[0]) else None


@dataclass
class PriceFile:
    table: Table
    columns: dict[str, list[Any]]
    options: ImportOptions
    settings: MarketSettings

    def store(self, writer: Writer | None, now: datetime, findings: Findings) -> None:
        rows = daily_rows(self.table, self._with_symbols(findings), ["close", "adjusted"], findings)
        has_adjusted = any("adjusted" in row.values for row in rows)
        if "close" not in self.columns and "open" in self.columns:
            findings.notices.append("Opens are left out, as there is no raw close to set them against.")
        for symbol, own_rows in groupby(rows, lambda row: row.values["symbol"]):
            records = self._records(list(own_rows), has_adjusted, stamp(now), findings)
            if findings.problems and not self.options.skip_bad_rows:
                continue
            if not self.options.insist and (doubt := self._doubt(records, has_adjusted)):
                raise implausible_data_refusal(self.table.path, f"daily prices of {symbol}", doubt)
            if writer and records:
                findings.notices += append_prices(
                    writer,
                    records,
                    self.settings,
                    has_adjusted=has_adjusted,
                    can_restore=self.options.restore,
                )

    def _with_symbols(self, findings: Findings) -> dict[str, list[Any]]:
        path, given = self.table.path, (self.options.symbol or "").strip().upper()
        assert path is not None
        if "symbol" in self.columns:
            if given and (others := sorted(set(self.columns["symbol"]) - {given, None})):
                raise Refusal(
                    f"{path} holds prices of {others[0]}, not {given}. "
                    f"To store them as {given}, add --map {self.table.name_of('symbol')}="
                )
            return self.columns
        symbol = given or symbol_in_name(path)
        if not symbol:
            raise Refusal(f"Neither a column of {path} nor its name gives the symbol. Pass --symbol.")
        if not given and symbol != path.stem.upper():
            findings.notices.append(f"The symbol {symbol} is taken from the file's name.")
        return self.columns | {"symbol": [symbol] * len(self.table)}

    def _records(self, rows: list[Row], has_adjusted: bool, now: str, findings: Findings) -> list[Fields]:
        records: list[Fields] = []
        has_opens = any(row.values.get("open") for row in rows)
        for number, values in rows:
            close = values.get("close") or values["adjusted"]
            published_at = stamp(market_close(date.fromisoformat(values["date"])))
            if has_adjusted and "adjusted" not in values:
                findings.reject(number, "adjusted", "is missing, though other days have one")
            elif published_at > now:
                findings.count(NOT_YET_PUBLISHED, number)
            # Nasdaq fills holidays in this way, and they would shorten a horizon.
            elif has_opens and values.get("open") == 0 and records and records[-1]["close"] == close:
                findings.count("Holidays (no open, and the close repeated), left out", number)
            else:
                fields = values | {"close": close, "published_at": published_at}
                fields.setdefault("adjusted", close)
                if not values.get("open") or "close" not in values:
                    fields.pop("open", None)
                records.append(fields)
        return records

    def _doubt(self, records: list[Fields], has_adjusted: bool) -> str | None:
        for before, after in pairwise(() if has_adjusted else records):
            if is_split_like(after["close"] / before["close"], self.settings):
                return (
                    f"the close goes from {before['close']:g} on {before['date']} to {after['close']:g} on "
                    f"{after['date']}, as it would in a split, and there is no column of adjusted closes"
                )
        return spacing_doubt([fields["date"] for fields in records])
