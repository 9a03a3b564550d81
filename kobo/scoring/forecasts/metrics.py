"""How good stated confidences are: the Brier score and the expected calibration error."""

import numpy as np

from kobo.scoring.credibility.running_sums import ratio
from kobo.scoring.intervals import z_score

# The mean of |x| for a standard normal x.
_MEAN_SIZE = np.sqrt(2 / np.pi)


def brier_scores(confidence: np.ndarray, grade: np.ndarray) -> np.ndarray:
    """Each call's squared error. A grade of 0.5 is half right and half wrong: a 50% forecast costs 0.25."""
    return grade * (1 - confidence) ** 2 + (1 - grade) * confidence**2


def calibration_error(
    groups: np.ndarray,
    confidence: np.ndarray,
    grade: np.ndarray,
    observations: np.ndarray,
    bins: int,
    level: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each group's ECE over equal bins, and its interval. `observations` is what its calls are worth.

    Noise in a bin adds to the ECE whichever way it falls, so resampling would never reach zero. By the
    triangle inequality the ECE overstates by at most the summed sizes of the bins' noise, which gives the
    low end. It understates by at most one signed sum of that noise, which gives the high end.
    """
    # Rounded first, so that 0.3 lands in one bin whether it was typed or came from 1 - 0.7.
    cells = groups * bins + np.minimum(np.round(confidence * bins, 9).astype(int), bins - 1)
    calls, right, stated = (
        np.bincount(cells, each, len(observations) * bins).reshape(-1, bins)
        for each in (None, grade, confidence)
    )
    n = calls.sum(axis=1)
    error = ratio(np.abs(right - stated).sum(axis=1), n)

    part = calls / np.maximum(n, 1)[:, None]
    in_bin = part * observations[:, None]
    # Two more hits and misses (Agresti and Coull) keep a bin with few misses from looking free of noise.
    seen, claimed = (ratio(right, calls, 0) * in_bin + 2) / (in_bin + 4), ratio(stated, calls, 0)
    noise = part * np.sqrt(ratio(np.maximum(seen * (1 - seen), claimed * (1 - claimed)), in_bin, 0))
    reach = z_score(level) * np.sqrt((noise**2).sum(axis=1))
    low = error - _MEAN_SIZE * noise.sum(axis=1) - np.sqrt(1 - _MEAN_SIZE**2) * reach
    return error, np.maximum(low, 0), np.minimum(error + reach, 1)
