"""Settings for market data, schedules and a team's shared servers."""

from typing import Annotated
from urllib.parse import parse_qs, urlsplit
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field, ValidationInfo, field_validator, model_validator

from kobo.settings.base import Count, OpenShare, Positive, Section, Share
from kobo.settings.exchanges import ExchangeName

BROKER_PASSWORD = "KOBO_BROKER_PASSWORD"
# For each URL, the schemes that it may have and the environment variable that holds its password.
_SERVERS = {
    "database_url": (("postgresql", "postgres"), "PGPASSWORD"),
    "broker_url": (("redis", "rediss"), BROKER_PASSWORD),
}


class MarketSettings(Section):
    """Where market data is fetched from, and the checks on it."""

    fred_url: str = "https://api.stlouisfed.org/fred"
    # yfinance, none, or FILE.py:FUNCTION.
    price_source: str = "yfinance"
    timeout_seconds: Positive = 20
    attempts: Count = 3
    max_gap_days: Count = 7
    max_seam_move: Positive = 0.25
    # Imported values outside these bounds are treated as doubtful. The bounds are well beyond any value on
    # record.
    vix_range: tuple[float, float] = (7, 150)
    fed_funds_range: tuple[float, float] = (-1, 25)
    min_index_level: Positive = 90
    max_index_jump: Positive = 0.5
    max_disagreement: Positive = 0.05
    split_tolerance: OpenShare = 0.08
    # A price that moves by this factor in a day may have changed its unit, as from pence to pounds.
    unit_jump: Annotated[float, Field(gt=1)] = 50
    # By symbol, or by a pattern such as "*.QA".
    exchanges: dict[str, ExchangeName] = {}


class ScheduleSettings(Section):
    """When jobs run, as cron expressions, and how often sensors poll."""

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
    # The interval of the sensor that watches market regimes, which change slowly.
    watch_seconds: Count = 300
    # After a failed refresh the sensor waits this long, and twice as long after each further one.
    retry_seconds: Count = 60
    max_retry_seconds: Count = 3600
    inbox_quiet_seconds: Annotated[float, Field(ge=0)] = 5
    # The least time between two imports of one growing log, each of which is a run in Dagster.
    growing_log_seconds: Annotated[float, Field(ge=0)] = 60

    @field_validator("time_zone")
    @classmethod
    def _check_time_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(f"{name!r} is not a time zone such as 'Europe/London'") from None
        return name


class ServingSettings(Section):
    """How much that is newer than the last refresh is worked out in memory."""

    # With more rows than this on the questions that changed, the last refresh is served with a warning.
    max_rows: Count = 100_000
    # Up to this many calls, everything is computed anew. Beyond it only credibility is.
    small_calls: Count = 20_000
    # Calibration, the pool and the router learn again once this share of the graded questions is new.
    relearn_share: Share = 0.02


class TeamSettings(Section):
    """Servers that several machines share. With neither, everything stays in the workspace's folder."""

    database_url: str | None = None
    broker_url: str | None = None

    @field_validator("database_url", "broker_url")
    @classmethod
    def _check_server_url(cls, url: str | None, info: ValidationInfo) -> str | None:
        schemes, variable = _SERVERS[info.field_name or ""]
        if url is not None:
            parts = urlsplit(url)
            if parts.scheme not in schemes:
                raise ValueError(f"it must start with {schemes[0]}://")
            if parts.password is not None or any("password" in name for name in parse_qs(parts.query)):
                raise ValueError(f"leave the password out, and set {variable} in the environment")
        return url

    @model_validator(mode="after")
    def _check_broker_has_database(self) -> "TeamSettings":
        if self.broker_url and not self.database_url:
            raise ValueError("workers need a database_url too")
        return self
