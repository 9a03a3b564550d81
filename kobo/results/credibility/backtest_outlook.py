"""Walk-forward evaluation of the outlook: what it said at each of the back-test's dates."""

from dataclasses import replace

import numpy as np

from kobo.results.credibility.outlook import OUTLOOK_METHOD, TeamOutlook
from kobo.results.credibility.scorer import Scorer
from kobo.results.credibility.walk_forward import Walk

# The score that `adaptive` gives for the next call, taken as a forecast of the whole horizon.
NEXT_CALL_SCORE = "adaptive_next_call"


def with_outlook(scorer: Scorer, walk: Walk) -> tuple[Walk, np.ndarray]:
    """The walk with `adaptive` asked about its horizon, and where the interval held the later accuracy."""
    score, low, high = np.full((3, *walk.actual.shape), np.nan)
    column_of = {agent: column for column, agent in enumerate(walk.agents)}
    if np.isfinite(walk.actual).any():
        for team in {tuple(scorer.teammates(agent)) for agent in walk.agents}:
            agents = [agent for agent in team if agent in column_of]
            outlooks = TeamOutlook(scorer, team, walk.horizon_days).scores(agents, walk.dates)
            for agent, found in zip(agents, outlooks, strict=True):
                column = column_of[agent]
                score[:, column], low[:, column], high[:, column] = found.score, found.low, found.high
    scores = walk.scores | {OUTLOOK_METHOD: score, NEXT_CALL_SCORE: walk.scores[OUTLOOK_METHOD]}
    return replace(walk, scores=scores), (low <= walk.actual) & (walk.actual <= high)
