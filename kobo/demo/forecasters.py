"""Three simulated forecasters of a number: how many orders the fund will take each week."""

from dataclasses import dataclass
from datetime import date, datetime

import numpy as np
import pandas as pd
from scipy.stats import norm

from kobo.demo.market import random_stream

_USUAL_ORDERS = 1200
_LEVELS = (0.1, 0.5, 0.9)


@dataclass(frozen=True)
class SimulatedForecaster:
    name: str
    # Each is a share of the true number: its usual error, the error that it admits to, and its lean.
    error: float
    stated_error: float
    bias: float = 0.0


CAREFUL = SimulatedForecaster("careful_planner", error=0.04, stated_error=0.04)
OPTIMIST = SimulatedForecaster("optimist", error=0.05, stated_error=0.05, bias=0.08)
TOO_SURE = SimulatedForecaster("too_sure", error=0.05, stated_error=0.02)


def make_forecasts(since: date, now: datetime, seed: int) -> pd.DataFrame:
    """A forecast by each on every Monday, with the week's true `orders`. The latest week is still open."""
    mondays = pd.date_range(since, now, freq="W-MON")
    orders = np.round(_USUAL_ORDERS * np.exp(0.15 * random_stream(seed, "orders").normal(size=len(mondays))))
    weeks = pd.DataFrame(
        {
            "question": "Orders in the week of " + mondays.strftime("%Y-%m-%d"),
            "domain": "operations",
            "unit": "orders",
            "made_at": mondays,
            "known_at": mondays + pd.Timedelta(days=7),
            "orders": orders,
        }
    )
    forecasts = []
    for each in (CAREFUL, OPTIMIST, TOO_SURE):
        luck = random_stream(seed, each.name).normal(size=len(weeks))
        middle = orders * (1 + each.bias + each.error * luck)
        quantiles = {
            f"q{level}": np.round(middle + orders * each.stated_error * norm.ppf(level)) for level in _LEVELS
        }
        forecasts.append(weeks.assign(agent=each.name, **quantiles))
    return pd.concat(forecasts, ignore_index=True)


def known_outcomes(forecasts: pd.DataFrame, now: datetime) -> pd.DataFrame:
    ended = forecasts[forecasts["known_at"] <= now].drop_duplicates("question")
    return pd.DataFrame(
        {"question": ended["question"], "outcome": ended["orders"], "resolved_at": ended["known_at"]}
    )
