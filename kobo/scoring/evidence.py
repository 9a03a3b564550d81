"""Evidence that one side does better than another, which may be looked at every day (an e-process).

In each period, a share λ of one's wealth is bet on the mean difference d, from -1 to 1. The evidence is the
mean over several λ of the product of 1 + λd. If the true difference is not above 0, the chance that it ever
reaches 20 is at most 1 in 20 (Ville's inequality), however often it is looked at.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kobo.scoring.running_sums import ratio

# Further apart than any two days, so that a series and a day fit in one sortable number.
_DAY_SPAN = 1 << 32
BEFORE_ANY_DAY = -_DAY_SPAN // 4


@dataclass(frozen=True)
class Looks:
    """Each element asks about one series, on what became known after the day `after` and by `day`."""

    series: np.ndarray
    day: np.ndarray
    after: np.ndarray | int = BEFORE_ANY_DAY


@dataclass(frozen=True)
class Stretches:
    """Where each look starts and stops among a tally's running sums."""

    start: np.ndarray
    stop: np.ndarray


class Tally:
    """Rows that each belong to a series and a period, and become known on a day.

    A row's `count` is 1 if it is new, and 0 if its value is a change to an earlier row's. A period that is
    known only in part counts as the mean of that part, so each look sees just what was known then.
    """

    def __init__(self, series: np.ndarray, period: np.ndarray, day: np.ndarray, count: np.ndarray) -> None:
        order = np.lexsort((day, period, series))
        starts_period = _is_new(series[order]) | _is_new(period[order])
        starts_cell = starts_period | _is_new(day[order])
        # A cell is what one day adds to one period.
        self._cell = np.empty(len(order), int)
        self._cell[order] = np.cumsum(starts_cell) - 1
        self._is_first = starts_period[starts_cell]
        self._first = np.flatnonzero(self._is_first)[np.cumsum(self._is_first) - 1]
        keys = (series * _DAY_SPAN + day)[order][starts_cell]
        self._by_day = np.argsort(keys, kind="stable")
        self._keys = keys[self._by_day]
        self._counts_so_far = self._within_period(count)
        self._counts = self._running(self._of_cells(count))
        self._periods = self._running(self._is_first)

    def stretches(self, looks: Looks) -> Stretches:
        base = looks.series * _DAY_SPAN
        return Stretches(*(self._keys.searchsorted(base + day, "right") for day in (looks.after, looks.day)))

    def latest(self, stretches: Stretches, share: float) -> Stretches:
        """The latest `share` of the rows in each stretch."""
        skipped = self._counts[stretches.stop] - share * self.count(stretches)
        return Stretches(np.maximum(self._counts.searchsorted(skipped, "right") - 1, 0), stretches.stop)

    def count(self, stretches: Stretches) -> np.ndarray:
        return _across(self._counts, stretches)

    def periods(self, stretches: Stretches) -> np.ndarray:
        return _across(self._periods, stretches)

    def total(self, values: np.ndarray, stretches: Stretches) -> np.ndarray:
        return _across(self._running(self._of_cells(values)), stretches)

    def mean(self, values: np.ndarray, stretches: Stretches) -> np.ndarray:
        # Rounded, so that equal means stay equal whatever was summed before them.
        return ratio(self.total(values, stretches), self.count(stretches)).round(9)

    def log_evidence(self, values: np.ndarray, stretches: Stretches, bets: Sequence[float]) -> np.ndarray:
        """The log of the evidence that the differences in `values` are above 0."""
        means = ratio(self._within_period(values), self._counts_so_far, 0)
        logs = []
        for bet in bets:
            factor = np.log1p(bet * means)
            logs.append(_across(self._running(factor - np.roll(factor, 1) * ~self._is_first), stretches))
        most = np.max(logs, axis=0)
        return most + np.log(np.exp(logs - most).mean(axis=0))

    def _of_cells(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._cell, values, len(self._keys))

    def _within_period(self, values: np.ndarray) -> np.ndarray:
        """For each cell, the sum over its period so far."""
        sums = np.concatenate([[0], np.cumsum(self._of_cells(values))])
        return sums[1:] - sums[self._first]

    def _running(self, of_cells: np.ndarray) -> np.ndarray:
        return np.concatenate([[0], np.cumsum(of_cells[self._by_day])])


def log_evidence_by_series(
    series: np.ndarray, series_count: int, period: np.ndarray, differences: np.ndarray, bets: Sequence[float]
) -> np.ndarray:
    """The log of the evidence that each series is above 0, on all of its rows. NaN rows are left out."""
    known = ~np.isnan(differences)
    today = np.zeros(known.sum(), int)
    tally = Tally(series[known], period[known], today, np.ones(len(today)))
    stretches = tally.stretches(Looks(np.arange(series_count), np.zeros(series_count, int)))
    return tally.log_evidence(differences[known], stretches, bets)


def _is_new(values: np.ndarray) -> np.ndarray:
    return np.diff(values, prepend=values[:1] - 1) != 0


def _across(running: np.ndarray, stretches: Stretches) -> np.ndarray:
    return running[stretches.stop] - running[stretches.start]
