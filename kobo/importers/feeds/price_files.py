"""Importing a file of prices: finding its symbol and trading days, and questioning splits and unit jumps."""

import re
from dataclasses import dataclass
from datetime import date, datetime
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

from kobo.base.clock import stamp
from kobo.importers.feeds.bar_dates import Bars
from kobo.importers.feeds.daily_rows import (
    NOT_YET_PUBLISHED,
    REDATED,
    daily_rows,
    implausible_data_refusal,
    is_same,
    spacing_doubt,
)
from kobo.importers.feeds.stock_splits import append_prices, is_split_like
from kobo.importers.feeds.unit_jumps import unit_jumps
from kobo.importers.options import ImportOptions
from kobo.importers.tables.table import Table
from kobo.ledger.writing import Writer
from kobo.market.exchanges import (
    US_SHARES,
    exchange_of,
    has_known_suffix,
    has_minor_unit,
    how_to_state_exchange,
)
from kobo.market.hours import exchange_named
from kobo.recording.findings import Findings
from kobo.recording.incoming_records import Row
from kobo.records.ledger_schema import PRICE
from kobo.records.refusals import Refusal
from kobo.records.symbol_spellings import spellings_of
from kobo.records.typed_records import Fields
from kobo.settings import MarketSettings

_SYMBOL = re.compile(r"(\^[A-Z0-9]{1,9}|[A-Z0-9]{1,6})([.=-][A-Z]{1,4})?")
_FILLER = re.compile(
    r"PRICES?|QUOTES?|DAILY|DATA|HISTORY|HISTORICAL(DATA)?|EXPORT|TABLE|CLOSES?|STOCKS?|YAHOO|STOOQ|STDIN"
    r"|YFINANCE|(BOOK|SHEET)\d+|\(\d+\)|[\d.-]*"
)


def symbol_in_name(path: Path) -> str | None:
    """Return AAPL for AAPL.csv, aapl_us_d.csv or "AAPL prices 2024 (1).csv", and None if it is unclear."""
    stem = re.sub(r"([._]US)?_D(?= |$)|\.US$|-(PRICES?|DAILY|DATA|\d[\d-]*)$", "", path.stem.upper())
    words = [word for word in re.split(r"[ _]", stem) if not _FILLER.fullmatch(word)]
    is_plain = len(words) == 1 and (_SYMBOL.fullmatch(words[0]) or has_known_suffix(words[0]))
    return words[0] if is_plain else None


def _stored_spellings(writer: Writer | None, symbol: str) -> list[str]:
    """The spellings under which the share has prices, which new ones must join. Else the symbol itself."""
    spellings = spellings_of(symbol)
    if writer is None or len(spellings) == 1:
        return [symbol]
    return sorted({stored for stored, _ in writer.versions(PRICE, spellings)}) or [symbol]


