"""Fitting many one-variable logistic regressions at once, for Platt and temperature scaling.

A refresh needs tens of thousands, and scikit-learn has milliseconds of overhead on each. The loss is the same
as that of its `LogisticRegression`: log loss plus half the squared slope.
"""

import numpy as np

_STEP_TOLERANCE = 1e-6
_MAX_STEPS = 200
# More would overflow the processor's cache.
_FITS_AT_ONCE = 500


def fit_logistic(
    logits: np.ndarray, right: np.ndarray, wrong: np.ndarray, has_intercept: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return a slope and an intercept for each row of `right` and `wrong`, which count calls by logit.

    It uses Platt's (1999) smoothed targets, which keep the fit finite even if no call was wrong.
    """
    hit, miss = 1 - 1 / (right.sum(axis=1) + 2), 1 / (wrong.sum(axis=1) + 2)
    ones, calls = right * hit[:, None] + wrong * miss[:, None], right + wrong
    slope, intercept = np.zeros((2, len(calls)))
    for first in range(0, len(calls), _FITS_AT_ONCE):
        rows = slice(first, first + _FITS_AT_ONCE)
        slope[rows], intercept[rows] = _newton(logits, ones[rows], calls[rows], has_intercept)
    return slope, intercept


def _newton(
    logits: np.ndarray, ones: np.ndarray, calls: np.ndarray, has_intercept: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Minimise each row's loss by damped Newton steps. `ones` is the sum of the targets at each logit."""
    slope, intercept = np.zeros((2, len(calls)))
    is_seen = calls.any(axis=0)
    logits, ones, calls = logits[is_seen], ones[:, is_seen], calls[:, is_seen]
    powers = logits[:, None] ** np.arange(3)
    observed, largest_logit = ones @ powers, np.abs(logits).max(initial=0)
    rows = np.flatnonzero(calls.any(axis=1))
    for _ in range(_MAX_STEPS):
        if not len(rows):
            break
        chance = 1 / (1 + np.exp(np.minimum(-slope[rows, None] * logits - intercept[rows, None], 700)))
        expected = calls[rows] * chance
        # g is the gradient of the loss, and h its Hessian.
        g_intercept, g_slope, _ = (expected @ powers - observed[rows]).T
        g_slope = g_slope + slope[rows]
        h_intercept, h_cross, h_slope = ((expected * (1 - chance)) @ powers + [1e-12, 0, 1]).T
        if has_intercept:
            steps = np.array(
                [h_intercept * g_slope - h_cross * g_intercept, h_slope * g_intercept - h_cross * g_slope]
            )
            steps /= h_intercept * h_slope - h_cross**2
        else:
            steps = np.array([g_slope / h_slope, np.zeros(len(rows))])
        # With this damping, a Newton step always lowers a logistic loss (Bach, 2010).
        size = np.maximum(np.abs(steps[0]) * largest_logit + np.abs(steps[1]), 1e-300)
        steps *= np.log1p(size) / size
        slope[rows] -= steps[0]
        intercept[rows] -= steps[1]
        rows = rows[size > _STEP_TOLERANCE]
    return slope, intercept
