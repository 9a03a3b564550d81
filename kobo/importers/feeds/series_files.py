"""Importing the S&P 500, VIX and fed funds series: publication times, plausibility checks and storage."""

import math
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import pairwise
from statistics import median
from typing import Any

from kobo.base.clock import stamp
from kobo.importers.feeds.bar_dates import Bars
from kobo.importers.feeds.daily_rows import (
    NOT_YET_PUBLISHED,
    REDATED,
    daily_rows,
    days_between,
    implausible_data_refusal,
    is_same,
    spacing_doubt,
)
from kobo.importers.options import ImportOptions
from kobo.importers.tables.header import folded, series_named
from kobo.importers.tables.table import Table
from kobo.ledger.reading import Key, Version
from kobo.ledger.writing import Writer
from kobo.market.exchanges import US_SHARES
from kobo.market.publication import publication_time
from kobo.recording.findings import Findings
from kobo.recording.incoming_records import Row
from kobo.records.ledger_schema import MARKET_VALUE
from kobo.records.refusals import Refusal
from kobo.records.typed_records import Fields
from kobo.settings import MarketSettings

# The S&P 500 has not closed under 100 since 1980.
_INDEX_FLOOR_SINCE = "1985"
# In these years the rate stayed far above any that could be mistaken for a fraction.
_YEARS_OF_HIGH_RATES = (("1965", "2008"), ("2023", "2026"))
_HIGHEST_RATE_AS_FRACTION = 0.07
_DAYS_TO_COMPARE = 5

Versions = dict[Key, list[Version]]


def market_value(series: str, day: str, value: float, is_monthly: bool = False) -> Fields:
    start = date.fromisoformat(day).replace(day=1) if is_monthly else date.fromisoformat(day)
    return {
        "series": series,
        "date": start.isoformat(),
        "is_monthly": is_monthly,
        "value": value,
        "published_at": stamp(publication_time(series, start, is_monthly)),
    }


def append_values(writer: Writer, records: list[Fields], stored: Versions, *, can_restore: bool) -> None:
    def as_stored(fields: Fields) -> Fields:
        """Return the stored version if it differs only by rounding, so that it counts as a repeat."""
        versions = reversed(stored.get(MARKET_VALUE.key_of(fields), []))
        return next((old.fields for old in versions if is_same(old.fields["value"], fields["value"])), fields)

    writer.append(MARKET_VALUE, list(map(as_stored, records)), can_restore=can_restore)


def doubt_about(series: str, records: list[Fields], stored: Versions, settings: MarketSettings) -> str | None:
    """Return why these values are implausible for the series, or None if they are plausible."""
    new = {fields["date"]: fields["value"] for fields in records}
    if series == "fed_funds":
        return _range_doubt(new, settings.fed_funds_range) or _fraction_doubt(new)
    old = {key[1]: versions[-1].fields["value"] for key, versions in stored.items()}
    doubt = _range_doubt(new, settings.vix_range) if series == "vix" else _level_doubt(new, settings)
    ratios = [new[day] / old[day] for day in new.keys() & old.keys()]
    if not doubt and len(ratios) >= _DAYS_TO_COMPARE and abs(median(ratios) - 1) > settings.max_disagreement:
        doubt = f"it is {median(ratios):.3g} times the stored series on the same days"
    return doubt or (_jump_doubt(new, old, settings) if series == "sp500" else None)


def _range_doubt(values: dict[str, float], bounds: tuple[float, float]) -> str | None:
    for day, value in values.items():
        if not bounds[0] <= value <= bounds[1]:
            return f"{value:g} on {day} is outside {bounds[0]:g} to {bounds[1]:g}"
    return None


def _fraction_doubt(values: dict[str, float]) -> str | None:
    high = [rate for day, rate in values.items() if any(a <= day < b for a, b in _YEARS_OF_HIGH_RATES)]
    if high and 0 < median(high) < _HIGHEST_RATE_AS_FRACTION:
        return f"a rate of {median(high):g} seems to be a fraction, and percent is needed"
    return None


