"""When a value of the S&P 500, the VIX or the Fed Funds rate becomes known."""

from calendar import SATURDAY
from datetime import UTC, date, datetime, time, timedelta
from functools import cache

from kobo.base.clock import to_utc
from kobo.market.exchanges import US_SHARES
from kobo.market.hours import NEW_YORK, ONE_DAY, exchange_named

# The New York Fed publishes each day's rate at about this time on its next business day.
_RATE_PUBLISHED = time(9)


def publication_time(series: str, day: date, is_monthly: bool) -> datetime:
    if is_monthly:
        return to_utc((day.replace(day=1) + timedelta(days=31)).replace(day=1))
    if series != "fed_funds":
        return exchange_named(US_SHARES).hours_on(day).closed_at
    day += ONE_DAY
    while day.weekday() >= SATURDAY or day in _fed_holidays():
        day += ONE_DAY
    return datetime.combine(day, _RATE_PUBLISHED, NEW_YORK).astimezone(UTC)


@cache
def _fed_holidays() -> frozenset[date]:
    """The federal holidays, except that the Fed stays open on the Friday before one that is on a Saturday."""
    from pandas.tseries.holiday import USFederalHolidayCalendar

    holidays = USFederalHolidayCalendar().holidays("1954-01-01", "2080-01-01")
    moved_to_friday = {(12, 31), (6, 18), (7, 3), (11, 10), (12, 24)}
    return frozenset(day for day in holidays.date if (day.month, day.day) not in moved_to_friday)
