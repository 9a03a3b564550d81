"""The equal-width bins of confidence behind a reliability diagram and the expected calibration error."""

import numpy as np


def confidence_bin(confidence: np.ndarray, bins: int) -> np.ndarray:
    """Each confidence's bin, from 0 to `bins` - 1. The last bin includes a confidence of 1."""
    # Rounded first, so that 0.3 lands in one bin whether it was typed or came from 1 - 0.7.
    return np.minimum(np.round(confidence * bins, 9).astype(int), bins - 1)
