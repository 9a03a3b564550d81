"""Walk-forward evaluation of the next call: scoring each agent just before each call that it made."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from kobo.results.credibility.scorer import Scorer
from kobo.results.credibility.walk_forward import AGENT_BLIND
from kobo.scoring.running_sums import MOMENT, distinct, places_among

_INSTANT = np.timedelta64(1, "us")


def squared_errors(scorer: Scorer, graded_calls: pd.DataFrame, methods: Sequence[str]) -> pd.DataFrame:
    """Each call's Brier score, with a column for each method and one for the agent-blind baseline.

    A call is left out if its agent had too few grades before it.
    """
    just_before = graded_calls["made_at"].to_numpy(MOMENT) - _INSTANT
    scores = {method: np.full(len(graded_calls), np.nan) for method in (*methods, AGENT_BLIND)}
    calls_before = np.zeros(len(graded_calls))
    for agent, rows in graded_calls.groupby("agent").indices.items():
        moments = distinct(just_before[rows])
        places = places_among(moments, just_before[rows])
        for method in methods:
            found = scorer.scores(str(agent), moments, method=method)
            scores[method][rows], calls_before[rows] = found.score[places], found.n[places]
        scores[AGENT_BLIND][rows] = scorer.team_level(str(agent), moments)[places]
    errors = pd.DataFrame(scores, graded_calls.index).sub(graded_calls["grade"], axis=0) ** 2
    return errors[calls_before >= scorer.settings.backtest.min_calls]