def _level_doubt(values: dict[str, float], settings: MarketSettings) -> str | None:
    recent = [value for day, value in values.items() if day >= _INDEX_FLOOR_SINCE]
    if recent and median(recent) < settings.min_index_level:
        return f"its values are around {median(recent):g}, far below the index"
    return None


def _jump_doubt(new: dict[str, float], old: dict[str, float], settings: MarketSettings) -> str | None:
    """Describe an implausible jump in the index, as from a slipped decimal mark or a fund's prices."""
    for (before, first), (day, second) in pairwise(sorted((old | new).items())):
        if before in new or day in new:
            allowed = math.log1p(settings.max_index_jump) + math.sqrt(days_between(before, day) / 365)
            if abs(math.log(second / first)) > allowed:
                return f"the series would go from {first:g} on {before} to {second:g} on {day}"
    return None


@dataclass
class SeriesFile:
    series: str
    table: Table
    columns: dict[str, list[Any]]
    # Each row's date with its time and zone.
    stamps: dict[int, date]
    options: ImportOptions
    settings: MarketSettings

    def store(self, writer: Writer | None, now: datetime, findings: Findings) -> None:
        rows = daily_rows(self.table, self.columns | {"date": self._days(findings)}, ["value"], findings)
        if findings.problems and not self.options.skip_bad_rows:
            return
        is_monthly = self._is_monthly([row.values["date"] for row in rows])
        if is_monthly:
            findings.notices.append("Read as monthly: each value is known once its month is over.")
        records, present = [], stamp(now)
        for number, values in rows:
            fields = market_value(self.series, values["date"], values["value"], is_monthly)
            if fields["published_at"] > present:
                findings.count(NOT_YET_PUBLISHED, number)
            else:
                records.append(fields)
        stored = writer.versions(MARKET_VALUE, [self.series]) if writer else {}
        if not self.options.insist:
            doubt = self._shape_doubt(rows) or doubt_about(self.series, records, stored, self.settings)
            if doubt:
                raise implausible_data_refusal(self.table.path, self.series, doubt)
        if writer:
            append_values(writer, records, stored, can_restore=self.options.restore)

    def _days(self, findings: Findings) -> list[str | None]:
        """Each row's date, which for an index is its trading day in New York."""
        days = list(self.columns["date"])
        if self.series == "fed_funds":
            return days
        bars = Bars(list(self.stamps.values()), US_SHARES)
        if not self.options.insist and (doubt := bars.doubt()):
            raise implausible_data_refusal(self.table.path, self.series, doubt)
        for row, day in zip(self.stamps, bars.trading_days(), strict=True):
            if days[row] != day.isoformat():
                days[row] = day.isoformat()
                findings.count(REDATED, row)
        return days

    def _shape_doubt(self, rows: list[Row]) -> str | None:
        symbols = sorted({row.values["symbol"] for row in rows if "symbol" in row.values})
        if len(symbols) > 1:
            raise Refusal(f"{self.table.path} holds several symbols, such as {symbols[0]} and {symbols[1]}.")
        if symbols and series_named(symbols[0]) != self.series:
            return f"its symbol is {symbols[0]}"
        return None if self.series == "fed_funds" else spacing_doubt([row.values["date"] for row in rows])

    def _is_monthly(self, days: list[str]) -> bool:
        is_one_a_month = len({day[:7] for day in days}) == len(days)
        if self.options.frequency:
            if self.options.frequency == "monthly" and not (self.series == "fed_funds" and is_one_a_month):
                raise Refusal(
                    f"{self.table.path}: only fed_funds with one row for each month can be monthly."
                )
            return self.options.frequency == "monthly"
        name = self.table.name_of("value")
        if self.series != "fed_funds" or not is_one_a_month or folded(name) == "dff":
            return False
        are_firsts = all(day.endswith("-01") for day in days)
        are_lasts = all((date.fromisoformat(day) + timedelta(days=1)).day == 1 for day in days)
        return (are_firsts or are_lasts) and (len(days) > 1 or name.upper() == "FEDFUNDS")
