"""Turning stated confidence into the chance of being right, refitted as outcomes arrive.

A calibrator is a curve: a value for each hundredth of confidence, and a last one for none stated.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import expit, logit

from kobo.scoring.running import DAY
from kobo.settings import CalibrationSettings

GRID = np.linspace(0, 1, 101)
MISSING = len(GRID)
# No finite record justifies certainty.
_SUREST = 0.995
_LOGITS = logit(np.clip(GRID, 1 - _SUREST, _SUREST))
UNCALIBRATED = np.append(expit(_LOGITS), 0.5)
# The first choice comes first, since it wins a tie.
CALIBRATORS = ("platt", "temperature", "isotonic", "none")


@dataclass(frozen=True)
class Fit:
    fitted_at: np.datetime64
    observations: float
    calibrator: str
    curve: np.ndarray


def slots(confidence: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(confidence), MISSING, np.round(np.nan_to_num(confidence) * 100)).astype(int)


def read_curves(curves: np.ndarray, rows: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    position = np.nan_to_num(confidence) * 100
    left = np.minimum(position.astype(int), len(GRID) - 2)
    between = curves[rows, left] + (position - left) * (curves[rows, left + 1] - curves[rows, left])
    return np.where(np.isnan(confidence), curves[rows, MISSING], between)


def fit_logistic(
    logits: np.ndarray, right: np.ndarray, wrong: np.ndarray, has_intercept: bool
) -> tuple[float, float]:
    """The slope and intercept, on Platt's (1999) smoothed targets, which stay finite with no miss."""
    return _fit_logistic(np.array([logits, right, wrong], float).tobytes(), has_intercept)


# A team with one domain, and each trial of a search, asks for the very same fits again.
@lru_cache(maxsize=10_000)
def _fit_logistic(packed: bytes, has_intercept: bool) -> tuple[float, float]:
    from sklearn import config_context
    from sklearn.linear_model import LogisticRegression

    logits, right, wrong = np.frombuffer(packed).reshape(3, -1)
    hit, miss = 1 - 1 / (right.sum() + 2), 1 / (wrong.sum() + 2)
    ones = right * hit + wrong * miss
    model = LogisticRegression(fit_intercept=has_intercept, solver="newton-cholesky")
    with config_context(assume_finite=True, skip_parameter_validation=True):
        model.fit(
            np.tile(logits, 2)[:, None], np.repeat([1, 0], len(logits)), np.append(ones, right + wrong - ones)
        )
    return float(model.coef_[0, 0]), float(model.intercept_[0])


def fit_curve(calibrator: str, right: np.ndarray, calls: np.ndarray) -> np.ndarray:
    """`right` and `calls` are sums for each slot."""
    accuracy = (right.sum() + 0.5) / (calls.sum() + 1)
    seen = np.flatnonzero(calls[:MISSING] > 1e-9)
    if calibrator == "none":
        curve = GRID
    elif not len(seen):
        curve = np.full(len(GRID), accuracy)
    elif calibrator == "isotonic":
        from sklearn.isotonic import isotonic_regression

        # Half a call's pull toward the mean keeps a lone hit from reading as certainty.
        shares = (right[seen] + accuracy / 2) / (calls[seen] + 0.5)
        curve = np.interp(GRID, GRID[seen], isotonic_regression(shares, sample_weight=calls[seen]))
    else:
        wrong = np.maximum(calls[seen] - right[seen], 0)
        slope, intercept = fit_logistic(_LOGITS[seen], right[seen], wrong, calibrator == "platt")
        curve = expit(slope * _LOGITS + intercept)
    unstated = (right[MISSING] + 5 * accuracy) / (calls[MISSING] + 5)
    return np.clip(np.append(curve, unstated), 1 - _SUREST, _SUREST)


def refit_points(moments: np.ndarray, first: int, settings: CalibrationSettings) -> Iterator[int]:
    """How many of the ascending events each fit takes in. What comes after a fit never moves it."""
    due = first
    while due <= len(moments):
        taken = int(np.searchsorted(moments, moments[due - 1], side="right"))
        yield taken
        overdue = int(np.searchsorted(moments, moments[taken - 1] + settings.refit_days * DAY)) + 1
        due = max(min(int(taken * settings.refit_growth), overdue), taken + first)


def fit_as_outcomes_arrive(
    moments: np.ndarray,
    slot: np.ndarray,
    grade: np.ndarray,
    weight: np.ndarray,
    first: int,
    settings: CalibrationSettings,
) -> Iterator[Fit]:
    """Fits for events in order of time. A negative weight takes back a grade that was corrected.

    Each calibrator is scored on the calls that arrived after it was fitted, and the best so far is used.
    """
    names = CALIBRATORS if settings.calibrator == "auto" else (settings.calibrator,)
    right, calls = np.zeros((2, MISSING + 1))
    losses, curves, done = np.zeros(len(names)), None, 0
    for taken in refit_points(moments, first, settings):
        new = slice(done, taken)
        new_right, new_calls = (
            np.bincount(slot[new], each, MISSING + 1) for each in (grade[new] * weight[new], weight[new])
        )
        if curves is not None:
            losses += (new_calls * curves**2 - 2 * new_right * curves).sum(axis=1)
        right, calls, done = np.maximum(right + new_right, 0), np.maximum(calls + new_calls, 0), taken
        curves = np.array([fit_curve(name, right, calls) for name in names])
        best = int(losses.argmin())
        yield Fit(moments[taken - 1], calls.sum(), names[best], curves[best])


def brier_decomposition(forecast: np.ndarray, happened: np.ndarray) -> tuple[float, float, float, float]:
    """The Brier score, miscalibration, discrimination and uncertainty: the first is 2nd - 3rd + 4th.

    This is the CORP decomposition of Dimitriadis, Gneiting and Jordan (PNAS, 2021), which needs no bins.
    """
    from sklearn.isotonic import isotonic_regression

    from kobo.scoring.metrics import brier_scores

    place, counts = np.unique(forecast.round(9), return_inverse=True, return_counts=True)[1:]
    ideal = isotonic_regression(np.bincount(place, happened) / counts, sample_weight=counts)[place]
    score, best, constant = (
        float(brier_scores(each, happened).mean())
        for each in (forecast, ideal, np.full_like(ideal, happened.mean()))
    )
    return score, score - best, constant - best, constant
