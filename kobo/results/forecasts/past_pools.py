"""Pooling every question walk-forward, by both methods, from what was known when it was asked."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kobo.results.credibility.scorer import Scorer
from kobo.results.forecasts.calibration import Calibrators
from kobo.results.forecasts.credibility_pool import POOL_FITS, past_means, recalibrate_team
from kobo.results.forecasts.near_copies import find_copies
from kobo.results.forecasts.polls import Poll, timeline_for
from kobo.results.forecasts.stored_mixes import TeamMix
from kobo.results.grouping import Coded, rows_by
from kobo.scoring.forecasts.mixed_pool import ByCredibility, learn_mix
from kobo.scoring.forecasts.timeline import Timeline
from kobo.scoring.running_sums import MOMENT
from kobo.settings import Settings


@dataclass(frozen=True)
class PastPools:
    poll: Poll
    timeline: Timeline
    # Each option's probability, by the name of the method.
    by_method: dict[str, np.ndarray]
    # For each question.
    teams: Coded
    asked_at: np.ndarray
    is_recalibrated: np.ndarray
    is_thin: np.ndarray
    has_newcomers: np.ndarray
    # What was learned by the end.
    near_copies: pd.DataFrame
    pool_fits: pd.DataFrame
    mixes: dict[str, TeamMix]

    def in_force(self, settings: Settings) -> np.ndarray:
        """Each option's probability, by the method that was in force when its question was asked."""
        eras, today = settings.promoted.earlier, settings.pooling.method
        is_mixed = np.array([*(era.values.get("pooling.method", today) for era in eras), today]) == "mixed"
        era = np.array([era.until for era in eras], MOMENT).searchsorted(self.asked_at, "right")
        asked = self.poll.ballots.option_question
        return np.where(is_mixed[era][asked], self.by_method["mixed"], self.by_method["credibility"])


def pool_history(poll: Poll, versions: pd.DataFrame, calibrators: Calibrators, scorer: Scorer) -> PastPools:
    """Pool a poll that has at least one ballot. `versions` is `graded_call_versions`."""
    ballots, settings = poll.ballots, scorer.settings
    is_settled = ~np.isnan(ballots.over_options(ballots.truth))
    timeline, asked_at, known_at = timeline_for(
        poll.questions["question"], ballots.question, poll.calls, is_settled, versions
    )
    voice, near_copies = find_copies(poll, timeline, settings.pooling)
    apart = replace(poll, ballots=replace(ballots, voice=voice))
    plain = past_means(apart, calibrators, scorer)
    # Whoever called a question is in one team, so its first ballot tells which.
    teams = calibrators.teams_of(poll.calls).at(ballots.first_ballot)

    (by_mix, by_credibility), fits, mixes = np.empty((2, len(plain))), [], {}
    is_recalibrated, is_thin, has_newcomers = np.zeros((3, ballots.question_count), bool)
    for (team,), questions in rows_by(teams).items():
        (own, agents, domains), options = apart.renumbered(questions), ballots.options_of(questions)
        by_credibility[options], is_recalibrated[questions], rows = recalibrate_team(
            own, plain[options], asked_at[questions], known_at[questions], settings
        )
        first_pool = ByCredibility(plain[options], by_credibility[options])
        mixed, mix = learn_mix(own, timeline.on(questions), first_pool, settings.pooling, scorer.memo)
        by_mix[options], is_thin[questions] = mixed.probability, mixed.is_thin
        has_newcomers[questions], mixes[team] = mixed.has_newcomers, TeamMix(mix, agents, domains)
        fits += [row | {"team": team} for row in rows]
    return PastPools(
        poll=poll,
        timeline=timeline,
        by_method={"mixed": by_mix, "credibility": by_credibility},
        teams=teams,
        asked_at=asked_at,
        is_recalibrated=is_recalibrated,
        is_thin=is_thin,
        has_newcomers=has_newcomers,
        near_copies=near_copies,
        pool_fits=POOL_FITS.frame(fits),
        mixes=mixes,
    )
