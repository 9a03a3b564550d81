"""Whether an agent is getting better or worse."""

from dataclasses import dataclass

import numpy as np

from kobo.scoring.credibility.track_records import TrackRecord
from kobo.scoring.running_sums import RunningSums, days, places_among, ratio
from kobo.settings import CredibilitySettings

# Block means that differ by less than this differ by rounding alone.
_FLAT = 1e-18


@dataclass(frozen=True)
class Trend:
    """The fitted trend at each moment. Its figures are NaN where the history is too short.

    `change_ahead` is the change in accuracy that the slope predicts over `trend_ahead_days`.
    """

    change_ahead: np.ndarray
    r_squared: np.ndarray
    p_value: np.ndarray
    is_significant: np.ndarray


def fit_trend(track: TrackRecord, moments: np.ndarray, settings: CredibilitySettings) -> Trend:
    """Regress the accuracy of recent blocks of days on time, by least squares, with a t-test of the slope.

    The blocks do not overlap. With a rolling mean instead, an agent of constant skill would show R² > 0.3
    about 60% of the time.
    """
    # Imported here, so that `kobo credibility` waits for it only under this method.
    from scipy.special import stdtr

    block, span = days(settings.trend_block_days), days(settings.trend_block_days * settings.trend_blocks)
    old_enough = RunningSums(moments, np.maximum(track.counts_from, track.made_at + span), track.counts_until)
    recent = (track.made_at + span > moments[0]) & (track.made_at <= moments[-1])
    made_at, grade = track.made_at[recent], track.grade[recent]
    counted = RunningSums(moments, track.counts_from[recent], track.counts_until[recent])
    # A call enters each block as it leaves the last, so count those that have passed each edge.
    calls, right = np.empty((2, settings.trend_blocks + 1, len(moments)))
    for edge in range(settings.trend_blocks + 1):
        passed = np.clip(places_among(moments, made_at + edge * block), counted.start, counted.stop)
        calls[edge], right[edge] = (
            np.bincount(passed, each, len(moments) + 1)[:-1] for each in (None, grade)
        )
    accuracy = ratio(*((sums[:-1] - sums[1:]).cumsum(axis=1) for sums in (right, calls)))

    is_filled = ~np.isnan(accuracy)
    filled = is_filled.sum(axis=0)
    x = _centred(-np.arange(settings.trend_blocks)[:, None] * float(settings.trend_block_days), is_filled)
    y = _centred(accuracy, is_filled)
    xx, xy, yy = (x * x).sum(axis=0), (x * y).sum(axis=0), (y * y).sum(axis=0)
    r_squared = np.minimum(ratio(xy**2, xx * yy * (yy > _FLAT), 0), 1)
    degrees_of_freedom = np.maximum(filled - 2, 1)
    p_value = 2 * stdtr(
        degrees_of_freedom, -np.sqrt(ratio(r_squared * degrees_of_freedom, 1 - r_squared, np.inf))
    )
    can_fit = (old_enough.total() > 0) & (filled >= settings.trend_min_blocks)
    return Trend(
        change_ahead=np.where(can_fit, ratio(xy, xx, 0) * settings.trend_ahead_days, np.nan),
        r_squared=np.where(can_fit, r_squared, np.nan),
        p_value=np.where(can_fit, p_value, np.nan),
        is_significant=can_fit & (r_squared > settings.trend_min_r2) & (p_value < settings.trend_max_p),
    )


def _centred(values: np.ndarray, is_filled: np.ndarray) -> np.ndarray:
    mean = ratio(np.where(is_filled, values, 0).sum(axis=0), is_filled.sum(axis=0), 0)
    return np.where(is_filled, values - mean, 0)
