"""Decayed sums for groups of calls at a series of fits, for a batch of consecutive fits at a time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kobo.scoring.credibility.track_records import TrackRecord
from kobo.scoring.running_sums import DAY, RunningSums, ratio


class Batch(NamedTuple):
    """Consecutive fits, and the calls that begin or cease to count at them."""

    # For each fit, the days since the one before.
    elapsed_days: np.ndarray
    # For each call: its row, the fit in this batch, its share (negative if it ceases), and its age then.
    rows: np.ndarray
    fit: np.ndarray
    shares: np.ndarray
    ages_days: np.ndarray


def batches_of_fits(
    calls: TrackRecord, counted: RunningSums, aged_to: np.ndarray, size: int
) -> Iterator[Batch]:
    """Yield the fits at `counted`'s moments, `size` at a time. Ages at each are measured from `aged_to`."""
    fit = np.append(counted.start, counted.stop[counted.ended])
    order = np.argsort(fit.astype(np.min_scalar_type(len(aged_to))), kind="stable")
    fit, rows = fit[order], np.append(np.arange(len(calls.share)), counted.ended)[order]
    shares = np.append(calls.share, -calls.share[counted.ended])[order]
    elapsed_days = np.diff(aged_to, prepend=aged_to[0]) / DAY
    for first in range(0, len(aged_to), size):
        end = min(first + size, len(aged_to))
        own = slice(*np.searchsorted(fit, [first, end]))
        ages_days = np.maximum((aged_to[fit[own]] - calls.made_at[rows[own]]) / DAY, 0)
        yield Batch(elapsed_days[first:end], rows[own], fit[own] - first, shares[own], ages_days)


class Cells:
    """Decayed counts, sums and sums of squares for groups of calls (cells), under each half-life."""

    def __init__(self, cell: np.ndarray, values: np.ndarray, half_lives_days: Sequence[float]) -> None:
        self.cell, self.values, self.half_lives = cell, values, np.array(half_lives_days, float)
        self.count = int(cell.max()) + 1
        # By power, half-life, fit of the latest batch, and cell.
        self._sums = np.zeros((3, len(half_lives_days), 1, self.count))

    def advance(self, batch: Batch) -> None:
        """Compute the sums at each fit of the next batch."""
        fits, values = len(batch.elapsed_days), self.values[batch.rows]
        places = batch.fit * self.count + self.cell[batch.rows]
        weights = batch.shares * np.exp2(-batch.ages_days / self.half_lives[:, None])
        added = [
            [np.bincount(places, each, fits * self.count) for each in weights * values**power]
            for power in range(3)
        ]
        before, self._sums = self._sums[:, :, -1], np.array(added, float).reshape(3, -1, fits, self.count)
        for fit, decay in enumerate(np.exp2(-batch.elapsed_days[:, None] / self.half_lives)):
            self._sums[:, :, fit] += before * decay[:, None]
            before = self._sums[:, :, fit]

    def summary(self, index: int = 0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each cell's calls and mean, and the pooled variance within cells, under one half-life.

        Each has a row for each fit of the batch.
        """
        calls, total, squares = self._sums[:, index]
        calls = np.maximum(calls, 0)
        mean = ratio(total, calls * (calls > 1e-9), 0)
        degrees_of_freedom = row_sums(np.maximum(calls - 1, 0))
        return (
            calls,
            mean,
            (np.maximum(row_sums(squares - mean * total), 0) + 0.25) / (degrees_of_freedom + 1),
        )


def row_sums(values: np.ndarray) -> np.ndarray:
    return values.sum(axis=1, keepdims=True)
