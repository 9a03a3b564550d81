"""Parsing and formatting times. All are in UTC, and arrays and warehouse tables hold them with no zone."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time

from kobo.base.errors import KoboError

Clock = Callable[[], datetime]
Moment = datetime | date | str

_DATE_ONLY = re.compile(r"\d{4}-?\d{2}-?\d{2}")


def system_clock() -> datetime:
    return datetime.now(UTC)


def to_utc(moment: Moment, *, is_end_of_day: bool = False) -> datetime:
    """Convert a datetime, a date or ISO 8601 text to a datetime in UTC.

    A date with no time means the start of that day, or its end with `is_end_of_day`. A time with no zone is
    taken to be in UTC.
    """
    try:
        if isinstance(moment, str):
            text = moment.strip()
            moment = date.fromisoformat(text) if _DATE_ONLY.fullmatch(text) else datetime.fromisoformat(text)
        if not isinstance(moment, datetime):
            moment = datetime.combine(moment, time.max if is_end_of_day else time.min)
        return moment.replace(tzinfo=UTC) if moment.tzinfo is None else moment.astimezone(UTC)
    except (ValueError, TypeError, OverflowError):
        raise KoboError(f"{moment!r} is not a date. Write it as 2026-05-29 or 2026-05-29T14:30Z.") from None


def naive_utc(moment: datetime) -> datetime:
    """Convert to UTC and drop the time zone, as NumPy and the warehouse need."""
    return to_utc(moment).replace(tzinfo=None)


def stamp(moment: datetime) -> str:
    """Format a time as the ledger stores it. The width is fixed, so sorting the text sorts by time."""
    return naive_utc(moment).isoformat(timespec="microseconds") + "Z"
