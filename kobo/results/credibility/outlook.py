"""Computing any agent's outlook: its expected accuracy over a horizon, from its own team's calls alone."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import lru_cache, partial
from numbers import Real

import numpy as np

from kobo.base.errors import KoboError
from kobo.results.credibility.scorer import Scorer
from kobo.scoring.credibility.outlook import cautious_steps, expected_calls, long_run_level, outlook_scores
from kobo.scoring.credibility.past_horizons import PastHorizons, PastScores
from kobo.scoring.credibility.track_records import Credibility, Scores
from kobo.scoring.running_sums import MOMENT

OUTLOOK_METHOD = "adaptive"
_LONGEST_HORIZON_DAYS = 3650
# A caller chooses the horizon, so a long-lived server must not keep every one that it is asked for.
_KEPT_TEAM_OUTLOOKS = 16


class TeamOutlook:
    """The outlooks of one team's agents at one horizon."""

    def __init__(self, scorer: Scorer, team: Sequence[str], horizon_days: float) -> None:
        self._scorer, self._horizon_days = scorer, horizon_days
        self._tracks = [scorer.track(agent) for agent in team]
        self._horizons = PastHorizons(self._tracks, horizon_days)
        starts, level = self._horizons.starts, self._level(self._horizons.starts)
        columns = []
        for agent in team:
            next_call = scorer.scores(agent, starts, method=OUTLOOK_METHOD)
            cautious = cautious_steps(next_call, level, scorer.settings.outlook)["context"]
            columns.append((cautious, next_call.score, next_call.n, next_call.effective_n))
        self._past = PastScores(*np.stack(columns, axis=-1))

    def scores(
        self, agents: Sequence[str], moments: np.ndarray, context: Mapping[str, object] | None = None
    ) -> list[Scores]:
        """Each of these agents' outlook at each of one or more ascending moments."""
        scorer, level = self._scorer, self._level(moments)
        hindsight = self._horizons.hindsight(self._past, moments, scorer.settings.outlook)
        return [
            outlook_scores(
                scorer.scores(agent, moments, context, OUTLOOK_METHOD),
                level,
                hindsight,
                expected_calls(scorer.track(agent), moments, self._horizon_days),
                scorer.settings,
            )
            for agent in agents
        ]

    def _level(self, moments: np.ndarray) -> np.ndarray:
        return long_run_level(self._tracks, moments, self._horizon_days, self._scorer.settings.outlook)


class Outlooks:
    """Answers for any agent and horizon, and keeps what it has worked out about each team."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self._of_team = lru_cache(_KEPT_TEAM_OUTLOOKS)(partial(TeamOutlook, scorer))

    def credibility(
        self,
        agent: str,
        as_of: datetime,
        context: Mapping[str, object] | None,
        method: str | None,
        horizon_days: float | None,
    ) -> Credibility:
        """The agent's outlook over `horizon_days` or, with no horizon, its credibility for the next call."""
        if horizon_days is None:
            return self._scorer.credibility(agent, as_of, context, method)
        _check_horizon(horizon_days)
        if self._scorer.method(method or OUTLOOK_METHOD) != OUTLOOK_METHOD:
            raise KoboError(
                f"Only the {OUTLOOK_METHOD} method has an outlook. Leave out the method, or the horizon."
            )
        next_call = self._scorer.credibility(agent, as_of, context, OUTLOOK_METHOD)
        if not next_call.n:
            return next_call
        team = self._of_team(tuple(self._scorer.teammates(agent)), float(horizon_days))
        [found] = team.scores([agent], np.array([as_of], MOMENT), context)
        return replace(
            next_call,
            score=float(found.score[0]),
            low=float(found.low[0]),
            high=float(found.high[0]),
            steps={name: float(values[0]) for name, values in found.steps.items()},
        )


def _check_horizon(horizon_days: float) -> None:
    is_number = isinstance(horizon_days, Real) and not isinstance(horizon_days, bool)
    if not (is_number and 1 <= horizon_days <= _LONGEST_HORIZON_DAYS):
        raise KoboError(
            f"The horizon is a number of days from 1 to {_LONGEST_HORIZON_DAYS}, not {horizon_days!r}. "
            "Leave it out to ask about the next call."
        )
