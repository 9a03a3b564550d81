"""Many small logistic regressions at once.

A refresh needs tens of thousands, and scikit-learn spends milliseconds on each before it begins. The loss
is that of its `LogisticRegression`: log loss plus half the squared slope.
"""

import numpy as np

_SETTLED = 1e-6
_MOST_STEPS = 200
# More would leave the processor's cache.
_FITS_AT_ONCE = 500


def fit_logistic(
    logits: np.ndarray, right: np.ndarray, wrong: np.ndarray, has_intercept: bool
) -> tuple[np.ndarray, np.ndarray]:
    """A slope and an intercept for each row of `right` and `wrong`, which count the calls at each logit.

    The targets are Platt's (1999) smoothed ones, which stay finite with no miss.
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
    slope, intercept = np.zeros((2, len(calls)))
    is_seen = calls.any(axis=0)
    logits, ones, calls = logits[is_seen], ones[:, is_seen], calls[:, is_seen]
    powers = logits[:, None] ** np.arange(3)
    observed, reach = ones @ powers, np.abs(logits).max(initial=0)
    rows = np.flatnonzero(calls.any(axis=1))
    for _ in range(_MOST_STEPS):
        if not len(rows):
            break
        chance = 1 / (1 + np.exp(np.minimum(-slope[rows, None] * logits - intercept[rows, None], 700)))
        expected = calls[rows] * chance
        by_intercept, by_slope, _ = (expected @ powers - observed[rows]).T
        by_slope = by_slope + slope[rows]
        flat, mixed, steep = ((expected * (1 - chance)) @ powers + [1e-12, 0, 1]).T
        if has_intercept:
            steps = np.array(
                [flat * by_slope - mixed * by_intercept, steep * by_intercept - mixed * by_slope]
            )
            steps /= flat * steep - mixed**2
        else:
            steps = np.array([by_slope / steep, np.zeros(len(rows))])
        # Shortened like this, a step always lowers a logistic loss (Bach, 2010).
        size = np.maximum(np.abs(steps[0]) * reach + np.abs(steps[1]), 1e-300)
        steps *= np.log1p(size) / size
        slope[rows] -= steps[0]
        intercept[rows] -= steps[1]
        rows = rows[size > _SETTLED]
    return slope, intercept
