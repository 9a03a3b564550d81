"""The tables of each agent's credibility, today and day by day, and the plot of today's."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from datetime import datetime

import numpy as np
import pandas as pd

from kobo.results.credibility.scorer import METHODS, Scorer
from kobo.results.expectations import Suite
from kobo.results.plotting import (
    BLUE,
    MOST_AGENTS,
    as_png,
    axes_for_agents,
    name_rows,
)
from kobo.results.table import Column, Highlights, Table
from kobo.scoring.credibility.track_records import Credibility, TrackRecord
from kobo.scoring.running_sums import DAY, FOREVER, MOMENT, distinct
from kobo.settings import Settings

_MOST_AGENT_DAYS = 500_000
_FIGURES = ("score", "low", "high", "n")
_SCORE_COLUMNS = [
    Column("agent", "str", "The agent's name.", is_promised=True),
    Column(
        "method", "str", "simple (the plain mean), multi_factor, or adaptive (the default).", is_promised=True
    ),
    Column("score", float, "The chance that its next call is right. Empty if unrated.", is_promised=True),
    Column("low", float, "The lower end of the score's interval.", is_promised=True),
    Column("high", float, "The upper end of the score's interval.", is_promised=True),
    Column("n", int, "How many graded calls the score rests on.", is_promised=True),
]

CREDIBILITY_SCORES = Table(
    "credibility_scores",
    "The chance that each agent's next call is right, by each method, with its interval and steps.",
    [
        *_SCORE_COLUMNS,
        Column(
            "effective_n",
            float,
            "How many independent observations the calls are worth, after decay and overlap.",
        ),
        Column("doubtful", int, "How many of the calls have an imported grade that is in doubt."),
        Column("steps", "str", "The score after each step of the method, as a JSON object."),
    ],
    key=["agent", "method"],
    checks=Suite(
        required=["agent", "n"],
        shares=["score", "low", "high"],
        counts=["n"],
        one_of={"method": METHODS},
        ordered=[("low", "high")],
    ),
    highlights=Highlights(
        rows="method = $method",
        order="score desc, agent",
        figures={"rated agents": "count(score)", "mean credibility": "avg(score)"},
        figure_by_row=("'credibility of ' || agent", "score"),
    ),
)
CREDIBILITY_HISTORY = Table(
    "credibility_history",
    "Each agent's credibility day by day, from what was known on the day.",
    [
        Column("date", MOMENT, "The day. The score is as of the end of that day.", is_promised=True),
        *_SCORE_COLUMNS,
    ],
    checks=Suite(
        required=["date", "score", "low", "high"], shares=["score", "low", "high"], ordered=[("low", "high")]
    ),
    highlights=Highlights(rows="method = $method", order="date desc, score desc"),
)


def credibility_frame(scores: Iterable[Credibility]) -> pd.DataFrame:
    """Scores as rows of `credibility_scores`: by method, the most credible first and the unrated last."""
    rows = [asdict(each) | {"steps": json.dumps(each.steps)} for each in scores]
    frame = CREDIBILITY_SCORES.frame(rows)
    return frame.sort_values(["method", "score", "agent"], ascending=[True, False, True], ignore_index=True)


def credibility_scores(scorer: Scorer, agents: Iterable[str], now: datetime) -> pd.DataFrame:
    return credibility_frame(
        scorer.credibility(agent, now, method=name) for agent in agents for name in METHODS
    )


def credibility_history(scorer: Scorer, agents: Iterable[str], now: datetime) -> pd.DataFrame:
    """Each rated agent's scores at the end of every day on which one of its team's grades arrived or changed.

    Today is among the days, with the scores as they stand now. Where a team's agents times its days exceed
    `_MOST_AGENT_DAYS`, an agent has only the days of its own grades, and the last of each month.
    """
    dates_of_team: dict[str | None, tuple[np.ndarray, bool]] = {}
    labels, parts = [], []
    for agent in sorted(agents):
        if (team := scorer.team_of(agent)) not in dates_of_team:
            dates_of_team[team] = _shared_days(scorer, scorer.teammates(agent), now)
        dates, is_thinned = dates_of_team[team]
        if is_thinned:
            dates = np.union1d(dates, _days_of_change([scorer.track(agent)], now))
        day_ends = np.minimum(dates + DAY - np.timedelta64(1, "us"), np.datetime64(now, "us"))
        for method in METHODS:
            figures = scorer.history(agent, day_ends, method).T
            labels.append((agent, method))
            parts.append([each[figures[-1] > 0] for each in (dates, *figures)])
    if not parts:
        return CREDIBILITY_HISTORY.frame([])
    columns = dict(zip(("date", *_FIGURES), map(np.concatenate, zip(*parts, strict=True)), strict=True))
    named = pd.DataFrame(labels, columns=["agent", "method"], dtype="str")
    rows = named.take(np.repeat(np.arange(len(parts)), [len(part[0]) for part in parts]))
    return CREDIBILITY_HISTORY.frame(rows.reset_index(drop=True).assign(**columns))


def _shared_days(scorer: Scorer, team: list[str], now: datetime) -> tuple[np.ndarray, bool]:
    """The days that every agent of a team has, and whether some were left out."""
    dates = _days_of_change(map(scorer.track, team), now)
    if len(dates) * len(team) <= _MOST_AGENT_DAYS:
        return dates, False
    month = dates.astype("datetime64[M]")
    return dates[np.append(month[1:] > month[:-1], True)], True


def _days_of_change(tracks: Iterable[TrackRecord], now: datetime) -> np.ndarray:
    changes = [np.array([now], MOMENT)]
    for track in tracks:
        changes += [track.counts_from, track.counts_until[track.counts_until < FOREVER]]
    return distinct(np.concatenate(changes).astype("datetime64[D]"))


def plot_credibility(credibility_scores: pd.DataFrame, settings: Settings) -> bytes | None:
    rules = settings.credibility
    rated = credibility_scores[credibility_scores["method"] == rules.method].dropna(subset="score")
    if rated.empty:
        return None
    shown = rated.nlargest(MOST_AGENTS, "n").sort_values("score", ascending=False)
    title = f"Credibility ({rules.method}) with {rules.interval_level * 100:g}% intervals"
    axes = axes_for_agents(title, len(shown), len(rated))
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
