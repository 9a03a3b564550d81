"""How good stated confidences are: the Brier score and the expected calibration error."""

import numpy as np

from kobo.scoring.intervals import z_score
from kobo.scoring.running_sums import ratio

# The mean of |x| for a standard normal x.
_HALF_NORMAL_MEAN = np.sqrt(2 / np.pi)


def brier_scores(confidence: np.ndarray, grade: np.ndarray) -> np.ndarray:
    """Return each call's Brier score, or squared error.

    A grade of 0.5 counts as half right and half wrong, so a 50% forecast always costs 0.25.
    """
    return grade * (1 - confidence) ** 2 + (1 - grade) * confidence**2


def confidence_bin(confidence: np.ndarray, bins: int) -> np.ndarray:
    """Each confidence's bin, from 0 to `bins` - 1. The last bin includes a confidence of 1."""
    # Rounded first, so that 0.3 lands in one bin whether it was typed or came from 1 - 0.7.
    return np.minimum(np.round(confidence * bins, 9).astype(int), bins - 1)


def calibration_error(
    groups: np.ndarray,
    confidence: np.ndarray,
    grade: np.ndarray,
    observations: np.ndarray,
    bins: int,
    level: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each group's expected calibration error (ECE) over equal-width bins, and its interval's ends.

    `observations` is each group's effective sample size.

    Noise in a bin adds to the ECE whichever way it falls, so a bootstrap interval would never reach zero. By
    the triangle inequality, the ECE is too high by at most the sum of the bins' absolute noise, which gives
    the low end. It is too low by at most one signed sum of that noise, which gives the high end.
    """
    cells = groups * bins + confidence_bin(confidence, bins)
    calls, right, stated = (
        np.bincount(cells, each, len(observations) * bins).reshape(-1, bins)
        for each in (None, grade, confidence)
    )
    n = calls.sum(axis=1)
    error = ratio(np.abs(right - stated).sum(axis=1), n)

    bin_share = calls / np.maximum(n, 1)[:, None]
    in_bin = bin_share * observations[:, None]
    # Add two right and two wrong calls (Agresti-Coull), so that a bin with few errors does not look free of
    # noise.
    observed, claimed = (ratio(right, calls, 0) * in_bin + 2) / (in_bin + 4), ratio(stated, calls, 0)
    noise = bin_share * np.sqrt(
        ratio(np.maximum(observed * (1 - observed), claimed * (1 - claimed)), in_bin, 0)
    )
    half_width = z_score(level) * np.sqrt((noise**2).sum(axis=1))
    low = error - _HALF_NORMAL_MEAN * noise.sum(axis=1) - np.sqrt(1 - _HALF_NORMAL_MEAN**2) * half_width
    return error, np.maximum(low, 0), np.minimum(error + half_width, 1)