@dataclass
class PriceFile:
    table: Table
    columns: dict[str, list[Any]]
    # Each row's date with its time and zone.
    stamps: dict[int, date]
    options: ImportOptions
    settings: MarketSettings

    def store(self, writer: Writer | None, now: datetime, findings: Findings) -> None:
        columns = self._with_symbols(findings)
        columns["date"] = self._trading_days(columns["symbol"], findings)
        rows = daily_rows(self.table, columns, ["close", "adjusted"], findings)
        has_adjusted = any("adjusted" in row.values for row in rows)
        if "close" not in self.columns and "open" in self.columns:
            findings.notices.append("Opens are left out, as there is no raw close to set them against.")
        for written, group in groupby(rows, lambda row: row.values["symbol"]):
            own_rows = list(group)
            records = self._records(own_rows, has_adjusted, stamp(now), findings)
            if findings.problems and not self.options.skip_bad_rows:
                continue
            for symbol in _stored_spellings(writer, written):
                own = [fields | {"symbol": symbol} for fields in records]
                self._question_unit_jumps(writer, symbol, own)
                if not self.options.insist and (doubt := self._doubt(own, has_adjusted)):
                    raise implausible_data_refusal(self.table.path, f"daily prices of {symbol}", doubt)
                if symbol != written:
                    findings.notices.append(f"{written} is the same share as {symbol}, and joins its prices.")
                if writer and own:
                    self._refuse_if_stored_early(writer, symbol, own_rows)
                    findings.notices += append_prices(
                        writer,
                        own,
                        self.settings,
                        has_adjusted=has_adjusted,
                        can_restore=self.options.restore,
                    )

    def _with_symbols(self, findings: Findings) -> dict[str, list[Any]]:
        path, given = self.table.path, (self.options.symbol or "").strip().upper()
        assert path is not None
        if "symbol" in self.columns:
            if given and (others := sorted(set(self.columns["symbol"]) - {*spellings_of(given), None})):
                raise Refusal(
                    f"{path} holds prices of {others[0]}, not {given}. "
                    f"To store them as {given}, add --map {self.table.name_of('symbol')}="
                )
            # A share that the file spells in two ways is one series.
            firsts: dict[str, str] = {}
            written = filter(None, dict.fromkeys(self.columns["symbol"]))
            kept = {each: firsts.setdefault(spellings_of(each)[0], each) for each in written}
            return self.columns | {"symbol": list(map(kept.get, self.columns["symbol"]))}
        symbol = given or symbol_in_name(path)
        if not symbol:
            raise Refusal(f"Neither a column of {path} nor its name gives the symbol. Pass --symbol.")
        if not given and symbol != path.stem.upper():
            findings.notices.append(f"The symbol {symbol} is taken from the file's name.")
        return self.columns | {"symbol": [symbol] * len(self.table)}

    def _trading_days(self, symbols: list[str | None], findings: Findings) -> list[str | None]:
        """Each row's trading day on its symbol's exchange."""
        rows_of: dict[str, list[int]] = {}
        closes = [self.columns[name] for name in ("close", "adjusted") if name in self.columns]
        for row in self.stamps:
            # A download of several symbols has empty rows on the days when only the others trade.
            if (symbol := symbols[row]) and any(column[row] for column in closes):
                rows_of.setdefault(symbol, []).append(row)
        days = list(self.columns["date"])
        for symbol, rows in rows_of.items():
            name, advice = exchange_of(symbol, self.settings.exchanges), how_to_state_exchange(symbol)
            bars = Bars([self.stamps[row] for row in rows], name)
            if not self.options.insist and (doubt := bars.doubt()):
                remedy = f"Write each date as its trading day, or with its time and zone. {advice}"
                raise implausible_data_refusal(self.table.path, f"daily prices of {symbol}", doubt, remedy)
            if name is None:
                findings.notices.append(f"The hours of {symbol} are unknown, so it settles nothing. {advice}")
            elif sign := bars.sign_of_another_exchange():
                findings.notices.append(f"{symbol} is given the hours of {name}, but {sign}. {advice}")
            elif name != US_SHARES:
                findings.notices.append(f"{symbol} is given the hours of {name}.")
            for row, day in zip(rows, bars.trading_days(), strict=True):
                days[row] = day.isoformat()
                if days[row] != self.columns["date"][row]:
                    findings.count(REDATED, row)
        return days

    def _records(self, rows: list[Row], has_adjusted: bool, now: str, findings: Findings) -> list[Fields]:
        records: list[Fields] = []
        exchange = exchange_named(exchange_of(rows[0].values["symbol"], self.settings.exchanges))
        has_opens = any(row.values.get("open") for row in rows)
        for number, values in rows:
            close = values.get("close") or values["adjusted"]
            published_at = stamp(exchange.hours_on(date.fromisoformat(values["date"])).closed_at)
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

    def _refuse_if_stored_early(self, writer: Writer, symbol: str, rows: list[Row]) -> None:
        """Refuse bars that are stored under their dates as written: each would then be there twice."""
        written = self.columns["date"]
        moved = [row for row in rows if row.values["date"] != written[row.number]]
        stored = {key[1]: each for key, each in writer.versions(PRICE, [symbol]).items()} if moved else {}

        def is_stored(row: Row, day: str) -> bool:
            close = row.values.get("close") or row.values["adjusted"]
            return day in stored and is_same(stored[day][-1].fields["close"], close)

        early = [written[row.number] for row in moved if is_stored(row, written[row.number])]
        if len(early) > sum(is_stored(row, row.values["date"]) for row in moved) + len(moved) // 100:
            entries = sorted({writer.entry_id_of(stored[day][0].row_id) for day in early}, reverse=True)
            raise Refusal(
                f"The prices of {symbol} in {self.table.path} are already stored under dates that are not "
                f"their trading days, such as {early[0]}. Take them back with "
                f"{' and '.join(f'`kobo undo {entry}`' for entry in entries)}, and import the file again."
            )

    def _question_unit_jumps(self, writer: Writer | None, symbol: str, records: list[Fields]) -> None:
        """Refuse a jump that has not been accepted, and mark those that grading would otherwise distrust."""
        jumps = list(unit_jumps(records, self.settings))
        if not jumps:
            return
        needs_mark = has_minor_unit(symbol, exchange_of(symbol, self.settings.exchanges))
        stored = sorted(writer.current(PRICE, [symbol]) if writer else [], key=lambda fields: fields["date"])
        accepted = {fields["date"] for fields in stored if fields.get("is_jump_real")}
        if not needs_mark:
            accepted |= {jump.day for jump in unit_jumps(stored, self.settings)}
        if not self.options.insist and (new := [jump for jump in jumps if jump.day not in accepted]):
            raise implausible_data_refusal(
                self.table.path,
                f"daily prices of {symbol}",
                f"{new[0].description}, as it would in a split or between pence and pounds",
                "Put every price in one unit and on one adjustment.",
            )
        marked = {jump.day for jump in jumps if needs_mark}
        for fields in records:
            if fields["date"] in marked:
                fields["is_jump_real"] = True

    def _doubt(self, records: list[Fields], has_adjusted: bool) -> str | None:
        for before, after in pairwise(() if has_adjusted else records):
            if is_split_like(after["close"] / before["close"], self.settings):
                return (
                    f"the close goes from {before['close']:g} on {before['date']} to {after['close']:g} on "
                    f"{after['date']}, as it would in a split, and there is no column of adjusted closes"
                )
        return spacing_doubt([fields["date"] for fields in records])
