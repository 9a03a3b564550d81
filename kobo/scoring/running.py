"""Sums over the rows that count at each of many moments, in one pass.

A score for one date and a score's whole history both come from here, so they cannot disagree.
"""

import numpy as np

MOMENT = "datetime64[us]"
DAY = np.timedelta64(86_400_000_000, "us")
FOREVER = np.datetime64("9999-01-01", "us")
# 2 ** 500 is far from overflow, so a running sum is rescaled once in this many half-lives.
_HALF_LIVES_PER_BLOCK = 500


class Running:
    """Rows that each count from one moment until another, seen from ascending `moments`."""

    def __init__(self, moments: np.ndarray, counts_from: np.ndarray, counts_until: np.ndarray) -> None:
        self.moments = moments
        self.start = np.searchsorted(moments, counts_from)
        self.stop = np.maximum(np.searchsorted(moments, counts_until), self.start)

    def total(self, values: np.ndarray | None = None) -> np.ndarray:
        """The sum of `values` at each moment, or the number of rows."""
        return np.cumsum(self._changes(values, values))

    def _changes(self, entering: np.ndarray | None, leaving: np.ndarray | None) -> np.ndarray:
        size = len(self.moments) + 1
        return (np.bincount(self.start, entering, size) - np.bincount(self.stop, leaving, size))[:-1]


class Decaying(Running):
    """The same rows, each weighted by 0.5 ** (age / half-life).

    Ages are taken at each moment, or at the matching entry of `aged_to`, which must ascend too.
    """

    def __init__(
        self, rows: Running, made_at: np.ndarray, half_life_days: float, aged_to: np.ndarray | None = None
    ) -> None:
        self.moments, self.start, self.stop = rows.moments, rows.start, rows.stop
        aged_to = rows.moments if aged_to is None else aged_to
        self._elapsed = (aged_to - aged_to[0]) / DAY / half_life_days
        made = (made_at - aged_to[0]) / DAY / half_life_days
        padded = np.append(self._elapsed, np.inf)
        counts = self.start < self.stop
        self._entering = np.exp2(np.minimum(made - padded[self.start], 0)) * counts
        self._leaving = np.exp2(np.minimum(made - padded[self.stop], 0)) * counts

    def weighted(self, values: np.ndarray) -> np.ndarray:
        changes = self._changes(values * self._entering, values * self._leaving)
        sums = np.empty(len(changes))
        first, carried = 0, 0.0
        while first < len(sums):
            origin = self._elapsed[first]
            end = int(np.searchsorted(self._elapsed, origin + _HALF_LIVES_PER_BLOCK, side="right"))
            growth = np.exp2(self._elapsed[first:end] - origin)
            sums[first:end] = (carried + np.cumsum(changes[first:end] * growth)) / growth
            if end < len(sums):
                carried = sums[end - 1] * np.exp2(self._elapsed[end - 1] - self._elapsed[end])
            first = end
        return sums


def ratio(top: np.ndarray, bottom: np.ndarray, otherwise: np.ndarray | float = np.nan) -> np.ndarray:
    fallback = np.array(np.broadcast_to(otherwise, np.shape(bottom)), dtype=float)
    return np.divide(top, bottom, out=fallback, where=bottom > 0)


def days(count: float) -> np.timedelta64:
    return np.timedelta64(round(count * 86_400_000_000), "us")
