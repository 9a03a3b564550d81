"""Each group's mean, with a confidence interval that allows for rows that are not independent.

The standard error is estimated in two ways, and the larger is used. The first counts each row as only its
`share` of an observation. The second is the method of batch means: it compares consecutive batches of rows,
and so catches calls that fail together for any other reason, such as many symbols in one rally or a run of
hard questions.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from kobo.scoring.intervals import z_score
from kobo.scoring.running_sums import ratio

# Enough to estimate a variance, and few enough that each batch outlasts most runs of luck.
_BATCHES = 20


@dataclass(frozen=True)
class GroupedRows:
    """How rows fall into groups and periods. `order` sorts the rows by group, and then by time.

    `share` is the fraction of an independent observation that each row counts as. The rows of one period are
    never split between batches.
    """

    groups: np.ndarray
    group_count: int
    order: np.ndarray
    periods: np.ndarray
    share: np.ndarray


@dataclass(frozen=True)
class Means:
    """Statistics with one element for each group. The mean is NaN for a group with no rows."""

    mean: np.ndarray
    n: np.ndarray
    # The sum of the rows' shares, which is the number of observations that they count as.
    shares: np.ndarray
    periods: np.ndarray
    # The variance of one observation, and the variance of the mean as estimated from the batches.
    variance: np.ndarray
    batch_variance: np.ndarray
    # The effective number of batches, which is lower where they differ in weight.
    batches: np.ndarray

    def observations(self, level: float) -> np.ndarray:
        """Return the effective sample size: how many independent rows would give an interval as narrow."""
        widening = (_t_score(self.batches - 1, level) / z_score(level)) ** 2
        by_batches = ratio(self.variance, self.batch_variance * widening, np.inf)
        return np.minimum(self.shares, np.maximum(np.where(self.batches > 1, by_batches, 0), self.batches))

    def bounded_interval(self, level: float, lowest: float, highest: float) -> tuple[np.ndarray, np.ndarray]:
        """Return Wilson's interval, generalised to values from `lowest` to `highest` by the sample variance.

        Unlike Student's t interval, it stays wide after a short run of identical values.
        """
        n, z = self.observations(level), z_score(level)
        centre = (n * self.mean + z**2 * (lowest + highest) / 2) / (n + z**2)
        half_width = z * np.sqrt(n * self.variance + (z * (highest - lowest) / 2) ** 2) / (n + z**2)
        return np.clip(centre - half_width, lowest, self.mean), np.clip(
            centre + half_width, self.mean, highest
        )

    def interval(self, level: float, min_observations: int) -> tuple[np.ndarray, np.ndarray]:
        """Return Student's t interval, for unbounded values. It is NaN if there are too few observations."""
        by_shares = _t_score(self.shares - 1, level) * np.sqrt(ratio(self.variance, self.shares - 1))
        by_batches = _t_score(self.batches - 1, level) * np.sqrt(self.batch_variance)
        is_enough = (self.shares >= min_observations) & (self.batches > 1)
        half_width = np.where(is_enough, np.maximum(by_shares, by_batches), np.nan)
        return self.mean - half_width, self.mean + half_width


def group_means(sample: GroupedRows, values: np.ndarray, weights: np.ndarray | None = None) -> Means:
    """Compute each group's weighted mean of `values`, leaving out rows whose value is NaN."""
    rows = sample.order[~np.isnan(values[sample.order])]
    groups, values, count = sample.groups[rows], values[rows], sample.group_count
    weights = np.ones(len(rows)) if weights is None else weights[rows]
    n, total_weight = np.bincount(groups, minlength=count), np.bincount(groups, weights, count)
    mean = ratio(np.bincount(groups, weights * values, count), total_weight)
    weight_shares = weights / total_weight[groups]
    errors = weight_shares * (values - mean[groups])

    starts_period = (np.diff(groups, prepend=-1) != 0) | (np.diff(sample.periods[rows], prepend=0) != 0)
    periods = np.bincount(groups[starts_period], minlength=count)
    period = np.cumsum(starts_period) - 1 - (np.cumsum(periods) - periods)[groups]
    batch = groups * _BATCHES + period * _BATCHES // periods[groups]
    batch_errors, batch_weights = (
        np.bincount(batch, each, count * _BATCHES).reshape(count, _BATCHES)
        for each in (errors, weight_shares)
    )
    return Means(
        mean=mean,
        n=n,
        shares=np.bincount(groups, sample.share[rows], count).round(9),
        periods=periods,
        variance=n * np.bincount(groups, errors**2, count),
        # A large batch pulls the mean toward itself, which hides part of its error. Correct for that
        # leverage.
        batch_variance=ratio(batch_errors**2, (1 - batch_weights).round(9), 0).sum(axis=1),
        batches=ratio(np.ones(count), (batch_weights**2).sum(axis=1), 0).round(9),
    )


def _t_score(degrees_of_freedom: np.ndarray, level: float) -> np.ndarray:
    return stdtrit(np.maximum(degrees_of_freedom, 1), 0.5 + level / 2)
