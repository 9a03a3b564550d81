"""What past horizons teach the outlook: how far to trust recent results, and how much accuracy drifts.

It is walk-forward. At each moment, only horizons that had ended and grades that were known are used.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kobo.scoring.credibility.track_records import TrackRecord
from kobo.scoring.running_sums import MOMENT, TICKS_A_DAY, RunningSums, as_ticks, ratio
from kobo.settings import OutlookSettings

_STEPS_PER_HORIZON = 6
# Only the latest horizons are looked at, which bounds the work for a short horizon on a long log.
_MOST_HORIZONS = 100
# A score on fewer calls is mostly noise, and says little about how established ones do.
_MIN_CALLS = 5
# A few horizons that agree may be one long spell. With this many, half of the weight they suggest is used.
_CAUTION_HORIZONS = 4
# The assumed drift counts as much as this many observed horizons.
_ASSUMED_DRIFT_HORIZONS = 1


class Hindsight(NamedTuple):
    """What was learned by each of several moments."""

    # The share of the way to go from the cautious score to the next-call score.
    recent_weight: np.ndarray
    # The variance of the outlook's error beyond sampling noise, in units of one call's variance.
    drift: np.ndarray


class PastScores(NamedTuple):
    """Scores at the time, with a row for each of `PastHorizons.starts` and a column for each agent."""

    cautious: np.ndarray
    next_call: np.ndarray
    n: np.ndarray
    effective_n: np.ndarray


class PastHorizons:
    """Overlapping windows, each a horizon long, over a team's calls.

    They start on a fixed grid, so that importing later calls does not move the earlier windows.
    """

    def __init__(self, team: Sequence[TrackRecord], horizon_days: float) -> None:
        self._step_ticks = max(round(horizon_days * TICKS_A_DAY / _STEPS_PER_HORIZON), 1)
        made_at, self._counts_from, self._counts_until, grade, share = (
            np.concatenate([getattr(track, name) for track in team])
            for name in ("made_at", "counts_from", "counts_until", "grade", "share")
        )
        # A call made exactly at a start belongs to the step before it.
        step = (as_ticks(made_at) - 1) // self._step_ticks
        self._steps = np.unique(np.unique(step)[:, None] - np.arange(_STEPS_PER_HORIZON))
        self._agent = np.repeat(np.arange(len(team)), [len(track.grade) for track in team])
        self._row, self._team_size = np.searchsorted(self._steps, step), len(team)
        self._amounts = np.column_stack([share, share * grade])
        self.starts = (self._steps * self._step_ticks).view(MOMENT)

    def hindsight(self, past: PastScores, moments: np.ndarray, settings: OutlookSettings) -> Hindsight:
        """Compare the past scores with what followed them, as known at each of the ascending `moments`."""
        recent_weight, drift = np.zeros((2, len(moments)))
        for index, (rows, calls, right) in enumerate(self._ended_windows(moments)):
            is_used = (calls > 1e-9) & (past.n[rows] >= _MIN_CALLS) & (past.effective_n[rows] > 1e-9)
            then = PastScores(*(values[rows][is_used] for values in past))
            calls, accuracy = calls[is_used], right[is_used] / calls[is_used]
            steps = self._steps[rows][np.nonzero(is_used)[0]]
            recent_weight[index] = _recent_weight(then, accuracy, calls, steps, settings)
            drift[index] = _drift(then, accuracy, calls, steps, recent_weight[index], settings)
        return Hindsight(recent_weight, drift)

    def _ended_windows(self, moments: np.ndarray) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """For each moment, yield the windows that had ended, and each agent's calls and grades in them."""
        counted = RunningSums(moments, self._counts_from, self._counts_until)
        arrivals, departures = (_by_place(places, len(moments)) for places in (counted.start, counted.stop))
        by_step = np.zeros((len(self._steps), self._team_size, 2))
        for now, arriving, leaving in zip(
            as_ticks(moments) // self._step_ticks, arrivals, departures, strict=True
        ):
            np.add.at(by_step, (self._row[arriving], self._agent[arriving]), self._amounts[arriving])
            np.subtract.at(by_step, (self._row[leaving], self._agent[leaving]), self._amounts[leaving])
            last_ended, end = np.searchsorted(self._steps, [now - _STEPS_PER_HORIZON + 1, now])
            rows = slice(max(last_ended - _MOST_HORIZONS * _STEPS_PER_HORIZON, 0), last_ended)
            running = np.insert(by_step[rows.start : end].cumsum(axis=0), 0, 0, axis=0)
            ends = np.searchsorted(self._steps, self._steps[rows] + _STEPS_PER_HORIZON) - rows.start
            sums = running[ends] - running[: len(ends)]
            yield rows, sums[..., 0], sums[..., 1]


def _by_place(places: np.ndarray, count: int) -> list[np.ndarray]:
    """Return the indices at which `places` equals 0, 1 and so on, below `count`."""
    order = np.argsort(places, kind="stable")
    return np.split(order, np.searchsorted(places[order], np.arange(1, count + 1)))[:-1]


def _recent_weight(
    then: PastScores, accuracy: np.ndarray, calls: np.ndarray, steps: np.ndarray, settings: OutlookSettings
) -> float:
    """Regress the cautious score's misses on its gap to the next-call score.

    The weight is the slope's lower bound, shrunk while there are few horizons. The windows that start in one
    horizon share their luck, so they are one period. With under three periods the weight is zero.
    """
    # It loads SciPy, which a look-up of the next call should not wait for.
    from kobo.scoring.block_intervals import slope_interval

    scale = np.sqrt(calls)
    periods = np.unique(steps // _STEPS_PER_HORIZON, return_inverse=True)[1]
    _, low, _ = slope_interval(
        (then.next_call - then.cautious) * scale,
        (accuracy - then.cautious) * scale,
        periods,
        2 * settings.recent_confidence - 1,
    )
    horizons = _count_horizons(steps)
    return min(low, 1.0) * horizons / (horizons + _CAUTION_HORIZONS) if low > 0 else 0.0


def _drift(
    then: PastScores,
    accuracy: np.ndarray,
    calls: np.ndarray,
    steps: np.ndarray,
    recent_weight: float,
    settings: OutlookSettings,
) -> float:
    """Estimate how far the squared misses exceed sampling noise, shrunk toward the assumed drift."""
    score = then.cautious + recent_weight * (then.next_call - then.cautious)
    # Halfway between the two, so that a perfect record which then slips still has a variance.
    middle = (score + accuracy) / 2
    noise = middle * (1 - middle)
    excess = (accuracy - score) ** 2 - noise * (1 / then.effective_n + 1 / calls)
    seen = max(float(ratio(calls @ excess, calls @ noise, 0)), 0)
    horizons = _count_horizons(steps)
    assumed = settings.assumed_drift**2 / 0.25
    return (horizons * seen + _ASSUMED_DRIFT_HORIZONS * assumed) / (horizons + _ASSUMED_DRIFT_HORIZONS)


def _count_horizons(steps: np.ndarray) -> float:
    return len(np.unique(steps)) / _STEPS_PER_HORIZON
