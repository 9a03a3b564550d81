"""The table of whether each agent is improving or declining."""

from collections.abc import Iterable
from datetime import datetime

import numpy as np
import pandas as pd

from kobo.results.credibility.scorer import Scorer
from kobo.results.expectations import Suite
from kobo.results.table import Column, Highlights, Table
from kobo.scoring.credibility.trend import fit_trend
from kobo.scoring.running_sums import MOMENT

CREDIBILITY_TRENDS = Table(
    "credibility_trends",
    "Whether each agent is improving or declining.",
    [
        Column("agent", "str", "The agent's name."),
        Column("direction", "str", "improving, declining, no clear trend, or too little history."),
        Column(
            "change_ahead", float, "The change in accuracy expected over `credibility.trend_ahead_days` days."
        ),
        Column("r_squared", float, "The R² of the regression of its accuracy on time."),
        Column("p_value", float, "The p-value of that regression's slope."),
    ],
    key=["agent"],
    checks=Suite(required=["agent", "direction"], shares=["p_value"]),
    highlights=Highlights(order="p_value"),
)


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
    return CREDIBILITY_TRENDS.frame(rows)
