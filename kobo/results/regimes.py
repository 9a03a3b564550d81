"""The tables of market regimes, and their timeline. The rules that label a day are in `market.regimes`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from kobo.market.regimes import REGIMES
from kobo.results.expectations import Suite
from kobo.results.plotting import (
    as_png,
    name_rows,
    new_axes,
)
from kobo.results.table import Column, Highlights, Table
from kobo.scoring.credibility.track_records import UNKNOWN_REGIME
from kobo.scoring.running_sums import MOMENT
from kobo.settings import Settings

_LABELS = (*REGIMES, UNKNOWN_REGIME)
_COLOURS = ("#805ad5", "#2f855a", "#68b984", "#c53030", "#ed8936", "#2b6cb0", "#a0aec0")
_REGIME_AND_INPUTS = [
    Column(
        "regime",
        "str",
        "The day's regime, from sp500_yoy, fed_funds and vix, by the thresholds in the settings "
        "section `regimes`. It is unknown if one of the three is missing.",
        is_promised=True,
    ),
    Column("sp500_yoy", float, "The S&P 500's return over the past year.", is_promised=True),
    Column("fed_funds", float, "The Fed Funds rate, in percent.", is_promised=True),
    Column("vix", float, "The VIX at the close.", is_promised=True),
]
_SPAN = [
    Column("known_at", MOMENT, "When the day's closing values were published."),
    Column("expires_at", MOMENT, "When its inputs become too old to use."),
]

MARKET_REGIMES = Table(
    "market_regimes",
    "Each trading day's regime and its inputs.",
    [
        Column("date", MOMENT, "The trading day.", is_promised=True),
        *_REGIME_AND_INPUTS,
        *_SPAN,
        Column("held_days", int, "Trading days in a row that have had this regime, including this one."),
    ],
    key=["date"],
    checks=Suite(required=["date", "regime"], one_of={"regime": _LABELS}),
    highlights=Highlights(
        order="date desc",
        figures={
            "S&P 500 return over a year": "arg_max(sp500_yoy, date)",
            "Fed Funds rate": "arg_max(fed_funds, date)",
            "VIX": "arg_max(vix, date)",
            "days in this regime": "arg_max(held_days, date)",
        },
    ),
)
REGIME_VERSIONS = Table(
    "regime_versions",
    "The days of market_regimes, with any label that a correction replaced, so that scores can look back.",
    [
        *_SPAN,
        *(replace(column, is_promised=False) for column in _REGIME_AND_INPUTS),
        Column("valid_from", MOMENT, "When a correction gave this label. Empty for the day's first label."),
        Column("valid_to", MOMENT, "When a correction replaced it, if one has."),
    ],
    checks=Suite(required=["known_at", "regime"], one_of={"regime": _LABELS}),
    highlights=Highlights(order="known_at desc, valid_from desc"),
)


def plot_regimes(market_regimes: pd.DataFrame, settings: Settings) -> bytes | None:
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num

    if market_regimes.empty:
        return None
    days = market_regimes.sort_values("date", ignore_index=True)
    # One input often reaches decades further back than the others, and those years are all unknown.
    days = days.iloc[int(days["regime"].ne(UNKNOWN_REGIME).argmax()) :]
    starts = date2num(days["date"].to_numpy())
    # A day's bar reaches the next trading day, but not across a hole in the data.
    ends = np.minimum(np.append(starts[1:], starts[-1] + 1), starts + settings.regimes.carry_days)
    is_new = days["regime"].ne(days["regime"].shift()).to_numpy() | (starts > np.append(0, ends[:-1]))
    spells = (
        days.assign(start=starts, end=ends)
        .groupby(is_new.cumsum())
        .agg(regime=("regime", "first"), start=("start", "first"), end=("end", "last"))
    )
    last = days.iloc[-1]
    axes = new_axes(f"Market regime by trading day ({last['regime']} on {last['date']:%Y-%m-%d})", 3)
    for row, (regime, colour) in enumerate(zip(_LABELS, _COLOURS, strict=True)):
        own = spells[spells["regime"] == regime]
        bars = list(zip(own["start"], own["end"] - own["start"], strict=True))
        axes.broken_barh(bars, (row - 0.35, 0.7), color=colour, linewidth=0.3)
    name_rows(axes, list(_LABELS))
    locator = AutoDateLocator(minticks=3)
    axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))
    axes.set_xlim(starts[0] - 2, ends[-1] + 2)
    axes.grid(axis="x", alpha=0.3)
    return as_png(axes)
