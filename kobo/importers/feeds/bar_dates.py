"""Finding the trading day of a daily bar that is stamped with a time.

Midnight in Hong Kong is 16:00 of the day before in UTC, so the date as written may be a day early.
"""

from calendar import SATURDAY
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from kobo.importers.cells.dates import read_moment
from kobo.market.hours import MOST_CLOSED_SHARE, ONE_DAY, Exchange, exchange_named

# Midnight in New York is also how Yahoo stamps Chicago's futures.
_NEARBY_ZONE = timedelta(hours=3)


@dataclass(frozen=True)
class Bars:
    """One symbol's or series' dates as they were written: each a date, or a time with or without a zone."""

    stamps: Sequence[date]
    exchange_name: str | None

    @property
    def _exchange(self) -> Exchange:
        return exchange_named(self.exchange_name)

    def written_days(self) -> list[date]:
        return [each.date() if isinstance(each, datetime) else each for each in self.stamps]

    def trading_days(self) -> list[date]:
        """A time with no zone is the exchange's, unless reading it as UTC fits its trading days better."""
        if self.exchange_name is None or not any(map(_has_hour, self.stamps)):
            return self.written_days()
        return min(self._days(is_utc=False), self._days(is_utc=True), key=self._closed)

    def doubt(self) -> str | None:
        """Return why the trading days cannot be told, or look a day early. None if they are clear."""
        timed = [each for each in self.stamps if isinstance(each, datetime) and _has_hour(each)]
        if self.exchange_name is None:
            zoned = [each for each in timed if each.tzinfo]
            return (
                f"the trading day of {zoned[0]} depends on the exchange, which is unknown" if zoned else None
            )
        if timed and all(map(self._is_midnight_if_utc, timed)):
            local, utc = self._days(is_utc=False), self._days(is_utc=True)
            if local != utc and self._closed(local) == self._closed(utc):
                return f"{timed[0]} has no zone, and in UTC it is the start of the next trading day"
        days = self.trading_days()
        weekends = [day for day in days if day.weekday() >= SATURDAY and not self._exchange.is_open_on(day)]
        if weekends and self._closed([day + ONE_DAY for day in days]) <= MOST_CLOSED_SHARE * len(weekends):
            return (
                f"{self.exchange_name} is closed on {weekends[0]:%A} {weekends[0]}, and the dates fit its "
                "trading days if they are a day early, as dates taken from UTC can be"
            )
        return None

    def sign_of_another_exchange(self) -> str | None:
        """Return what suggests that these are not the exchange's bars, if anything does."""
        for each in self.stamps[-1:]:
            # Any date may be written as a midnight in UTC.
            if isinstance(each, datetime) and not _has_hour(each) and (offset := each.utcoffset()):
                local = each.astimezone(self._exchange.zone).utcoffset() or timedelta(0)
                if abs(offset - local) > _NEARBY_ZONE:
                    return f"its days start in the zone {each:%z}"
        if (closed := self._closed(self.trading_days())) > max(1, MOST_CLOSED_SHARE * len(self.stamps)):
            return f"{closed:,} of its prices are on days when that is closed"
        return None

    def _days(self, *, is_utc: bool) -> list[date]:
        days = self.written_days()
        for place, each in enumerate(self.stamps):
            if isinstance(each, datetime) and _has_hour(each) and (each.tzinfo or is_utc):
                days[place] = self._exchange.trading_day_of(each.replace(tzinfo=each.tzinfo or UTC))
        return days

    def _is_midnight_if_utc(self, stamp: datetime) -> bool:
        return not stamp.tzinfo and not _has_hour(stamp.replace(tzinfo=UTC).astimezone(self._exchange.zone))

    def _closed(self, days: Sequence[date]) -> int:
        return sum(not self._exchange.is_open_on(day) for day in days)


def _has_hour(stamp: date) -> bool:
    """A midnight stands for its date, in whatever zone it is written."""
    return isinstance(stamp, datetime) and stamp.time() != time.min


def read_stamps(cells: Sequence[str], days: Sequence[Any], order: str | None) -> dict[int, date]:
    """Each row's date with its time and zone, for the rows whose `days` could be read."""
    return {
        row: date.fromisoformat(day)
        if cell == day
        else read_moment(cell.strip().rstrip("\0"), order or "mdy", allows_month=True)
        for row, (cell, day) in enumerate(zip(cells, days, strict=True))
        if day
    }
