"""The linear opinion pool, its weights from credibility, and how alike two agents' calls are."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from kobo.scoring.forecasts.ballots import Ballots
from kobo.scoring.running_sums import ratio
from kobo.settings import PoolingSettings


def vote_weights(
    credibility: np.ndarray, options: np.ndarray, question: np.ndarray, settings: PoolingSettings
) -> np.ndarray:
    """Weight each call by its agent's log odds of being right, minus the log odds of a random guess.

    An unrated agent, whose credibility is NaN, gets the median weight of the others on its question.
    """
    clipped = np.clip(credibility, 1 - settings.max_credibility, settings.max_credibility)
    weights = np.maximum(logit(clipped) + np.log(options - 1), settings.min_weight)
    if not (is_unrated := np.isnan(weights)).any():
        return weights
    medians = pd.Series(weights).groupby(question).transform("median").to_numpy()
    return np.where(is_unrated, np.nan_to_num(medians, nan=1), weights)


def without_ease(
    calibrated: np.ndarray, credibility: np.ndarray, on_same_questions: np.ndarray, settings: PoolingSettings
) -> np.ndarray:
    """Take out of each calibrated confidence what its agent owes to having had easier questions."""
    limits = 1 - settings.max_credibility, settings.max_credibility
    ease = logit(np.clip(credibility, *limits)) - logit(np.clip(on_same_questions, *limits))
    return expit(logit(calibrated) - np.nan_to_num(ease))


def linear_pool(ballots: Ballots, confidence: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return each option's probability in the linear opinion pool, which is the weighted mean forecast.

    Each call spreads 1 - confidence evenly over the options that it did not choose.
    """
    share, rest = ballots.shares(weights), (1 - confidence) / (ballots.options - 1)
    spread = ballots.by_question(share * rest)[ballots.option_question]
    return ballots.by_option(share * (confidence - rest)) + spread


def voices_among_copies(ballots: Ballots, alike: np.ndarray) -> np.ndarray:
    """Each ballot's voice once near-copies share one, given the similarity of each of `ballots.pairs()`."""
    voice, (one, other) = ballots.voice, ballots.pairs()
    copies = np.bincount(one, alike * voice[other], len(voice))
    return voice / (1 + copies + np.bincount(other, alike * voice[one], len(voice)))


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
    # Add imaginary disagreements, so that a short record cannot make any pair look like copies.
    apart = ratio(distance + 4 * settings.copy_distance, np.minimum(errors, usual) + 2, 1)
    return np.clip((1 - apart / settings.copy_distance) * 1.5, 0, 1)
