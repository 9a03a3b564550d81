"""The mean difference between two sides on the same questions, with an interval for a single look.

The interval is the test: one side is ahead exactly when the interval leaves out zero, so the two cannot
contradict each other. Both intervals here count questions that share their luck as fewer observations.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.special import betainc, betaincinv

from kobo.scoring.intervals import z_score
from kobo.scoring.means import GroupedRows, Means, group_means

# The chance of a finding that `questions_needed` aims for.
_POWER = 0.8
# Evenly spaced quantiles, over which a mean stands in for an integral.
_GRID = (np.arange(100) + 0.5) / 100
_HALVINGS = 20


def mcnemar_interval(differences: np.ndarray, periods: np.ndarray, level: float) -> tuple[float, float]:
    """The interval of the mean of differences that are each 1, 0 or -1.

    It is Fay and Lumbard's melded interval (Statistics in Medicine 40, 2021), which leaves out zero exactly
    when McNemar's exact test rejects. Where a period holds several questions, the counts are first divided by
    their design effect.
    """
    n = float(_means(differences, periods).observations(level)[0])
    wins, losses = n * float(np.mean(differences > 0)), n * float(np.mean(differences < 0))
    tail = (1 - level) / 2
    return _melded_low(wins, losses, n, tail), -_melded_low(losses, wins, n, tail)


def paired_interval(
    differences: np.ndarray, periods: np.ndarray, level: float, reach: float
) -> tuple[float, float]:
    """The interval of the mean of any differences from -1 to 1.

    `reach` is how large one difference can plausibly be. It keeps the interval wide after a run of small
    gains that one bad miss would undo, which Student's interval does not.
    """
    means = _means(differences, periods)
    n, z = float(means.observations(level)[0]), z_score(level)
    mean, variance = float(means.mean[0]), float(means.variance[0])
    # Wilson's interval, generalised by the sample variance.
    centre = n * mean / (n + z**2)
    half_width = z * math.sqrt(n * variance + (z * reach) ** 2) / (n + z**2)
    return max(min(centre - half_width, mean), -1), min(max(centre + half_width, mean), 1)


def brier_reach(first: np.ndarray, second: np.ndarray) -> float:
    """The typical difference between two sides' Brier scores, under the outcome that makes it larger."""
    otherwise = (1 - np.sqrt(first)) ** 2 - (1 - np.sqrt(second)) ** 2
    return math.sqrt(np.mean(np.maximum((first - second) ** 2, otherwise**2)))


def questions_needed(n: int, mean: float, low: float, high: float, level: float) -> int:
    """About how many more questions would find a difference of `mean` four times in five, if it is real."""
    margin = mean - low if mean > 0 else high - mean
    more = n * (margin / mean * (1 + z_score(2 * _POWER - 1) / z_score(level))) ** 2 - n
    # The estimate is rough, and more than two digits would hide that.
    step = 10 ** max(int(math.log10(max(more, 1))) - 1, 0)
    return max(math.ceil(more / step) * step, 1)


def _means(differences: np.ndarray, periods: np.ndarray) -> Means:
    """`periods` must rise with time, so that a batch of them is a stretch of time."""
    n = len(differences)
    rows = GroupedRows(np.zeros(n, int), 1, np.argsort(periods, kind="stable"), periods, np.ones(n))
    means = group_means(rows, differences)
    # Questions that are each a period are independent, and their order must not move the result.
    return replace(means, batch_variance=np.zeros(1)) if means.periods[0] == n else means


def _melded_low(wins: float, losses: float, n: float, tail: float) -> float:
    """The `tail` quantile of (the share of questions that differ) * (2 * the share of those won - 1)."""
    differ = wins + losses
    ties = round(n - differ, 9)
    is_ahead = wins > 0 and betainc(wins, losses + 1, 0.5) < tail
    if not wins:
        return -float(betaincinv(differ + 1, ties, 1 - tail)) if ties else -1.0
    # The cautious view of the share that differ is the low one for a lead, and the high one for a deficit.
    if is_ahead:
        shares = betaincinv(differ, ties + 1, _GRID)
    else:
        shares = betaincinv(differ + 1, ties, _GRID) if ties else np.ones(1)
    below, above = (0.0, 1.0) if is_ahead else (-1.0, 0.0)
    for _ in range(_HALVINGS):
        middle = (below + above) / 2
        chance = betainc(wins, losses + 1, np.clip((1 + middle / shares) / 2, 0, 1)).mean()
        below, above = (middle, above) if chance < tail else (below, middle)
    return (below + above) / 2
