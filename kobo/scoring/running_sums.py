"""Running sums, plain or exponentially decayed, over rows that each count for a span of time.

One pass gives the sum at every moment. A score for one date and a score's whole history both come from here,
so they cannot disagree.
"""

from typing import Literal

import numpy as np

MOMENT = "datetime64[us]"
TICKS_A_DAY = 86_400_000_000
DAY = np.timedelta64(TICKS_A_DAY, "us")
FOREVER = np.datetime64("9999-01-01", "us")
# A decayed sum is rescaled once in this many half-lives, which keeps its factors, up to 2 ** 500, from
# overflowing.
_HALF_LIVES_PER_BLOCK = 500


class RunningSums:
    """Sums at ascending `moments`, over rows that each count from `counts_from` until `counts_until`.

    `start` and `stop` hold each row's span as indices into `moments`.
    """

    def __init__(self, moments: np.ndarray, counts_from: np.ndarray, counts_until: np.ndarray) -> None:
        self.moments = moments
        self.start = places_among(moments, counts_from)
        self.stop = np.full(len(self.start), len(moments))
        self.is_one_late_moment = len(moments) == 1 and not self.start.any()
        # Most rows are never corrected, so it is quicker to handle the few that stop counting separately.
        self.ended = np.flatnonzero(counts_until <= moments[-1]) if len(moments) else np.empty(0, int)
        self.stop[self.ended] = np.maximum(
            places_among(moments, counts_until[self.ended]), self.start[self.ended]
        )

    def total(self, values: np.ndarray | None = None) -> np.ndarray:
        """Return the sum of `values` at each moment or, with no values, the number of rows that count."""
        return np.cumsum(self._changes(values, None if values is None else values[self.ended]))

    def _changes(self, entering: np.ndarray | None, leaving: np.ndarray | None) -> np.ndarray:
        size = len(self.moments) + 1
        # A lookup asks about one moment, by which all rows have begun. Summing is far quicker than binning.
        if entering is not None and self.is_one_late_moment:
            changes = np.array([entering.sum(), 0], float)
        else:
            changes = np.bincount(self.start, entering, size)
        if len(self.ended):
            changes -= np.bincount(self.stop[self.ended], leaving, size)
        return changes[:-1]


class DecayedSums(RunningSums):
    """Running sums in which each row is weighted by 0.5 ** (age / half-life).

    Ages are measured at each moment, or at the matching element of `aged_to`, which must also be ascending.
    """

    def __init__(
        self, rows: RunningSums, made_at: np.ndarray, half_life_days: float, aged_to: np.ndarray | None = None
    ) -> None:
        self.moments, self.start, self.stop, self.ended = rows.moments, rows.start, rows.stop, rows.ended
        self.is_one_late_moment = rows.is_one_late_moment
        aged_to = as_ticks(rows.moments if aged_to is None else aged_to)
        per_tick = 1 / (half_life_days * TICKS_A_DAY)
        elapsed, made = (aged_to - aged_to[0]) * per_tick, (as_ticks(made_at) - aged_to[0]) * per_tick
        # A row that starts after the last moment lands in a bin that is dropped, whatever its weight.
        padded, counts = np.append(elapsed, elapsed[-1]), self.start < self.stop
        entered = padded[0 if self.is_one_late_moment else self.start]
        self._entering = np.exp2(np.minimum(made - entered, 0)) * counts
        ended = self.ended
        self._leaving = np.exp2(np.minimum(made[ended] - padded[self.stop[ended]], 0)) * counts[ended]
        self._blocks, first = [], 0
        while first < len(elapsed):
            end = int(np.searchsorted(elapsed, elapsed[first] + _HALF_LIVES_PER_BLOCK, side="right"))
            to_next = np.exp2(elapsed[end - 1] - padded[end])
            self._blocks.append((slice(first, end), np.exp2(elapsed[first:end] - elapsed[first]), to_next))
            first = end

    def weighted(self, values: np.ndarray) -> np.ndarray:
        """Return the decayed sum of `values` at each moment."""
        changes = self._changes(values * self._entering, values[self.ended] * self._leaving)
        sums, carried = np.empty(len(changes)), 0.0
        for block, growth, to_next in self._blocks:
            sums[block] = (carried + np.cumsum(changes[block] * growth)) / growth
            carried = sums[block.stop - 1] * to_next
        return sums


def places_among(
    moments: np.ndarray, wanted: np.ndarray, side: Literal["left", "right"] = "left"
) -> np.ndarray:
    """`np.searchsorted` for datetimes. It compares them as integers, which is several times quicker."""
    return as_ticks(moments).searchsorted(as_ticks(wanted), side)


def distinct(moments: np.ndarray) -> np.ndarray:
    """`np.unique` for datetimes. It sorts them as integers, which is several times quicker."""
    ticks = np.sort(as_ticks(moments))
    return ticks[np.diff(ticks, prepend=ticks[:1] - 1) > 0].view(MOMENT)


def as_ticks(moments: np.ndarray) -> np.ndarray:
    """Convert datetimes to whole microseconds since 1970."""
    return moments.astype(MOMENT, copy=False).view(np.int64)


def ratio(top: np.ndarray, bottom: np.ndarray, otherwise: np.ndarray | float = np.nan) -> np.ndarray:
    """Divide element by element, giving `otherwise` wherever `bottom` is not above zero."""
    fallback = np.full(np.shape(bottom), otherwise, float)
    return np.divide(top, bottom, out=fallback, where=bottom > 0)


def days(count: float) -> np.timedelta64:
    return np.timedelta64(round(count * TICKS_A_DAY), "us")
