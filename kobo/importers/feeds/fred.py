"""Fetching the market series from FRED."""

import math
from dataclasses import dataclass
from datetime import date, timedelta
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import urlopen
from xml.etree.ElementTree import Element, ParseError, fromstring

from fredapi import Fred
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from kobo.base.clock import stamp
from kobo.base.errors import KoboError
from kobo.importers.feeds.daily_rows import days_between
from kobo.importers.feeds.series_files import append_values, doubt_about, market_value
from kobo.ledger.store import Ledger
from kobo.records.ledger_schema import MARKET_VALUE
from kobo.settings import MarketSettings

FETCH = "fetch"
FRED_IDS = {"sp500": "SP500", "vix": "VIXCLS", "fed_funds": "DFF"}
# A regime needs the year before it, so a shorter imported history is filled in by the first fetch.
_SHORT_HISTORY_DAYS = 730
_FIRST_WAIT_SECONDS = 0.5


@dataclass(frozen=True)
class SeriesFetch:
    series: str
    added: int = 0
    corrected: int = 0
    entry_id: int | None = None
    error: str | None = None


@dataclass(frozen=True)
class FetchResult:
    series: list[SeriesFetch]

    @property
    def added(self) -> int:
        return sum(each.added for each in self.series)

    @property
    def errors(self) -> list[str]:
        return [each.error for each in self.series if each.error]


class _TransientFailure(Exception):
    """A transient failure, which is worth retrying."""


class _Client(Fred):
    """fredapi's client, with a request that times out and reports its HTTP status.

    fredapi has no public way to do either, short of changing the socket timeout of the whole process. So
    this overrides its private `__fetch_data`, and a test checks that fredapi still calls that method.
    """

    # Fred's initialiser is left out because it replaces the whole process's URL opener.
    def __init__(self, settings: MarketSettings, api_key: str) -> None:
        self.api_key = quote(api_key, safe="", errors="replace")
        self.root_url = settings.fred_url.rstrip("/")
        self._timeout_seconds = settings.timeout_seconds

    def _Fred__fetch_data(self, url: str) -> Element:
        try:
            with urlopen(f"{url}&api_key={self.api_key}", timeout=self._timeout_seconds) as response:
                root = fromstring(response.read())
        except HTTPError as error:
            is_transient = error.code in (408, 429) or error.code >= 500
            raise (_TransientFailure if is_transient else ValueError)(_http_message(error)) from None
        except ParseError:
            raise _TransientFailure("the reply was not XML") from None
        except (OSError, HTTPException) as error:
            raise _TransientFailure(str(getattr(error, "reason", error))) from None
        if root.tag != "observations":
            raise ValueError(root.get("message", "the reply held no observations"))
        return root


def _http_message(error: HTTPError) -> str:
    try:
        with error:
            return f"HTTP {error.code}, {fromstring(error.read()).attrib['message'].strip()}"
    except (ParseError, KeyError, OSError, HTTPException):
        return f"HTTP {error.code}"


def fetch_series(ledger: Ledger, settings: MarketSettings, api_key: str) -> FetchResult:
    """Store what is new of each series. One that fails is reported, and the others go on."""
    if not api_key.strip():
        raise KoboError("FRED needs a key. Set FRED_API_KEY.")
    fetches = []
    for series, fred_id in FRED_IDS.items():
        values = _download(settings, api_key.strip(), fred_id, _start(ledger, series, settings))
        if isinstance(values, str):
            fetches.append(SeriesFetch(series, error=f"FRED did not give {fred_id}: {values.rstrip('.')}."))
        else:
            fetches.append(_store(ledger, series, values, settings))
    return FetchResult(fetches)


def latest_day(settings: MarketSettings, api_key: str, start: date) -> str:
    """Return the day of FRED's latest VIX since `start`, by one request that stores nothing."""
    values = _download(settings.model_copy(update={"attempts": 1}), api_key, FRED_IDS["vix"], start)
    if isinstance(values, str):
        raise KoboError(f"FRED did not give the VIX: {values.rstrip('.')}.")
    if not values:
        raise KoboError(f"FRED has no VIX since {start}.")
    return max(values)


def _start(ledger: Ledger, series: str, settings: MarketSettings) -> date | None:
    """Return the first day to ask FRED for, or None to ask for the whole history."""
    with ledger.read() as reader:
        days = [day for _, day, is_monthly in reader.versions(MARKET_VALUE, [series]) if not is_monthly]
        was_fetched = any(entry.details["series"] == series for entry in reader.entries(FETCH))
    if not days or (not was_fetched and days_between(min(days), max(days)) < _SHORT_HISTORY_DAYS):
        return None
    # The last days are asked for again, since FRED revises them.
    return date.fromisoformat(max(days)) - timedelta(days=settings.max_gap_days)


def _download(
    settings: MarketSettings, api_key: str, fred_id: str, start: date | None
) -> dict[str, float] | str:
    """Return the values by date, or an error message. Nothing is raised, as an error may hold the key."""
    client = _Client(settings, api_key)
    retrying = Retrying(
        retry=retry_if_exception_type(_TransientFailure),
        stop=stop_after_attempt(settings.attempts),
        wait=wait_exponential(multiplier=_FIRST_WAIT_SECONDS, max=settings.timeout_seconds),
        reraise=True,
    )
    try:
        values = retrying(client.get_series, fred_id, observation_start=start)
        return {day.date().isoformat(): float(value) for day, value in values.items() if math.isfinite(value)}
    except Exception as error:
        return str(error).replace(client.api_key, "[key]").replace(api_key, "[key]")


def _store(ledger: Ledger, series: str, values: dict[str, float], settings: MarketSettings) -> SeriesFetch:
    with ledger.write(FETCH) as writer:
        now = stamp(writer.now)
        records = [market_value(series, day, value) for day, value in values.items()]
        records = [fields for fields in records if fields["published_at"] <= now]
        stored = writer.versions(MARKET_VALUE, [series])
        if doubt := doubt_about(series, records, stored, settings):
            return SeriesFetch(series, error=f"FRED's {FRED_IDS[series]} was not stored: {doubt}.")
        append_values(writer, records, stored, can_restore=False)
        added, corrected = writer.receipt.added.total(), writer.receipt.corrected.total()
        if added or corrected:
            writer.detail = {"series": series}
    return SeriesFetch(series, added, corrected, writer.receipt.entry_id)
