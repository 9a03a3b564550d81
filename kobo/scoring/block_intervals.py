"""Intervals for figures measured over windows that overlap, or periods that resemble their neighbours."""

import numpy as np
from scipy.special import stdtrit

_RESAMPLES = 1000
# Blocks as long as the window cut some overlaps in two, and so see only this share of the variance.
_SEEN_IN_A_BLOCK = 2 / 3


def ratio_interval(
    errors: np.ndarray, base_errors: np.ndarray, block: int, level: float, seed: int = 0
) -> tuple[float, float]:
    """For the sum of `errors` over that of `base_errors`, which have one entry for each date.

    A circular block bootstrap over dates keeps overlapping windows together. Its spread is widened by
    Student's t, since a short log holds only two or three whole blocks.
    """
    dates = len(errors)
    blocks = dates / block
    if blocks <= 2 or not errors.sum() or not base_errors.sum():
        return np.nan, np.nan
    rng = np.random.default_rng(seed)
    starts = rng.integers(dates, size=(_RESAMPLES, int(np.ceil(blocks)), 1))
    drawn = ((starts + np.arange(block)) % dates).reshape(_RESAMPLES, -1)[:, :dates]
    top, bottom = errors[drawn].sum(axis=1), base_errors[drawn].sum(axis=1)
    is_usable = (top > 0) & (bottom > 0)
    spread = np.log(top[is_usable] / bottom[is_usable]).std() * np.sqrt(
        blocks / (blocks - 1) / _SEEN_IN_A_BLOCK
    )
    reach = np.exp(stdtrit(blocks, 0.5 + level / 2) * spread)
    value = errors.sum() / base_errors.sum()
    return value / reach, value * reach


def slope_interval(
    x: np.ndarray, y: np.ndarray, periods: np.ndarray, level: float
) -> tuple[float, float, float]:
    """The slope of y on x through the origin, with a jackknife interval that leaves out whole periods."""
    xy, xx = np.bincount(periods, x * y), np.bincount(periods, x * x)
    xy, xx = xy[xx > 1e-12], xx[xx > 1e-12]
    if len(xx) < 3:
        return np.nan, np.nan, np.nan
    slope, without = xy.sum() / xx.sum(), (xy.sum() - xy) / (xx.sum() - xx)
    reach = stdtrit(len(xx) - 1, 0.5 + level / 2) * np.sqrt((len(xx) - 1) * without.var())
    return slope, slope - reach, slope + reach
