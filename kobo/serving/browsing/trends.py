"""How agents have done over time, thinned to as many points as a chart can show."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kobo.scoring.intervals import wilson_interval
from kobo.scoring.running_sums import MOMENT
from kobo.serving.browsing.call_index import CallIndex, Cut
from kobo.serving.published import Published

RECENT_CALLS = 50
_POINTS = 80
# Grades that all came within this long are one evaluation, whose order says nothing.
_SHORTEST_SPAN = pd.Timedelta(days=1)


@dataclass(frozen=True)
class Trend:
    agent: str
    # Its columns are moment, value, low and high.
    points: pd.DataFrame


def trends(published: Published, agents: Sequence[str], cut: Cut) -> list[Trend]:
    """Credibility as it was known at each time. In a cut that is no context, the accuracy of recent calls."""
    index = published.once(CallIndex)
    graded = index.graded.rows
    graded = graded[index.graded.are_in(cut) & graded["agent"].isin(agents).to_numpy()]
    first, last = graded["resolved_at"].min(), graded["resolved_at"].max()
    if graded.empty or last - first < _SHORTEST_SPAN:
        return []
    moments = pd.date_range(first, last, _POINTS).to_numpy(MOMENT)
    found = [
        Trend(agent, _credibility(published, agent, moments, cut))
        if index.is_context(cut)
        else Trend(agent, _recent_accuracy(graded[graded["agent"] == agent], moments))
        for agent in agents
    ]
    return [each for each in found if len(each.points) > 1]


def _credibility(published: Published, agent: str, moments: np.ndarray, context: Cut) -> pd.DataFrame:
    scores = published.scorer.scores(agent, moments, context)
    points = pd.DataFrame({"moment": moments, "value": scores.score, "low": scores.low, "high": scores.high})
    return points[scores.n > 0]


def _recent_accuracy(graded: pd.DataFrame, moments: np.ndarray) -> pd.DataFrame:
    graded = graded.sort_values("resolved_at")
    recent = graded[["grade", "share"]].rolling(RECENT_CALLS)
    value, observations = recent["grade"].mean().to_numpy(), recent["share"].sum().to_numpy()
    low, high = wilson_interval(value, observations)
    known = np.searchsorted(graded["resolved_at"].to_numpy(MOMENT), moments, side="right")
    last = known[known >= RECENT_CALLS] - 1
    return pd.DataFrame(
        {"moment": moments[known >= RECENT_CALLS], "value": value[last], "low": low[last], "high": high[last]}
    )
