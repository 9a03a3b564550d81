"""The leaderboard: the rows of `kobo report`, each with the teammates that it cannot be told apart from."""

from typing import Any

import numpy as np
import pandas as pd

from kobo.results.credibility.scores import credibility_frame
from kobo.scoring.credibility.ties import are_tied
from kobo.scoring.verdicts import UNSURE
from kobo.serving.published import Published

_TIES_NAMED = 3
_LIVE = {"score": "credibility", **{name: name for name in ("low", "high", "n", "effective_n", "doubtful")}}


def leaderboard(published: Published) -> list[dict[str, Any]]:
    """The rows of `agent_report`, the most credible first.

    `ties` counts the teammates that each cannot be told from, and `tied_with` names the first few.
    """
    report = published.snapshot.table("agent_report")
    if not published.snapshot.is_whole:
        report = _with_live_scores(report, published)
    figures = report[["credibility", "low", "high"]].to_numpy(float)
    names, team = (
        report["agent"].to_numpy(object),
        pd.factorize(report["agent"].map(published.scorer.team_of))[0],
    )
    rows = []
    for place, row in enumerate(report.to_dict("records")):
        tied = np.flatnonzero(are_tied(place, *figures.T) & (team == team[place]))
        rows.append(row | {"ties": len(tied), "tied_with": names[tied[:_TIES_NAMED]].tolist()})
    return rows


def _with_live_scores(report: pd.DataFrame, published: Published) -> pd.DataFrame:
    """The last refresh's report with today's credibility, and a row for each agent that has joined since."""
    scorer, now = published.scorer, published.snapshot.computed_at
    scores = credibility_frame(scorer.credibility(agent, now) for agent in scorer.team_by_agent)
    live = scores[["agent", *_LIVE]].rename(columns=_LIVE)
    merged = live.merge(report.drop(columns=[*_LIVE.values()]), how="left", on="agent")
    return merged.fillna({"verdict": UNSURE, "reason": "it has joined since the last refresh"})
