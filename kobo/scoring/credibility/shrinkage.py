"""Empirical Bayes shrinkage: how much of a measured difference to keep, judging by all others of its kind.

The prior is spike-and-slab: a difference is either exactly zero, or is drawn from a normal distribution. So
one true specialist keeps its edge, while everyone else's noise is discounted.
"""

from typing import NamedTuple

import numpy as np

_SHARE_GRID = np.array([0.03, 0.1, 0.3, 0.6, 0.95])[:, None, None]
_SPREAD_GRID = np.geomspace(0.01, 0.4, 10)[None, :, None]
_GRID_AXES = (0, 1)


class Prior(NamedTuple):
    # The share of such differences that are real, and the standard deviation of those that are.
    real_share: np.ndarray
    spread: np.ndarray


def fit_priors(differences: np.ndarray, variances: np.ndarray, is_used: np.ndarray) -> Prior:
    """Estimate a prior from each row of measured differences and their sampling variances, where `is_used`.

    It takes the posterior mean over a grid rather than the maximum likelihood, so that a few agents give a
    vague prior and not an extreme one.
    """
    grid, counts = Prior(_SHARE_GRID, _SPREAD_GRID), is_used.sum(axis=1)
    of_each = np.logaddexp(*_log_densities(differences[is_used], variances[is_used], grid))
    log_likelihood, starts = np.zeros((*of_each.shape[:2], len(counts))), np.cumsum(counts) - counts
    log_likelihood[..., counts > 0] = np.add.reduceat(of_each, starts[counts > 0], axis=2)
    weight = np.exp(log_likelihood - log_likelihood.max(axis=_GRID_AXES))
    weight /= weight.sum(axis=_GRID_AXES)
    # Weight each grid point by its share of real differences, since only those say anything about the spread.
    real = weight * _SHARE_GRID
    real_share = real.sum(axis=_GRID_AXES)
    return Prior(real_share, np.exp((real * np.log(_SPREAD_GRID)).sum(axis=_GRID_AXES) / real_share))


def shrinkage_factor(differences: np.ndarray, variances: np.ndarray, prior: Prior) -> np.ndarray:
    """Return each difference's shrinkage factor: its posterior mean as a share of its measured value."""
    slab, spike = _log_densities(differences, variances, prior)
    return np.exp(slab - np.logaddexp(slab, spike)) * prior.spread**2 / (prior.spread**2 + variances)


def _log_densities(
    differences: np.ndarray, variances: np.ndarray, prior: Prior
) -> tuple[np.ndarray, np.ndarray]:
    """Return the log joint density of each difference with being real (slab), and with being zero (spike)."""

    def log_normal(variance: np.ndarray) -> np.ndarray:
        return -0.5 * (np.log(variance) + differences**2 / variance)

    return (
        np.log(prior.real_share) + log_normal(variances + prior.spread**2),
        np.log1p(-prior.real_share) + log_normal(variances),
    )
