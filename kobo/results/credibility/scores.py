"""The tables of credibility: today, day by day, by context, and its trend."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from datetime import datetime

import numpy as np
import pandas as pd

from kobo.records.context import CONTEXT_DIMENSIONS
from kobo.results.credibility.scorer import METHODS, Scorer
from kobo.results.credibility.tracks import tag_columns
from kobo.results.frames import typed_frame
from kobo.scoring.credibility.running_sums import DAY, FOREVER, MOMENT, distinct
from kobo.scoring.credibility.track_records import Credibility
from kobo.scoring.credibility.trend import fit_trend
from kobo.scoring.intervals import wilson_interval
from kobo.settings import Settings

_SCORE_COLUMNS = {"agent": "str", "method": "str", "score": float, "low": float, "high": float, "n": int}


def credibility_frame(scores: Iterable[Credibility]) -> pd.DataFrame:
    """The most credible agent first, and the unrated last."""
    rows = [asdict(each) | {"steps": json.dumps(each.steps)} for each in scores]
    frame = typed_frame(rows, _SCORE_COLUMNS | {"effective_n": float, "doubtful": int, "steps": "str"})
    return frame.sort_values(["method", "score", "agent"], ascending=[True, False, True], ignore_index=True)


def credibility_scores(scorer: Scorer, agents: Iterable[str], now: datetime) -> pd.DataFrame:
    return credibility_frame(
        scorer.credibility(agent, now, method=name) for agent in agents for name in METHODS
    )


def credibility_history(scorer: Scorer, agents: Iterable[str], now: datetime) -> pd.DataFrame:
    """Scores at the end of each day on which any grade arrived or changed, and now."""
    agents = sorted(agents)
    changes = [np.array([now], "datetime64[D]")]
    for track in map(scorer.track, agents):
        moments = np.concatenate([track.counts_from, track.counts_until[track.counts_until < FOREVER]])
        changes.append(moments.astype("datetime64[D]"))
    dates = distinct(np.concatenate(changes))
    day_ends = np.minimum(dates + DAY - np.timedelta64(1, "us"), np.datetime64(now, "us"))
    parts = [typed_frame([], {"date": MOMENT} | _SCORE_COLUMNS)]
    for agent in agents:
        for method in METHODS:
            scores = scorer.scores(agent, day_ends, method=method)
            is_rated = scores.n > 0
            figures = {name: getattr(scores, name)[is_rated] for name in ("score", "low", "high", "n")}
            parts.append(pd.DataFrame({"date": dates[is_rated], "agent": agent, "method": method, **figures}))
    return pd.concat(parts, ignore_index=True)


def credibility_trends(scorer: Scorer, agents: Iterable[str], now: datetime) -> pd.DataFrame:
    rows = []
    for agent in sorted(agents):
        trend = fit_trend(scorer.track(agent), np.array([now], MOMENT), scorer.settings.credibility)
        change = trend.change_ahead[0]
        if np.isnan(change):
            direction = "too little history"
        elif not trend.is_significant[0]:
            direction = "no clear trend"
        else:
            direction = "improving" if change > 0 else "declining"
        rows.append((agent, direction, change, trend.r_squared[0], trend.p_value[0]))
    columns = {
        "agent": "str",
        "direction": "str",
        "change_ahead": float,
        "r_squared": float,
        "p_value": float,
    }
    return typed_frame(rows, columns)


def accuracy_by_context(graded_calls: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """Each agent's plain accuracy in each regime, variant and value of context."""
    cuts = {name: graded_calls[name] for name in ("regime", "variant", *CONTEXT_DIMENSIONS)}
    cuts |= tag_columns(graded_calls["tags"])
    parts = [
        graded_calls.groupby(["agent", values.rename("value")])
        .agg(accuracy=("grade", "mean"), n=("grade", "size"), effective_n=("share", "sum"))
        .reset_index()
        .assign(dimension=dimension)
        for dimension, values in cuts.items()
        if dimension == "regime" or values.count()
    ]
    table = pd.concat(parts, ignore_index=True)
    low, high = wilson_interval(table["accuracy"], table["effective_n"], settings.credibility.interval_level)
    columns = {"agent": "str", "dimension": "str", "value": "str", "accuracy": float, "low": float}
    return typed_frame(
        table.assign(low=low, high=high), columns | {"high": float, "n": int, "effective_n": float}
    ).sort_values(["agent", "dimension", "value"], ignore_index=True)
