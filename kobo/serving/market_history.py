"""One symbol's prices and the market around them, as they were known at a moment."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cache

import numpy as np
import pandas as pd

from kobo.base.clock import stamp
from kobo.base.errors import KoboError, unknown_name
from kobo.ledger.store import Ledger
from kobo.market.exchanges import exchange_of
from kobo.market.hours import exchange_named
from kobo.market.publication import publication_time
from kobo.market.regimes import RegimeTimeline, market_regimes, regime_versions
from kobo.records.ledger_schema import MARKET_VALUE, PRICE, RecordType
from kobo.records.symbol_spellings import spellings_of
from kobo.records.typed_records import Fields
from kobo.scoring.credibility.track_records import UNKNOWN_REGIME
from kobo.scoring.running_sums import MOMENT
from kobo.settings import Settings

# A regime needs a year, and the rate's change half of one more.
_MARKET_DAYS = timedelta(days=600)
_RATE_CHANGE_DAYS = timedelta(days=182)


@dataclass(frozen=True)
class MarketView:
    symbol: str
    # Adjusted closes by date, on one basis. Empty where the last is too old to call from.
    closes: pd.Series
    regime: str
    vix: float | None
    rate: float | None
    rate_half_a_year_ago: float | None


class MarketHistory:
    def __init__(self, ledger: Ledger, settings: Settings) -> None:
        self._ledger, self._settings = ledger, settings
        self._rows = cache(self._read)
        self._market = cache(self._market_at)
        self._exchange_of = cache(lambda symbol: exchange_of(symbol, settings.market.exchanges))

    def require(self, symbol: str, fresh_at: datetime | None = None) -> None:
        if self._rows(PRICE, symbol).empty:
            with self._ledger.read() as reader:
                missing = unknown_name("symbol with prices", symbol, reader.subjects(PRICE))
            raise KoboError(f"{missing} `kobo import prices FILE` adds them.")
        last = self._rows(PRICE, symbol)["date"].iloc[-1]
        if fresh_at and (fresh_at - last).days > self._settings.market.max_gap_days:
            raise KoboError(
                f"The prices of {symbol} end on {last:%Y-%m-%d}. Import newer ones, or call past "
                "dates with `kobo replay`."
            )

    def at(self, symbol: str, moment: datetime) -> MarketView:
        prices = self._rows(PRICE, symbol)
        prices = prices[prices["known_at"] <= moment].drop_duplicates("date", keep="last")
        if len(prices):
            is_fresh = (moment - prices["date"].iloc[-1]).days <= self._settings.market.max_gap_days
            prices = prices[is_fresh & (prices["basis"] == prices["basis"].iloc[-1])]
        return MarketView(symbol, prices.set_index("date")["adjusted"].astype(float), *self._market(moment))

    def _market_at(self, moment: datetime) -> tuple[str, float | None, float | None, float | None]:
        values = self._rows(MARKET_VALUE, None)
        values = values[(values["known_at"] <= moment) & (values["date"] >= moment - _MARKET_DAYS)]
        values = values.drop_duplicates(["series", "date", "is_monthly"], keep="last").assign(
            is_correction=False
        )
        if values.empty:
            return UNKNOWN_REGIME, None, None, None
        days = market_regimes(values, moment, self._settings.regimes)
        versions = regime_versions(days, values, moment, self._settings.regimes)

        def latest(series: str, until: datetime) -> float | None:
            rows = values[(values["series"] == series) & (values["date"] <= until)]
            is_fresh = (
                len(rows)
                and (until - rows["date"].iloc[-1]).days <= self._settings.regimes.monthly_carry_days
            )
            return float(rows["value"].iloc[-1]) if is_fresh else None

        regime = RegimeTimeline(versions).at(np.array([moment], MOMENT))[0]
        return (
            regime,
            latest("vix", moment),
            latest("fed_funds", moment),
            latest("fed_funds", moment - _RATE_CHANGE_DAYS),
        )

    def _read(self, kind: RecordType, subject: str | None) -> pd.DataFrame:
        with self._ledger.read() as reader:
            versions = reader.versions(kind, subject and [subject])
            for other in spellings_of(subject) if subject else ():
                versions = versions or reader.versions(kind, [other])
        rows = []
        for found in versions.values():
            published_at = stamp(self._publication_time(kind, found[0].fields))
            for each in found:
                # A first version is known from its publication, and a correction from when it was recorded.
                is_first = each.known_at == each.fields["published_at"]
                known_at = published_at if is_first else max(each.known_at, published_at)
                rows.append(
                    each.fields | {"published_at": published_at, "known_at": known_at, "row_id": each.row_id}
                )
        frame = pd.DataFrame(rows, columns=[*kind.fields, "known_at", "row_id"])
        moments = {
            name: np.array([each.rstrip("Z") for each in frame[name]], MOMENT)
            for name in ("date", "known_at", "published_at")
        }
        return frame.assign(**moments).sort_values(["date", "row_id"])

    def _publication_time(self, kind: RecordType, fields: Fields) -> datetime:
        """The time as grading works it out. The stored one knows nothing of an exchange stated since."""
        day = date.fromisoformat(fields["date"])
        if kind is MARKET_VALUE:
            return publication_time(fields["series"], day, fields["is_monthly"])
        return exchange_named(self._exchange_of(fields["symbol"])).hours_on(day).closed_at
