"""Calibration: mapping a stated confidence to the chance of being right, refitted as outcomes arrive.

The calibrators are Platt scaling, temperature scaling and isotonic regression. A fitted one is stored as a
curve of 102 slots: one for each hundredth of confidence from 0 to 1, and a last one for calls that state no
confidence.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from kobo.scoring.forecasts.logistic import fit_logistic
from kobo.scoring.running_sums import TICKS_A_DAY, as_ticks
from kobo.settings import CalibrationSettings

GRID = np.linspace(0, 1, 101)
MISSING = len(GRID)
# No finite record justifies certainty.
_MAX_PROBABILITY = 0.995
_LOGITS = logit(np.clip(GRID, 1 - _MAX_PROBABILITY, _MAX_PROBABILITY))
UNCALIBRATED = np.append(expit(_LOGITS), 0.5)
# In order of preference, since the earlier one wins a tie.
CALIBRATORS = ("platt", "temperature", "isotonic", "none")
_TIE_DECIMALS = 9


class Events(NamedTuple):
    """Graded calls in order of time. An event with a negative weight cancels a grade that was corrected."""

    moments: np.ndarray
    slot: np.ndarray
    grade: np.ndarray
    weight: np.ndarray


@dataclass(frozen=True)
class Fits:
    """Fitted curves, with one element for each fit. `record` is the index of the Events that it used."""

    record: np.ndarray
    fitted_at: np.ndarray
    observations: np.ndarray
    calibrator: np.ndarray
    curve: np.ndarray


def slots(confidence: np.ndarray) -> np.ndarray:
    """Return each confidence's slot in a curve: the nearest hundredth, or MISSING for NaN."""
    return np.where(np.isnan(confidence), MISSING, np.round(np.nan_to_num(confidence) * 100)).astype(int)


