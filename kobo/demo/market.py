"""A simulated market that passes through every regime."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from kobo.base.clock import naive_utc
from kobo.market.exchanges import US_SHARES
from kobo.market.hours import exchange_named
from kobo.market.regimes import classify
from kobo.settings import RegimeSettings

DAYS_A_YEAR = 261
SECTORS = {"SIMT": "technology", "SIME": "energy", "SIMF": "finance", "SIMH": "health"}
# Each phase has the year in which it starts, the index's yearly drift, the usual VIX and the interest rate.
_PHASES = np.array(
    [
        (-2.0, 0.20, 15, 1.5),
        (1.2, -0.80, 38, 0.5),
        (1.6, -0.05, 23, 0.5),
        (2.3, 0.30, 16, 3.5),
        (3.4, -0.22, 27, 5.0),
        (4.5, 0.22, 16, 4.0),
    ]
)


@dataclass(frozen=True)
class Market:
    """The market's series and each symbol's closes, with a row for each weekday.

    `year` counts from the team's first day. It starts below zero, since the market starts earlier.
    """

    days: pd.DataFrame
    closes: pd.DataFrame


def random_stream(seed: int, purpose: str) -> np.random.Generator:
    """A random stream for each purpose, so that simulating more days leaves the earlier ones unchanged."""
    return np.random.default_rng([seed, *purpose.encode()])


def simulate_market(start: date, end: date, seed: int) -> Market:
    lead_days = DAYS_A_YEAR + 10
    dates = pd.bdate_range(pd.Timestamp(start) - pd.offsets.BDay(lead_days), end)
    year = (np.arange(len(dates)) - lead_days) / DAYS_A_YEAR
    _, drift, usual_vix, rate = _PHASES[np.searchsorted(_PHASES[:, 0], year, side="right") - 1].T

    def wander(purpose: str, memory: float) -> np.ndarray:
        return lfilter([1], [1, -memory], random_stream(seed, purpose).normal(size=len(dates)))

    log_index = np.cumsum(drift / DAYS_A_YEAR) + 0.007 * wander("index", 0.97)
    days = pd.DataFrame(
        {
            "date": dates,
            "year": year,
            "closed_at": [naive_utc(exchange_named(US_SHARES).hours_on(day).closed_at) for day in dates.date],
            "sp500": np.round(3000 * np.exp(log_index), 2),
            "vix": np.round(usual_vix * np.exp(0.04 * wander("vix", 0.9)), 2),
            "fed_funds": rate,
        }
    )
    yoy = days["sp500"].pct_change(DAYS_A_YEAR).to_numpy()
    days["regime"] = classify(yoy, rate, days["vix"].to_numpy(), RegimeSettings())
    closes = {
        symbol: np.round(100 * np.exp(log_index + 0.01 * wander(symbol, 0.995)), 4) for symbol in SECTORS
    }
    return Market(days, pd.DataFrame(closes))
