"""Where data comes from, and when things run."""

from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field, field_validator

from kobo.settings.base import Count, OpenShare, Positive, Section


class MarketSettings(Section):
    fred_url: str = "https://api.stlouisfed.org/fred"
    # yfinance, none, or FILE.py:FUNCTION.
    price_source: str = "yfinance"
    timeout_seconds: Positive = 20
    attempts: Count = 3
    max_gap_days: Count = 7
    max_seam_move: Positive = 0.25
    # Outside these bounds an import is questioned. They sit well clear of anything on record.
    vix_range: tuple[float, float] = (7, 150)
    fed_funds_range: tuple[float, float] = (-1, 25)
    min_index_level: Positive = 90
    max_index_jump: Positive = 0.5
    max_disagreement: Positive = 0.05
    split_tolerance: OpenShare = 0.08


class ScheduleSettings(Section):
    time_zone: str = "UTC"
    daily: str = "0 6 * * *"
    weekly: str = "0 7 * * 1"
    monthly: str = "0 8 1 * *"
    nightly: str = "0 3 * * *"
    refit: str = "0 4 1,15 * *"
    digest: str = "0 8 * * *"
    report: str = "0 9 * * 1"
    sensor_seconds: Count = 15
    signal_seconds: Count = 60
    # For regimes, which change slowly.
    watch_seconds: Count = 300
    # After a failed refresh the sensor waits this long, and twice as long after each further one.
    retry_seconds: Count = 60
    max_retry_seconds: Count = 3600
    inbox_quiet_seconds: Annotated[float, Field(ge=0)] = 5

    @field_validator("time_zone")
    @classmethod
    def _is_a_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(f"{name!r} is not a time zone such as 'Europe/London'") from None
        return name
