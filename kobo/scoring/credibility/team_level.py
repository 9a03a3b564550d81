"""The team's recent level: how often its calls are right just now, whoever makes them."""

from dataclasses import dataclass

import numpy as np

from kobo.scoring.credibility.running_sums import FOREVER, Decaying, Running, distinct, places_among, ratio
from kobo.scoring.credibility.track_records import Track
from kobo.settings import AdaptiveSettings

# Calls' worth of pull: of the whole record's mean toward a half, and of a recent mean toward that.
_PULL_TO_HALF = 2
_PULL_TO_RECORD = 5


@dataclass(frozen=True)
class Level:
    """One entry for each moment at which any grade arrived or changed."""

    valid_from: np.ndarray
    # Ages are taken here, so that a log which has ended keeps the scores that it ended with.
    latest_call_at: np.ndarray
    level: np.ndarray

    def place(self, moments: np.ndarray) -> np.ndarray:
        """The entry in force at each moment, or the first where none was yet."""
        return np.maximum(places_among(self.valid_from, moments, "right") - 1, 0)


class RecentMean:
    """A blend of decayed means, in which a half-life weighs more the better it has predicted so far."""

    def __init__(self, calls: Track, settings: AdaptiveSettings) -> None:
        changes = np.concatenate([calls.counts_from, calls.counts_until[calls.counts_until < FOREVER]])
        moments = distinct(changes)
        counted = Running(moments, calls.counts_from, calls.counts_until)
        latest = np.full(len(moments), calls.made_at.min())
        np.maximum.at(latest.view(np.int64), counted.start, calls.made_at.view(np.int64))
        latest = np.maximum.accumulate(latest)
        self._windows = [
            Decaying(counted, calls.made_at, days, latest) for days in settings.level_half_lives_days
        ]
        self._sizes = [
            window.weighted(np.ones(len(calls.grade))) + _PULL_TO_RECORD for window in self._windows
        ]
        self._counted = counted

        means = self._means(calls.grade, 0.5)
        known_before = places_among(moments, calls.made_at) - 1
        # A question is one observation, however many agents answered it.
        worth = (known_before >= 0) * calls.share / calls.question_calls
        losses = np.array(
            [counted.total(worth * (calls.question_accuracy - mean[known_before]) ** 2) for mean in means]
        )
        self._blend = evidence_weights(losses, counted.total(worth), settings.caution)
        self.level = Level(moments, latest, (self._blend * means).sum(axis=0))

    def of(self, values: np.ndarray) -> np.ndarray:
        """The same blend of something else that each call has, and that is zero with no calls."""
        return (self._blend * self._means(values, 0)).sum(axis=0)

    def _means(self, values: np.ndarray, neutral: float) -> np.ndarray:
        record = (self._counted.total(values) + _PULL_TO_HALF * neutral) / (
            self._counted.total() + _PULL_TO_HALF
        )
        pairs = zip(self._windows, self._sizes, strict=True)
        return np.array(
            [(window.weighted(values) + _PULL_TO_RECORD * record) / size for window, size in pairs]
        )


def evidence_weights(losses: np.ndarray, observations: np.ndarray, caution: float) -> np.ndarray:
    """Weights for candidates (the first axis) by the normal likelihood of their squared errors."""
    best = losses.min(axis=0)
    noise = (best + 0.25) / (observations + 1)
    weights = np.exp(-ratio(losses - best, np.broadcast_to(2 * caution * noise, losses.shape), 0))
    return weights / weights.sum(axis=0)


def split_grades(calls: Track, level: Level) -> tuple[np.ndarray, np.ndarray]:
    """Each grade as the level then, plus how easy its question was, plus the agent's edge on it."""
    level_then = level.level[level.place(calls.resolved_at)]
    # With nobody else on the question, the level is the only yardstick.
    yardstick = np.where(calls.question_calls > 1, calls.question_accuracy, level_then)
    return yardstick - level_then, calls.grade - yardstick
