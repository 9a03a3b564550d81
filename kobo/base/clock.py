"""Moments in time. Everything is stored in UTC; arrays and warehouse tables hold it without a zone."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time

from kobo.base.errors import KoboError

Clock = Callable[[], datetime]
Moment = datetime | date | str

_DATE_ALONE = re.compile(r"\d{4}-?\d{2}-?\d{2}")


def system_clock() -> datetime:
    return datetime.now(UTC)


def to_utc(moment: Moment, *, is_end_of_day: bool = False) -> datetime:
    """Read a moment. A date alone is that day's start, or its end; a time with no zone is UTC."""
    try:
        if isinstance(moment, str):
            text = moment.strip()
            moment = date.fromisoformat(text) if _DATE_ALONE.fullmatch(text) else datetime.fromisoformat(text)
        if not isinstance(moment, datetime):
            moment = datetime.combine(moment, time.max if is_end_of_day else time.min)
        return moment.replace(tzinfo=UTC) if moment.tzinfo is None else moment.astimezone(UTC)
    except (ValueError, TypeError, OverflowError):
        raise KoboError(f"{moment!r} is not a date. Write it as 2026-05-29 or 2026-05-29T14:30Z.") from None


def naive_utc(moment: datetime) -> datetime:
    return to_utc(moment).replace(tzinfo=None)


def stamp(moment: datetime) -> str:
    """The ledger's spelling of a moment. Its width is fixed, so text order is time order."""
    return naive_utc(moment).isoformat(timespec="microseconds") + "Z"
