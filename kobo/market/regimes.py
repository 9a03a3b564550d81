"""Labelling each trading day with a market regime, from what was known at its close."""

from datetime import datetime
from itertools import chain

import numpy as np
import pandas as pd

from kobo.scoring.credibility.track_records import UNKNOWN_REGIME
from kobo.scoring.running_sums import DAY, MOMENT
from kobo.settings import RegimeSettings

REGIMES = (
    "high_volatility",
    "bull_low_rates",
    "bull_high_rates",
    "bear_high_rates",
    "bear_low_rates",
    "normal",
)
# A return of exactly 10% must not miss its threshold by a rounding error.
_RETURN_DECIMALS = 12
_INPUTS = ("sp500_yoy", "fed_funds", "vix")
_VALUE_KEY = ["series", "date", "is_monthly"]


def classify(
    sp500_yoy: np.ndarray, rate: np.ndarray, vix: np.ndarray, settings: RegimeSettings
) -> np.ndarray:
    """Each day's regime, by the first rule that matches. A missing input gives "unknown", not "normal"."""
    is_bull, is_bear = sp500_yoy >= settings.bull_return, sp500_yoy < settings.bear_return
    is_dear = rate >= settings.high_rate
    rules = {
        UNKNOWN_REGIME: np.isnan(sp500_yoy) | np.isnan(rate) | np.isnan(vix),
        "high_volatility": vix > settings.high_vix,
        "bull_low_rates": is_bull & ~is_dear & (vix < settings.calm_vix),
        "bull_high_rates": is_bull & is_dear,
        "bear_high_rates": is_bear & is_dear & (vix > settings.bear_vix),
        "bear_low_rates": is_bear & ~is_dear,
    }
    return np.select(list(rules.values()), list(rules), default="normal")


def market_regimes(market_values: pd.DataFrame, now: datetime, settings: RegimeSettings) -> pd.DataFrame:
    """Label every trading day, with every correction applied. The values are as in `raw_market_values`."""
    days = _label_days(_published(market_values, now).drop_duplicates(_VALUE_KEY, keep="last"), settings)
    spell = days["regime"].ne(days["regime"].shift()).cumsum()
    return days.assign(held_days=days.groupby(spell).cumcount() + 1)


def regime_versions(
    days: pd.DataFrame, market_values: pd.DataFrame, now: datetime, settings: RegimeSettings
) -> pd.DataFrame:
    """The `days` of `market_regimes`, with each label that a correction replaced and the span of each."""
    values = _published(market_values, now)
    is_correction = values["is_correction"] & values.duplicated(_VALUE_KEY)
    corrected_at = sorted(values.loc[is_correction, "known_at"].unique())

    def labels_before(moment: pd.Timestamp) -> pd.DataFrame:
        known = values[~is_correction | (values["known_at"] < moment)]
        return _label_days(known.drop_duplicates(_VALUE_KEY, keep="last"), settings)

    beliefs = chain(map(labels_before, corrected_at), [days])
    before = next(beliefs)
    changes = [before.assign(valid_from=pd.Series(pd.NaT, before.index, MOMENT))]
    for moment, after in zip(corrected_at, beliefs, strict=True):
        changes.append(after[after["regime"] != before["regime"]].assign(valid_from=moment))
        before = after
    versions = pd.concat(changes, ignore_index=True)[
        ["known_at", "expires_at", "regime", *_INPUTS, "valid_from"]
    ]
    return versions.assign(valid_to=versions.groupby("known_at")["valid_from"].shift(-1))


def _published(market_values: pd.DataFrame, now: datetime) -> pd.DataFrame:
    values = market_values[market_values["published_at"] <= now].sort_values("row_id")
    return values.assign(date=values["date"].astype(MOMENT), is_monthly=values["is_monthly"].eq(True))


def relabelled(versions: pd.DataFrame, settings: RegimeSettings) -> pd.DataFrame:
    """Label the same days again under other thresholds."""
    sp500_yoy, rate, vix = (versions[name].to_numpy(float) for name in _INPUTS)
    return versions.assign(regime=classify(sp500_yoy, rate, vix, settings))


