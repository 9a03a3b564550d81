"""How kobo.toml states an exchange: by the name of its calendar, or as a time zone and trading hours."""

import re
from contextlib import suppress
from datetime import timedelta
from typing import Annotated, NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator

CURRENCIES = "FX"
_CLOCK = r"([01]?\d|2[0-3]|24(?=:00)):([0-5]\d)"
_HOURS = re.compile(rf"(\S+) {_CLOCK} ?- ?{_CLOCK}")


class DailyHours(NamedTuple):
    """The open and the close, counted on the local clock from the midnight that starts a trading day."""

    zone: ZoneInfo
    opens: timedelta
    closes: timedelta


def daily_hours(text: str) -> DailyHours | None:
    """Read "Asia/Qatar 09:30-13:15". An open that is not before the close is on the evening before."""
    if found := _HOURS.fullmatch(text):
        opens, closes = (timedelta(hours=int(found[at]), minutes=int(found[at + 1])) for at in (2, 4))
        with suppress(ZoneInfoNotFoundError, ValueError, OSError):
            return DailyHours(ZoneInfo(found[1]), opens - timedelta(days=opens >= closes), closes)
    return None


def _checked(text: str) -> str:
    if daily_hours(text):
        return text
    # Imported here because it is slow to load, and most workspaces state no exchange.
    from exchange_calendars import get_calendar_names

    names = {name.upper(): name for name in (CURRENCIES, *get_calendar_names())}
    if text.upper() not in names:
        raise ValueError(
            f"{text!r} is not an exchange. Give a calendar's name, such as XHKG, XLON, 24/7 or FX, "
            "or a time zone and hours, such as 'Asia/Qatar 09:30-13:15'"
        )
    return names[text.upper()]


ExchangeName = Annotated[str, AfterValidator(_checked)]
