"""Pooling many agents' calls into one probability for each option."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import logit

from kobo.scoring.running_sums import ratio
from kobo.settings import PoolingSettings


@dataclass(frozen=True)
class Ballots:
    """The question and the chosen option of each call, sorted by question.

    Options are numbered in one sequence across all questions: the first question's, then the second's, and so
    on. `option_counts` says how many each question has.
    """

    question: np.ndarray
    option: np.ndarray
    option_counts: np.ndarray

    @cached_property
    def option_question(self) -> np.ndarray:
        """The question that each option belongs to."""
        return np.repeat(np.arange(len(self.option_counts)), self.option_counts)

    @property
    def options(self) -> np.ndarray:
        """The number of options on each call's question."""
        return self.option_counts[self.question]

    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices of every pair of calls that share a question, each pair once."""
        later = (
            np.searchsorted(self.question, self.question, side="right") - np.arange(len(self.question)) - 1
        )
        one = np.repeat(np.arange(len(later)), later)
        return one, one + 1 + np.arange(len(one)) - np.repeat(np.cumsum(later) - later, later)


def vote_weights(
    credibility: np.ndarray, options: np.ndarray, question: np.ndarray, settings: PoolingSettings
) -> np.ndarray:
    """Weight each call by its agent's log odds of being right, minus the log odds of a random guess.

    An unrated agent, whose credibility is NaN, gets the median weight of the others on its question.
    """
    clipped = np.clip(credibility, 1 - settings.max_credibility, settings.max_credibility)
    weights = pd.Series(np.maximum(logit(clipped) + np.log(options - 1), settings.min_weight))
    return weights.fillna(weights.groupby(question).transform("median")).fillna(1).to_numpy()


def linear_pool(ballots: Ballots, confidence: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return each option's probability in the linear opinion pool, which is the weighted mean forecast.

    Each call spreads 1 - confidence evenly over the options that it did not choose.
    """
    count = len(ballots.option_counts)
    share = weights / np.bincount(ballots.question, weights, count)[ballots.question]
    rest = (1 - confidence) / (ballots.options - 1)
    pooled = np.bincount(ballots.option, share * (confidence - rest), len(ballots.option_question))
    return pooled + np.bincount(ballots.question, share * rest, count)[ballots.option_question]


def squared_distance(
    one: np.ndarray, other: np.ndarray, is_same_option: np.ndarray, options: np.ndarray
) -> np.ndarray:
    """Return the squared Euclidean distance between two calls' forecasts, given their confidences."""
    rest_one, rest_other = (1 - one) / (options - 1), (1 - other) / (options - 1)
    apart = (one - rest_other) ** 2 + (other - rest_one) ** 2 + (options - 2) * (rest_one - rest_other) ** 2
    return np.where(is_same_option, (one - other) ** 2 * options / (options - 1), apart)


def similarity(
    distance: np.ndarray, errors: np.ndarray, usual: np.ndarray, settings: PoolingSettings
) -> np.ndarray:
    """Score pairs of agents from 0, for independent, to 1, for copies of each other.

    The arguments are sums over the questions that a pair shared: of its squared `distance` apart, of its
    squared `errors`, and of its `usual` squared distance from the other agents.

    Two good agents agree because both are right, and all forecasters agree where little can be known. So a
    pair counts as copies only if its distance is small compared with both its errors and its usual distance.
    """
    # Add two imaginary disagreements, so that a short record cannot make any pair look like copies.
    apart = ratio(distance + 2 * settings.copy_distance, np.minimum(errors, usual) + 2, 1)
    return np.clip((1 - apart / settings.copy_distance) * 1.5, 0, 1)
