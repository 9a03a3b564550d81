"""How agents have done over time, thinned to as many points as a chart can show."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kobo.scoring.intervals import wilson_interval
from kobo.scoring.running_sums import MOMENT
from kobo.serving.browsing.call_index import CallIndex, Cut
from kobo.serving.published import Published

_RECENT_CALLS = 50
_POINTS = 80
# A score on fewer calls has so wide an interval that it would flatten the rest of the chart.
_FEWEST_CALLS = 5
# Calls or grades that all came within this long are one evaluation, whose order says nothing.
_SHORTEST_SPAN = pd.Timedelta(days=1)


@dataclass(frozen=True)
class Trend:
    agent: str
    measure: str
    # Its columns are moment, value, low and high.
    points: pd.DataFrame


def trends(published: Published, agents: Sequence[str], cut: Cut) -> list[Trend]:
    """Credibility as it was known at each time, or where that cannot be had, the accuracy of recent calls.

    It cannot in a cut that is no context, or if dated calls were all graded at once.
    """
    index = published.once(CallIndex)
    graded = index.graded.rows
    graded = graded[index.graded.are_in(cut) & graded["agent"].isin(agents).to_numpy()]
    found = []
    if index.is_context(cut) and len(moments := _spread_over(graded["resolved_at"])):
        found = [
            Trend(agent, "Credibility", _credibility(published, agent, moments, cut)) for agent in agents
        ]
    elif len(moments := _spread_over(graded["made_at"])):
        measure = f"Right, of its last {_RECENT_CALLS} calls"
        found = [
            Trend(agent, measure, _recent_accuracy(graded[graded["agent"] == agent], moments))
            for agent in agents
        ]
    return [each for each in found if len(each.points) > 1]


def _spread_over(times: pd.Series) -> np.ndarray:
    if times.empty or times.max() - times.min() < _SHORTEST_SPAN:
        return np.array([], MOMENT)
    return pd.date_range(times.min(), times.max(), _POINTS).to_numpy(MOMENT)


def _credibility(published: Published, agent: str, moments: np.ndarray, context: Cut) -> pd.DataFrame:
    scores = published.scorer.scores(agent, moments, context)
    points = pd.DataFrame({"moment": moments, "value": scores.score, "low": scores.low, "high": scores.high})
    return points[scores.n >= _FEWEST_CALLS]


def _recent_accuracy(graded: pd.DataFrame, moments: np.ndarray) -> pd.DataFrame:
    graded = graded.sort_values("made_at")
    recent = graded[["grade", "share"]].rolling(_RECENT_CALLS)
    value, observations = recent["grade"].mean().clip(0, 1).to_numpy(), recent["share"].sum().to_numpy()
    low, high = wilson_interval(value, observations)
    made = np.searchsorted(graded["made_at"].to_numpy(MOMENT), moments, side="right")
    last = made[made >= _RECENT_CALLS] - 1
    return pd.DataFrame(
        {"moment": moments[made >= _RECENT_CALLS], "value": value[last], "low": low[last], "high": high[last]}
    )
