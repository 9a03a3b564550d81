"""Empirical Bayes: how much of a measured difference to believe, judged from all others of its kind.

The prior is a spike and a slab. A difference is either nothing, or is drawn from a normal distribution.
So one true specialist keeps its edge while everyone else's noise is discounted.
"""

from typing import NamedTuple

import numpy as np

_SHARES = np.array([0.03, 0.1, 0.3, 0.6, 0.95])[:, None, None]
_SPREADS = np.geomspace(0.01, 0.4, 10)[None, :, None]


class Prior(NamedTuple):
    # The share of such differences that are real, and the standard deviation of those that are.
    real_share: np.ndarray
    spread: np.ndarray


def fit_prior(differences: np.ndarray, variances: np.ndarray) -> Prior:
    """The posterior mean over a grid, so that a few agents give a vague prior and not an extreme one."""
    log_likelihood = np.logaddexp(*_log_densities(differences, variances, Prior(_SHARES, _SPREADS))).sum(
        axis=2
    )
    weight = np.exp(log_likelihood - log_likelihood.max())
    weight /= weight.sum()
    # A prior says as much about the spread as it has real differences.
    real = weight * _SHARES[..., 0]
    return Prior(real.sum(), np.exp((real * np.log(_SPREADS[..., 0])).sum() / real.sum()))


def belief(differences: np.ndarray, variances: np.ndarray, prior: Prior) -> np.ndarray:
    """The share of each difference that its posterior mean keeps."""
    real, nothing = _log_densities(differences, variances, prior)
    return np.exp(real - np.logaddexp(real, nothing)) * prior.spread**2 / (prior.spread**2 + variances)


def _log_densities(
    differences: np.ndarray, variances: np.ndarray, prior: Prior
) -> tuple[np.ndarray, np.ndarray]:
    def log_normal(variance: np.ndarray) -> np.ndarray:
        return -0.5 * (np.log(variance) + differences**2 / variance)

    return (
        np.log(prior.real_share) + log_normal(variances + prior.spread**2),
        np.log1p(-prior.real_share) + log_normal(variances),
    )
