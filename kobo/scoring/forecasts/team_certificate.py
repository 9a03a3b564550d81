"""Certifying a team's answers, by Learn-then-Test on the pool's probability of its answer."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kobo.scoring.forecasts.abstention import (
    THRESHOLDS,
    ThresholdCounts,
    certify,
    has_drifted,
    likeliest_start,
    tally,
    well_supported,
)
from kobo.scoring.forecasts.timeline import Timeline
from kobo.settings import AbstentionSettings

# The bound is on the answers as a whole, so many sure ones would leave room for a few coin tosses. An answer
# never stands if it is likelier wrong than right, or its own chance of being wrong is over this many alphas.
_MOST_ALPHAS = 4
_GROWTH = 0.01
_LONGEST_STEP = 100


def lowest_tested(alpha: float) -> int:
    """The index in THRESHOLDS of the lowest that may be certified."""
    return int(np.abs(THRESHOLDS - max(1 - _MOST_ALPHAS * alpha, 0.5)).argmin())


@dataclass(frozen=True)
class Certificate:
    """For each step, as indices in THRESHOLDS: the first one tested, and the one certified or -1."""

    start: np.ndarray
    certified: np.ndarray
    is_suspended: np.ndarray

    @property
    def thresholds(self) -> np.ndarray:
        """NaN where nothing stands."""
        return np.where((self.certified < 0) | self.is_suspended, np.nan, THRESHOLDS[self.certified])


class AnswerRecord:
    """A team's answers to one set of questions, counted as their outcomes arrive. The last step is today.

    `error` is from 0 to 1, and `share` is how much of an independent observation each question is.
    """

    def __init__(
        self,
        probability: np.ndarray,
        error: np.ndarray,
        share: np.ndarray,
        timeline: Timeline,
        settings: AbstentionSettings,
    ) -> None:
        self._settings = settings
        settled, steps = timeline.settled, timeline.steps(_GROWTH, most=_LONGEST_STEP)
        # The step that was in force when each question was asked.
        self.step_of = timeline.step_of(steps)
        columns = {
            "question": settled,
            "calibrated": probability[settled],
            "error": error[settled],
            "share": share[settled],
            "start": steps.searchsorted(np.arange(len(settled)), "right"),
            "stop": len(steps) + 1,
        }
        answers = pd.DataFrame(columns)
        self.counts: ThresholdCounts = tally(answers, len(steps) + 1)
        self._expected = tally(answers.assign(error=1 - answers["calibrated"]), len(steps) + 1)

    def certificate(self, alpha: float) -> Certificate:
        settings, tested = self._settings, np.arange(len(THRESHOLDS)) <= lowest_tested(alpha)
        # A threshold with no questions is never tested.
        counts, expected = (
            replace(each, questions=each.questions * tested) for each in (self.counts, self._expected)
        )
        start = likeliest_start(expected, alpha, settings)
        certified = well_supported(counts, certify(counts, alpha, settings, start), settings, start)
        return Certificate(start, certified, has_drifted(self.counts, certified, alpha, settings))
