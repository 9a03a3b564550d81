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
    """Where market data is fetched from, and the checks on it. See docs/reference/importing.md."""

    # The address of FRED's API, which serves the S&P 500, the VIX and the Fed Funds rate.
    fred_url: str = "https://api.stlouisfed.org/fred"
    # Where a refresh fetches prices: "yfinance", "none", or your own "FILE.py:FUNCTION".
    price_source: str = "yfinance"
    # How long to wait for an answer from FRED.
    timeout_seconds: Positive = 20
    # How many times a request to FRED is tried.
    attempts: Count = 3
    # A call is not graded from prices if, within its horizon, two successive prices are more than this many
    # days apart.
    max_gap_days: Count = 7
    # Two downloads of prices that share no day are joined only if the close moves by less than this share
    # between them.
    max_seam_move: Positive = 0.25
    # An imported VIX outside these bounds is refused without `--insist`. They are well beyond any value on
    # record.
    vix_range: tuple[float, float] = (7, 150)
    # The same for the Fed Funds rate, in percent.
    fed_funds_range: tuple[float, float] = (-1, 25)
    # An imported S&P 500 whose median is under this is refused without `--insist`.
    min_index_level: Positive = 90
    # A jump in the S&P 500 of more than this share is refused without `--insist`. More is allowed the further
    # apart the two dates are.
    max_index_jump: Positive = 0.5
    # An imported series is refused without `--insist` if it typically differs from the stored values by more
    # than this share.
    max_disagreement: Positive = 0.05
    # A jump in price looks like a stock split if its ratio is 3 to 2, or 2 to 1 or more. The ratio may be off
    # by this share.
    split_tolerance: OpenShare = 0.08
    # A price that moves by this factor in a day may have changed its unit, as from pence to pounds.
    unit_jump: Annotated[float, Field(gt=1)] = 50
    # The exchange of a symbol, or of a pattern such as `"*.QA"`: a calendar's name such as "XHKG", or a time
    # zone and hours such as "Asia/Qatar 09:30-13:15".
    exchanges: dict[str, ExchangeName] = {}


class ScheduleSettings(Section):
    """When `kobo up` runs jobs, as cron lines, and how often sensors poll. See docs/reference/pipeline.md."""

    # The time zone of the cron lines, such as "Europe/London".
    time_zone: str = "UTC"
    # The daily refresh.
    daily: str = "0 6 * * *"
    # The weekly refresh.
    weekly: str = "0 7 * * 1"
    # The monthly refresh, and the review of the month that has just ended.
    monthly: str = "0 8 1 * *"
    # The evaluation on the golden cases.
    nightly: str = "0 3 * * *"
    # The job that does what `kobo refit` does.
    refit: str = "0 4 1,15 * *"
    # The digest of what waits for a person.
    digest: str = "0 8 * * *"
    # The week's report of tasks, councils and spending.
    report: str = "0 9 * * 1"
    # How often sensors look for new records and files, and for councils and tasks that are due.
    sensor_seconds: Count = 15
    # How often sensors look for signals to raise, and for scheduled jobs that were missed.
    signal_seconds: Count = 60
    # How often a sensor looks for a change of market regime.
    watch_seconds: Count = 300
    # After a failed run the sensor waits this long, and twice as long after each further failure.
    retry_seconds: Count = 60
    # The longest that this wait may grow.
    max_retry_seconds: Count = 3600
    # How long a file in the inbox must stay unchanged before it is imported.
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
    """How records newer than the last refresh are taken in. See docs/explanations/between-refreshes.md."""

    # The most ledger rows that KOBO grades again in memory. If the questions that changed since the last
    # refresh have more rows, you get the last refresh's results and a warning.
    max_rows: Count = 100_000
    # In a workspace with up to this many calls, every result is brought up to date in memory. In a larger one
    # only credibility is, and the other results wait for a refresh.
    small_calls: Count = 20_000
    # Calibration, the pool and the router learn again once this share of the graded questions is new.
    relearn_share: Share = 0.02


class TeamSettings(Section):
    """The servers that several machines share, if there are any. See docs/reference/team-mode.md."""

    # The PostgreSQL database, with no password. While it is unset, everything stays in the workspace's
    # folder.
    database_url: str | None = None
    # The Redis server that hands runs to workers, with no password. It needs `database_url`.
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
