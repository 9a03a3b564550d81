"""Confidence intervals that several scores share."""

from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike


def z_score(level: float) -> float:
    return NormalDist().inv_cdf(0.5 + level / 2)


def wilson_interval(share: ArrayLike, n: ArrayLike, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's score interval (JASA 22, 1927). `n` may be fractional; at zero it spans 0 to 1."""
    p, size, z = np.asarray(share, float), np.asarray(n, float), z_score(level)
    centre = (size * p + z**2 / 2) / (size + z**2)
    half_width = z * np.sqrt(size * p * (1 - p) + z**2 / 4) / (size + z**2)
    return np.clip(centre - half_width, 0, p), np.clip(centre + half_width, p, 1)