def _label_days(values: pd.DataFrame, settings: RegimeSettings) -> pd.DataFrame:
    closes = values[values["series"].isin(["sp500", "vix"])]
    days = closes.groupby("date", as_index=False).agg(known_at=("published_at", "max"))
    dates, known_at = days["date"].to_numpy(MOMENT), days["known_at"].to_numpy(MOMENT)
    sp500, vix, rates = (values[values["series"] == name] for name in ("sp500", "vix", "fed_funds"))

    level, level_until = _carried(sp500, "published_at", known_at, dates, settings.carry_days)
    year_ago = (days["date"] - pd.DateOffset(years=1)).to_numpy(MOMENT)
    level_then, _ = _carried(sp500, "date", year_ago, year_ago, settings.carry_days)
    fear, fear_until = _carried(vix, "published_at", known_at, dates, settings.carry_days)
    daily, daily_until = _carried(
        rates[~rates["is_monthly"]], "published_at", known_at, dates, settings.carry_days
    )
    monthly, monthly_until = _carried(
        rates[rates["is_monthly"]], "published_at", known_at, dates, settings.monthly_carry_days
    )
    rate = np.where(np.isnan(daily), monthly, daily)
    sp500_yoy = np.round(level / level_then - 1, _RETURN_DECIMALS)
    return pd.DataFrame(
        {
            "date": dates,
            "regime": pd.array(classify(sp500_yoy, rate, fear, settings), dtype="str"),
            "sp500_yoy": sp500_yoy,
            "fed_funds": rate,
            "vix": fear,
            "known_at": known_at,
            "expires_at": np.minimum.reduce(
                [level_until, fear_until, np.maximum(daily_until, monthly_until)]
            ),
        }
    )


def _carried(
    series: pd.DataFrame, order: str, moments: np.ndarray, dates: np.ndarray, carry_days: int
) -> tuple[np.ndarray, np.ndarray]:
    """Carry each value forward: the last at each moment (NaN once too old), and when it expires."""
    # A weekend's rates are published together with Friday's.
    series = series.sort_values("date").sort_values(order, kind="stable")
    place = np.searchsorted(series[order].to_numpy(MOMENT), moments, side="right")
    lasts_until = series["date"].to_numpy(MOMENT) + (carry_days + 1) * DAY
    until = np.concatenate([[np.datetime64("1000-01-01", "us")], lasts_until])[place]
    value = np.concatenate([[np.nan], series["value"].to_numpy(float)])[place]
    return np.where(dates < until, value, np.nan), np.maximum(until, dates)


class RegimeTimeline:
    """Answers "which regime did we believe we were in?" for any moments."""

    def __init__(self, versions: pd.DataFrame) -> None:
        first = versions[versions["valid_from"].isna()].sort_values("known_at")
        self._known_at = first["known_at"].to_numpy(MOMENT)
        self._expires_at = first["expires_at"].to_numpy(MOMENT)
        self._labels = first["regime"].to_numpy(object)
        corrected = versions[versions["valid_from"].notna()].sort_values("valid_from")
        self._corrected_day = np.searchsorted(self._known_at, corrected["known_at"].to_numpy(MOMENT))
        self._corrected_at = corrected["valid_from"].to_numpy(MOMENT)
        self._corrected_labels = corrected["regime"].to_numpy(object)

    def at(self, moments: np.ndarray) -> np.ndarray:
        labels = np.full(len(moments), UNKNOWN_REGIME, dtype=object)
        if not len(self._known_at):
            return labels
        day = np.searchsorted(self._known_at, moments, side="right") - 1
        is_known = (day >= 0) & (moments < self._expires_at[day])
        labels[is_known] = self._labels[day[is_known]]
        for index in np.flatnonzero(np.isin(self._corrected_day, day)):
            applies = is_known & (day == self._corrected_day[index]) & (moments >= self._corrected_at[index])
            labels[applies] = self._corrected_labels[index]
        return labels
