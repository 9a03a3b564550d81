"""Pictures of the result tables. Each gives a PNG, or None when there is nothing to draw."""

import numpy as np
import pandas as pd

from kobo.market.regimes import REGIMES
from kobo.results.credit.attributions import SKILL
from kobo.results.plotting import BLUE, GREY, RED, as_png, name_rows, new_axes
from kobo.scoring.credibility.track_records import UNKNOWN_REGIME
from kobo.settings import Settings

_MOST_AGENTS = 30
_REGIME_COLOURS = dict(
    zip(
        (*REGIMES, UNKNOWN_REGIME),
        ("#805ad5", "#2f855a", "#68b984", "#c53030", "#ed8936", "#2b6cb0", "#a0aec0"),
        strict=True,
    )
)


def regime_timeline(market_regimes: pd.DataFrame, settings: Settings) -> bytes | None:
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
    for row, (regime, colour) in enumerate(_REGIME_COLOURS.items()):
        own = spells[spells["regime"] == regime]
        bars = list(zip(own["start"], own["end"] - own["start"], strict=True))
        axes.broken_barh(bars, (row - 0.35, 0.7), color=colour, linewidth=0.3)
    name_rows(axes, list(_REGIME_COLOURS))
    locator = AutoDateLocator(minticks=3)
    axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))
    axes.set_xlim(starts[0] - 2, ends[-1] + 2)
    axes.grid(axis="x", alpha=0.3)
    return as_png(axes)


def credibility_with_intervals(credibility_scores: pd.DataFrame, settings: Settings) -> bytes | None:
    rules = settings.credibility
    rated = credibility_scores[credibility_scores["method"] == rules.method].dropna(subset="score")
    if rated.empty:
        return None
    shown = rated.nlargest(_MOST_AGENTS, "n").sort_values("score", ascending=False)
    title = f"Credibility ({rules.method}) with {rules.interval_level * 100:g}% intervals"
    axes = new_axes(title + _selection(len(shown), len(rated)), _height(len(shown)))
    rows = range(len(shown))
    axes.hlines(rows, shown["low"], shown["high"], color=BLUE, linewidth=2, alpha=0.5)
    axes.plot(shown["score"], rows, "o", color=BLUE, markersize=5, clip_on=False)
    name_rows(axes, shown["agent"].tolist())
    figures = [f"{score:.2f}  n={n:,}" for score, n in zip(shown["score"], shown["n"], strict=True)]
    beside = axes.secondary_yaxis("right")
    beside.set_yticks(rows, figures, fontsize=9)
    beside.tick_params(length=0, pad=8)
    beside.spines["right"].set_visible(False)
    axes.set(xlim=(0, 1), xlabel="Chance that the next call is right")
    axes.grid(axis="x", alpha=0.3)
    return as_png(axes)


def credit_with_intervals(credit_by_agent: pd.DataFrame, settings: Settings) -> bytes | None:
    skill = credit_by_agent[credit_by_agent["game"] == SKILL]
    if skill.empty:
        return None
    shown = skill.nlargest(_MOST_AGENTS, "n").sort_values("mean", ascending=False)
    level = settings.credibility.interval_level
    title = f"Credit for each question (skill game) with {level * 100:g}% intervals"
    axes = new_axes(title + _selection(len(shown), len(skill)), _height(len(shown)) + 0.2)
    rows = range(len(shown))
    colours = np.select([shown["is_null_player"], shown["mean"] > 0], [GREY, BLUE], RED)
    axes.barh(rows, shown["mean"], height=0.65, color=colours.tolist(), alpha=0.7)
    axes.hlines(rows, shown["low"], shown["high"], color="black", linewidth=1)
    axes.axvline(0, color="black", linewidth=0.6)
    name_rows(axes, shown["agent"].tolist())
    axes.locator_params(axis="x", nbins=6)
    axes.set_xlabel("Mean gain in the team's Brier score\nGrey: cannot be told from zero")
    axes.grid(axis="x", alpha=0.3)
    return as_png(axes)


def _selection(shown: int, total: int) -> str:
    return f"\nThe {shown} of {total:,} agents with the most graded calls" if shown < total else ""


def _height(rows: int) -> float:
    return 1.3 + 0.24 * rows
