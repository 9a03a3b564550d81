"""Confidence intervals that several scores share."""

from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike


def z_score(level: float) -> float:
    """Return the normal critical value for a two-sided interval, such as 1.96 for a level of 0.95."""
    return NormalDist().inv_cdf(0.5 + level / 2)


def wilson_interval(share: ArrayLike, n: ArrayLike, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
    """Return Wilson's score interval for a proportion (JASA 22, 1927).

    `n` may be fractional, as an effective sample size is. At zero the interval is 0 to 1.
    """
    p, size, z = np.asarray(share, float), np.asarray(n, float), z_score(level)
    centre = (size * p + z**2 / 2) / (size + z**2)
    half_width = z * np.sqrt(size * p * (1 - p) + z**2 / 4) / (size + z**2)
    return np.clip(centre - half_width, 0, p), np.clip(centre + half_width, p, 1)
