"""When the exchange closes, which is when a day's prices become known."""

from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo

NEW_YORK = ZoneInfo("America/New_York")


def market_close(day: date) -> datetime:
    """When a day's close becomes known."""
    return datetime.combine(day, time(16), NEW_YORK).astimezone(UTC)
