"""The team's level: the recent accuracy of all its calls, whichever agent made them."""

from dataclasses import dataclass

import numpy as np

from kobo.scoring.credibility.track_records import TrackRecord
from kobo.scoring.running_sums import FOREVER, DecayedSums, RunningSums, distinct, places_among, ratio
from kobo.settings import AdaptiveSettings

# Prior strengths, in calls. The whole record's mean is shrunk toward a half, and each recent mean toward the
# whole record's.
_RECORD_PRIOR_CALLS = 2
_RECENT_PRIOR_CALLS = 5


@dataclass(frozen=True)
class TeamLevel:
    """The team's level over time, with one element for each moment at which a grade arrived or changed."""

    valid_from: np.ndarray
    # The time of the newest call so far. Ages are measured from it, so that a log which has ended keeps its
    # final scores.
    latest_call_at: np.ndarray
    level: np.ndarray

    def place(self, moments: np.ndarray) -> np.ndarray:
        """Return the index of the element in force at each moment, or 0 for a moment before the first."""
        return np.maximum(places_among(self.valid_from, moments, "right") - 1, 0)


class RecentMean:
    """A blend of exponentially decayed means, weighted by how well each half-life has predicted so far."""

    def __init__(self, calls: TrackRecord, settings: AdaptiveSettings) -> None:
        changes = np.concatenate([calls.counts_from, calls.counts_until[calls.counts_until < FOREVER]])
        moments = distinct(changes)
        counted = RunningSums(moments, calls.counts_from, calls.counts_until)
        latest = np.full(len(moments), calls.made_at.min())
        np.maximum.at(latest.view(np.int64), counted.start, calls.made_at.view(np.int64))
        latest = np.maximum.accumulate(latest)
        self._windows = [
            DecayedSums(counted, calls.made_at, days, latest) for days in settings.level_half_lives_days
        ]
        self._sizes = [
            window.weighted(np.ones(len(calls.grade))) + _RECENT_PRIOR_CALLS for window in self._windows
        ]
        self._counted = counted

        means = self._means(calls.grade, 0.5)
        known_before = places_among(moments, calls.made_at) - 1
        # A question is one observation, however many agents answered it.
        call_weights = (known_before >= 0) * calls.share / calls.question_calls
        losses = np.array(
            [
                counted.total(call_weights * (calls.question_accuracy - mean[known_before]) ** 2)
                for mean in means
            ]
        )
        self._blend = evidence_weights(losses, counted.total(call_weights), settings.caution)
        self.level = TeamLevel(moments, latest, (self._blend * means).sum(axis=0))

    def of(self, values: np.ndarray) -> np.ndarray:
        """Apply the same blend to another value that each call has, shrinking toward zero and not a half."""
        return (self._blend * self._means(values, 0)).sum(axis=0)

    def _means(self, values: np.ndarray, neutral: float) -> np.ndarray:
        record = (self._counted.total(values) + _RECORD_PRIOR_CALLS * neutral) / (
            self._counted.total() + _RECORD_PRIOR_CALLS
        )
        pairs = zip(self._windows, self._sizes, strict=True)
        return np.array(
            [(window.weighted(values) + _RECENT_PRIOR_CALLS * record) / size for window, size in pairs]
        )


def evidence_weights(losses: np.ndarray, observations: np.ndarray, caution: float) -> np.ndarray:
    """Weight candidates, along the first axis, by the Gaussian likelihood of their summed squared errors.

    The log likelihood is divided by `caution`, which makes the weights more even.
    """
    best = losses.min(axis=0)
    noise = (best + 0.25) / (observations + 1)
    weights = np.exp(-ratio(losses - best, np.broadcast_to(2 * caution * noise, losses.shape), 0))
    return weights / weights.sum(axis=0)


def split_grades(calls: TrackRecord, level: TeamLevel) -> tuple[np.ndarray, np.ndarray]:
    """Return (ease, edge) for each call, such that its grade is the team's level + ease + edge.

    Ease is how far the mean grade on its question was above the level at the time. Edge is how far the call's
    own grade was above that mean.
    """
    level_then = level.level[level.place(calls.resolved_at)]
    # If nobody else answered the question, the call can only be compared with the level.
    expected = np.where(calls.question_calls > 1, calls.question_accuracy, level_then)
    return expected - level_then, calls.grade - expected