def curve_reader(curves: np.ndarray, confidence: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function that calibrates these confidences, by linear interpolation along a curve.

    Its argument gives, for each confidence, the row of `curves` to use.
    """
    is_missing = np.isnan(confidence)
    position = np.where(is_missing, MISSING, confidence * 100)
    left = np.minimum(position.astype(int), np.where(is_missing, MISSING - 1, len(GRID) - 2))
    beyond, values = position - left, curves.ravel()

    def read(rows: np.ndarray) -> np.ndarray:
        places = rows * curves.shape[1] + left
        return (1 - beyond) * values.take(places) + beyond * values.take(places + 1)

    return read


def fit_curves(calibrator: str, right: np.ndarray, calls: np.ndarray) -> np.ndarray:
    """Fit a curve to each row of `right` and `calls`, which count the right calls and all calls by slot."""
    accuracy = (right.sum(axis=1, keepdims=True) + 0.5) / (calls.sum(axis=1, keepdims=True) + 1)
    unstated = (right[:, MISSING:] + 5 * accuracy) / (calls[:, MISSING:] + 5)
    is_seen = calls[:, :MISSING] > 1e-9
    right, calls = right[:, :MISSING] * is_seen, calls[:, :MISSING] * is_seen
    if calibrator == "none":
        curves = np.broadcast_to(GRID, calls.shape)
    else:
        if calibrator == "isotonic":
            # Shrink each slot toward the mean by half a call, so that one right call does not read as
            # certainty.
            curves = _isotonic_curves((right + accuracy / 2) / (calls + 0.5), calls)
        else:
            slope, intercept = fit_logistic(
                _LOGITS, right, np.maximum(calls - right, 0), calibrator == "platt"
            )
            curves = expit(slope[:, None] * _LOGITS + intercept[:, None])
        curves = np.where(is_seen.any(axis=1, keepdims=True), curves, accuracy)
    return np.clip(np.hstack([curves, unstated]), 1 - _MAX_PROBABILITY, _MAX_PROBABILITY)


def _isotonic_curves(shares: np.ndarray, calls: np.ndarray) -> np.ndarray:
    """Fit an isotonic regression to each row, interpolating linearly across the slots that have no calls."""
    from scipy.optimize import isotonic_regression

    curves = np.zeros(shares.shape)
    for curve, share, count in zip(curves, shares, calls, strict=True):
        (seen,) = count.nonzero()
        if len(seen):
            curve[:] = np.interp(GRID, GRID[seen], isotonic_regression(share[seen], weights=count[seen]).x)
    return curves


def refit_points(moments: np.ndarray, first: int, settings: CalibrationSettings) -> Iterator[int]:
    """Yield the number of events that each successive fit uses, starting with at least `first`.

    A refit is due when the record has grown by `refit_growth`, or after `refit_days`. Later events never
    change when an earlier fit was made.
    """
    # Searching integers is several times quicker than searching datetimes.
    times = as_ticks(moments)
    longest_wait, due = settings.refit_days * TICKS_A_DAY, first
    while due <= len(times):
        latest = int(times[due - 1])
        taken = int(times.searchsorted(latest, "right"))
        yield taken
        overdue = int(times.searchsorted(latest + longest_wait)) + 1
        due = max(min(int(taken * settings.refit_growth), overdue), taken + first)


def fit_as_outcomes_arrive(records: Sequence[Events], first: int, settings: CalibrationSettings) -> Fits:
    """Fit each record walk-forward: once it has `first` events, and again at each of `refit_points`.

    With the setting "auto", each calibrator gets a Brier score on the calls that arrived after it was fitted
    (prequential validation), and each fit uses the best so far.
    """
    names = CALIBRATORS if settings.calibrator == "auto" else (settings.calibrator,)
    batches = [_new_counts_per_fit(events, first, settings) for events in records]
    fitted_at, new_right, new_calls = (np.concatenate(each) for each in zip(*batches, strict=True))
    counts = [len(batch[0]) for batch in batches]

    def so_far(values: np.ndarray) -> np.ndarray:
        return np.concatenate([each.cumsum(axis=0) for each in np.split(values, np.cumsum(counts)[:-1])])

    right, calls = np.maximum(so_far(new_right), 0), np.maximum(so_far(new_calls), 0)
    curves = np.array([fit_curves(name, right, calls) for name in names])
    record = np.repeat(np.arange(len(records)), counts)
    losses = np.zeros((len(record), len(names)))
    for index, before in enumerate(curves[:, :-1]):
        losses[1:, index] = ((new_calls[1:] * before - 2 * new_right[1:]) * before).sum(axis=1)
    losses[np.diff(record, prepend=-1) > 0] = 0
    best = so_far(losses).round(_TIE_DECIMALS).argmin(axis=1)
    return Fits(
        record, fitted_at, calls.sum(axis=1), np.array(names)[best], curves[best, np.arange(len(best))]
    )


def _new_counts_per_fit(
    events: Events, first: int, settings: CalibrationSettings
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each fit's time, and the right calls and all calls by slot that are new since the fit before."""
    points, width = np.fromiter(refit_points(events.moments, first, settings), int), MISSING + 1
    fit = np.repeat(np.arange(len(points)), np.diff(points, prepend=0))
    _, slot, grade, weight = (column[: len(fit)] for column in events)
    right, calls = (
        np.bincount(fit * width + slot, each, len(points) * width).reshape(-1, width)
        for each in (grade * weight, weight)
    )
    return events.moments[points - 1], right, calls


def brier_decomposition(forecast: np.ndarray, happened: np.ndarray) -> tuple[float, float, float, float]:
    """Return the Brier score, miscalibration, discrimination and uncertainty.

    The score equals miscalibration - discrimination + uncertainty. This is the CORP decomposition of
    Dimitriadis, Gneiting and Jordan (PNAS, 2021), which needs no bins.
    """
    from scipy.optimize import isotonic_regression

    from kobo.scoring.forecasts.metrics import brier_scores

    place, counts = np.unique(forecast.round(9), return_inverse=True, return_counts=True)[1:]
    ideal = isotonic_regression(np.bincount(place, happened) / counts, weights=counts).x[place]
    score, best, constant = (
        float(brier_scores(each, happened).mean())
        for each in (forecast, ideal, np.full_like(ideal, happened.mean()))
    )
    return score, score - best, constant - best, constant
