"""One agent's profile: its history, calibration, credit and reviews, gathered from the result tables."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from kobo.base.errors import unknown_name
from kobo.scoring.forecasts.metrics import confidence_bin
from kobo.serving.leaderboard import leaderboard
from kobo.serving.published import Published
from kobo.warehouse.snapshot import Snapshot

Row = dict[str, Any]
_HISTORY_POINTS = 150
_MOST_CONTEXTS = 40
_SMALL_TABLES = ("accuracy_by_context", "credit_by_agent", "override_rates", "autonomy_scores")


@dataclass(frozen=True)
class AgentProfile:
    # Its row of the leaderboard.
    standing: Row
    # Its credibility over time, thinned to a number of points that a chart can show.
    history: list[Row]
    # Its accuracy in each regime, and then in the other contexts with the most calls.
    contexts: list[Row]
    # The points of its reliability diagram: the mean confidence `said`, the share `right`, and `n`.
    calibration_bins: list[Row]
    # Its rows of calibration_summary, credit_by_agent and autonomy_scores.
    calibration: list[Row]
    credit: list[Row]
    autonomy: list[Row]
    # Its row of override_rates, if it has one.
    override_rates: Row | None
    review_count: int
    override_count: int


class AgentProfiles:
    """Builds each agent's profile once for a snapshot. Get it with `published.once(AgentProfiles)`."""

    def __init__(self, published: Published) -> None:
        self._published = published
        self._standings = {row["agent"]: row for row in published.once(leaderboard)}
        self._rows = _rows_by_agent(published.snapshot)
        self._profiles: dict[str, AgentProfile] = {}

    def of(self, agent: str) -> AgentProfile:
        if agent not in self._standings:
            raise unknown_name("agent", agent, self._standings)
        if agent not in self._profiles:
            self._profiles[agent] = self._build(agent)
        return self._profiles[agent]

    def _build(self, agent: str) -> AgentProfile:
        snapshot, rows = self._published.snapshot, self._rows[agent]
        contexts = sorted(
            rows["accuracy_by_context"],
            key=lambda row: (row["dimension"] != "regime", row["dimension"], -row["n"]),
        )
        reviews = self._published.scorer.reviews(agent)
        is_current = reviews.counts_until > np.datetime64(snapshot.computed_at)
        return AgentProfile(
            standing=self._standings[agent],
            history=_history(snapshot, agent),
            contexts=contexts[:_MOST_CONTEXTS],
            calibration_bins=rows["calibration_bins"],
            calibration=rows["calibration_summary"],
            credit=rows["credit_by_agent"],
            autonomy=rows["autonomy_scores"],
            override_rates=next(iter(rows["override_rates"]), None),
            review_count=int(is_current.sum()),
            override_count=int(reviews.is_override[is_current].sum()),
        )


def _rows_by_agent(snapshot: Snapshot) -> dict[str, dict[str, list[Row]]]:
    """Each agent's rows of each table. A table is read whole, since a filtered read costs nearly as much."""
    tables = {name: snapshot.table(name) for name in _SMALL_TABLES if name in snapshot.files}
    summary = snapshot.table("calibration_summary", scope_kind="agent")
    tables["calibration_summary"] = summary.rename(columns={"scope": "agent"})
    tables["calibration_bins"] = _calibration_bins(snapshot)
    rows: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for name, table in tables.items():
        for row in table.to_dict("records"):
            rows[row["agent"]][name].append(row)
    return rows


def _calibration_bins(snapshot: Snapshot) -> pd.DataFrame:
    """The same calls in the same bins as the calibration error of `calibration_summary`."""
    calls = snapshot.table("calibrated_calls", ["agent", "confidence", "calibrated", "grade"]).dropna()
    bins = confidence_bin(calls["confidence"].to_numpy(), snapshot.settings.metrics.ece_bins)
    return (
        calls.assign(bin=bins)
        .groupby(["agent", "bin"], as_index=False)
        .agg(said=("confidence", "mean"), right=("grade", "mean"), n=("grade", "size"))
    )


def _history(snapshot: Snapshot, agent: str) -> list[Row]:
    method = snapshot.settings.credibility.method
    days = snapshot.table("credibility_history", ["date", "score", "low", "high"], agent=agent, method=method)
    evenly_spaced = np.linspace(0, len(days) - 1, min(len(days), _HISTORY_POINTS)).astype(int)
    return days.iloc[np.unique(evenly_spaced)].to_dict("records")
