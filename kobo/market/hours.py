"""When each exchange opens and closes. A day's prices become known at its close."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from kobo.market.exchanges import ROUND_THE_CLOCK
from kobo.settings.exchanges import CURRENCIES, DailyHours, daily_hours

NEW_YORK = ZoneInfo("America/New_York")
ONE_DAY = timedelta(days=1)
# Holidays that a source fills in stay well under this share of a series. Weekends are over it.
MOST_CLOSED_SHARE = 0.1
_FRIDAY = 4
# A calendar takes about as long to build for these years as for one.
_YEARS_AT_ONCE = 40
_FIRST_YEAR, _LAST_YEAR = 1920, 2079


class TradingHours(NamedTuple):
    """One day's open and close, in UTC."""

    opened_at: datetime
    closed_at: datetime


class Exchange(ABC):
    zone: ZoneInfo

    @abstractmethod
    def is_open_on(self, day: date) -> bool: ...

    @abstractmethod
    def hours_on(self, day: date) -> TradingHours:
        """A day on which it is closed gets the regular hours, since a file may have a price for it."""

    def close_before(self, day: date) -> datetime:
        """The close of the last trading day before this one."""
        day -= ONE_DAY
        while not self.is_open_on(day):
            day -= ONE_DAY
        return self.hours_on(day).closed_at

    def trading_day_of(self, moment: datetime) -> date:
        """The local date, or the next if that day's trading has begun, as it does overnight for futures."""
        day = moment.astimezone(self.zone).date()
        return day + ONE_DAY if moment >= self.hours_on(day + ONE_DAY).opened_at else day


@cache
def exchange_named(name: str | None) -> Exchange:
    """An exchange that is not known gets the whole day in UTC, by whose end every exchange has closed."""
    if name == CURRENCIES:
        return _Currencies()
    if hours := daily_hours(name or ""):
        return _FixedHours(hours)
    return _Calendar(name or ROUND_THE_CLOCK)


class _FixedHours(Exchange):
    """The same hours on any day of the week."""

    def __init__(self, hours: DailyHours) -> None:
        self.zone, self._hours = hours.zone, hours

    def is_open_on(self, day: date) -> bool:
        return True

    def hours_on(self, day: date) -> TradingHours:
        midnight = datetime.combine(day, time.min, self.zone)
        opens, closes = midnight + self._hours.opens, midnight + self._hours.closes
        return TradingHours(opens.astimezone(UTC), closes.astimezone(UTC))


class _Currencies(_FixedHours):
    """Yahoo's day for a currency pair is London's, and the week's trading ends at 17:00 in New York."""

    def __init__(self) -> None:
        super().__init__(DailyHours(ZoneInfo("Europe/London"), timedelta(0), ONE_DAY))

    def is_open_on(self, day: date) -> bool:
        return day.weekday() <= _FRIDAY

    def hours_on(self, day: date) -> TradingHours:
        hours = super().hours_on(day)
        if day.weekday() != _FRIDAY:
            return hours
        return hours._replace(closed_at=datetime.combine(day, time(17), NEW_YORK).astimezone(UTC))


class _Calendar(Exchange):
    """A calendar of exchange_calendars. Beyond the years that it covers, its regular week and hours serve."""

    def __init__(self, name: str) -> None:
        # Imported here because it is slow to load, and most commands need no hours.
        from exchange_calendars import get_calendar

        self._recent = get_calendar(name)
        self.zone = self._recent.tz
        self._hours = _hours_by_day(self._recent)
        self._spans = [(min(self._hours), max(self._hours))]
        self._tried_years: set[int] = set()

    def is_open_on(self, day: date) -> bool:
        return day in self._hours if self._covers(day) else self._recent.weekmask[day.weekday()] == "1"

    def hours_on(self, day: date) -> TradingHours:
        if day in self._hours or (self._covers(day) and day in self._hours):
            return self._hours[day]
        calendar = self._recent
        return TradingHours(
            self._regular(calendar.open_times, day, calendar.open_offset),
            self._regular(calendar.close_times, day, calendar.close_offset),
        )

    def _regular(self, times: Sequence[tuple[Any, time]], day: date, offset_days: int) -> datetime:
        in_force = [clock for since, clock in times if since is None or since.date() <= day] or [times[0][1]]
        return datetime.combine(day + timedelta(days=offset_days), in_force[-1], self.zone).astimezone(UTC)

    def _covers(self, day: date) -> bool:
        """Whether the calendar knows this day. Years beyond its recent ones are built when first needed."""
        if any(first <= day <= last for first, last in self._spans):
            return True
        year = day.year - (day.year - _FIRST_YEAR) % _YEARS_AT_ONCE
        if year not in self._tried_years and _FIRST_YEAR <= year <= _LAST_YEAR:
            self._add(date(year, 1, 1), date(year + _YEARS_AT_ONCE - 1, 12, 31))
            self._tried_years.add(year)
        return any(first <= day <= last for first, last in self._spans)

    def _add(self, first: date, last: date) -> None:
        earliest, latest = self._recent.bound_min(), self._recent.bound_max()
        first = max(first, earliest.date()) if earliest else first
        last = min(last, latest.date()) if latest else last
        if first < last:
            self._hours |= _hours_by_day(type(self._recent)(start=first, end=last))
            self._spans.append((first, last))


def _hours_by_day(calendar: Any) -> dict[date, TradingHours]:
    opens, closes = (each.dt.to_pydatetime() for each in (calendar.opens, calendar.closes))
    return dict(zip(calendar.sessions.date, map(TradingHours, opens, closes), strict=True))
