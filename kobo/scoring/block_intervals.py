"""Confidence intervals for serially correlated data: a block bootstrap and a grouped jackknife."""

import numpy as np
from scipy.special import stdtrit

_RESAMPLES = 1000
# When blocks are as long as the overlapping windows, their boundaries cut through some overlaps, and the
# bootstrap finds only this share of the true variance.
_VARIANCE_CAPTURED = 2 / 3


def ratio_interval(
    errors: np.ndarray, base_errors: np.ndarray, block: int, level: float, seed: int = 0
) -> tuple[float, float]:
    """Return a confidence interval for sum(errors) / sum(base_errors). Both have one value for each date.

    It is a circular block bootstrap with blocks of `block` dates, which keeps overlapping windows together.
    It uses Student's t rather than the normal, since a short log holds only two or three whole blocks. With
    two blocks or fewer, or a sum of zero, both ends are NaN.
    """
    dates = len(errors)
    blocks = dates / block
    if blocks <= 2 or not errors.sum() or not base_errors.sum():
        return np.nan, np.nan
    rng = np.random.default_rng(seed)
    starts = rng.integers(dates, size=(_RESAMPLES, int(np.ceil(blocks)), 1))
    drawn = ((starts + np.arange(block)) % dates).reshape(_RESAMPLES, -1)[:, :dates]
    numerators, denominators = errors[drawn].sum(axis=1), base_errors[drawn].sum(axis=1)
    is_usable = (numerators > 0) & (denominators > 0)
    spread = np.log(numerators[is_usable] / denominators[is_usable]).std() * np.sqrt(
        blocks / (blocks - 1) / _VARIANCE_CAPTURED
    )
    factor = np.exp(stdtrit(blocks, 0.5 + level / 2) * spread)
    value = errors.sum() / base_errors.sum()
    return value / factor, value * factor


def slope_interval(
    x: np.ndarray, y: np.ndarray, periods: np.ndarray, level: float
) -> tuple[float, float, float]:
    """Return the least-squares slope of y on x through the origin, and the ends of its interval.

    The interval is a jackknife that leaves out one whole period at a time. With under three periods, all are
    NaN.
    """
    xy, xx = np.bincount(periods, x * y), np.bincount(periods, x * x)
    xy, xx = xy[xx > 1e-12], xx[xx > 1e-12]
    if len(xx) < 3:
        return np.nan, np.nan, np.nan
    slope, jackknife_slopes = xy.sum() / xx.sum(), (xy.sum() - xy) / (xx.sum() - xx)
    half_width = stdtrit(len(xx) - 1, 0.5 + level / 2) * np.sqrt((len(xx) - 1) * jackknife_slopes.var())
    return slope, slope - half_width, slope + half_width
