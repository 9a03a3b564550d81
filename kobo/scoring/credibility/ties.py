"""Which scores are too close to tell apart."""

import numpy as np


def are_tied(place: int, score: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Which of the other scores cannot be told apart from the one at this place.

    It is a two-sample z-test at the intervals' own level: two scores differ when their gap exceeds their
    half-widths added in quadrature. A NaN score ties with nobody. Settling a disagreement without a person
    takes a wider gap than this (`resolution.is_clear_gap`).
    """
    half_width = (high - low) / 2
    is_close = np.abs(score[place] - score) <= np.hypot(half_width[place], half_width)
    return is_close & (np.arange(len(score)) != place)
