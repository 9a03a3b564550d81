"""Pooling many agents' calls into one probability for each option."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import logit

from kobo.scoring.credibility.running_sums import ratio
from kobo.settings import PoolingSettings


@dataclass(frozen=True)
class Ballots:
    """Calls sorted by question. Options are numbered through all questions, each question's together."""

    question: np.ndarray
    option: np.ndarray
    option_counts: np.ndarray

    @cached_property
    def option_question(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.option_counts)), self.option_counts)

    @property
    def options(self) -> np.ndarray:
        """How many options each call had."""
        return self.option_counts[self.question]

    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """Every two calls on one question, once."""
        later = (
            np.searchsorted(self.question, self.question, side="right") - np.arange(len(self.question)) - 1
        )
        one = np.repeat(np.arange(len(later)), later)
        return one, one + 1 + np.arange(len(one)) - np.repeat(np.cumsum(later) - later, later)


def vote_weights(
    credibility: np.ndarray, options: np.ndarray, question: np.ndarray, settings: PoolingSettings
) -> np.ndarray:
    """The log odds of beating a guess. An unrated agent (NaN) gets the median of those on its question."""
    clipped = np.clip(credibility, 1 - settings.max_credibility, settings.max_credibility)
    weights = pd.Series(np.maximum(logit(clipped) + np.log(options - 1), settings.min_weight))
    return weights.fillna(weights.groupby(question).transform("median")).fillna(1).to_numpy()


def linear_pool(ballots: Ballots, confidence: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted mean forecast, each call spreading 1 - confidence evenly over the other options."""
    count = len(ballots.option_counts)
    share = weights / np.bincount(ballots.question, weights, count)[ballots.question]
    rest = (1 - confidence) / (ballots.options - 1)
    pooled = np.bincount(ballots.option, share * (confidence - rest), len(ballots.option_question))
    return pooled + np.bincount(ballots.question, share * rest, count)[ballots.option_question]


def squared_distance(
    one: np.ndarray, other: np.ndarray, is_same_option: np.ndarray, options: np.ndarray
) -> np.ndarray:
    """Between the forecasts of two calls with these confidences."""
    rest_one, rest_other = (1 - one) / (options - 1), (1 - other) / (options - 1)
    apart = (one - rest_other) ** 2 + (other - rest_one) ** 2 + (options - 2) * (rest_one - rest_other) ** 2
    return np.where(is_same_option, (one - other) ** 2 * options / (options - 1), apart)


def similarity(
    distance: np.ndarray, errors: np.ndarray, usual: np.ndarray, settings: PoolingSettings
) -> np.ndarray:
    """1 for copies and 0 for agents that think for themselves, from sums over the questions they shared.

    Two good agents agree because both are right, and all forecasters agree where little can be known.
    So a copy must be close both beside the pair's errors and beside its usual distance from the others.
    """
    # Two imagined disagreements keep a short record from making copies of anyone.
    apart = ratio(distance + 2 * settings.copy_distance, np.minimum(errors, usual) + 2, 1)
    return np.clip((1 - apart / settings.copy_distance) * 1.5, 0, 1)
