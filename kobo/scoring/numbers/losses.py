"""Comparing the losses of forecasts of numbers, in a way that no question's scale can dominate."""

from typing import NamedTuple

import numpy as np

from kobo.scoring.forecasts.ballots import runs
from kobo.scoring.running_sums import ratio

# The most pairs of calls that are held in memory at once.
_MOST_PAIRS = 2_000_000
# A lead of 1 is a perfect call against any other, or any call against a failure.
_LARGEST_LEAD = 0.999


class Losses(NamedTuple):
    """What some calls lost. The first three are NaN for a call that wholly failed."""

    loss: np.ndarray
    # The absolute error of the estimate alone.
    error: np.ndarray
    # A number that is the same for calls that give the same levels.
    levels: np.ndarray
    # The share of its samples that failed.
    failed: np.ndarray

    def at(self, rows: np.ndarray) -> "Losses":
        return Losses(*(each[rows] for each in self))


def quantile_losses(values: np.ndarray, levels: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    """Twice the pinball loss of each value. Its mean over a call's levels is the weighted interval score."""
    return 2 * np.abs(outcome - values) * np.where(outcome < values, 1 - levels, levels)


def lead(own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """How far one loss is below another, as a share of their sum: from -1 to 1, and 0 if both are 0."""
    return np.where(own == other, 0, ratio(other - own, other + own))


def loss_ratio(lead: float) -> float:
    """One loss over the other, given the first one's lead."""
    return (1 - lead) / (1 + max(lead, -_LARGEST_LEAD))


def like_for_like(own: Losses, other: Losses) -> tuple[np.ndarray, np.ndarray]:
    """The two sides' losses where they give the same levels, and elsewhere the errors of their estimates.

    A loss is smaller the nearer its levels lie to 0 and 1, so losses at different levels cannot be compared.
    """
    is_alike = own.levels == other.levels
    return np.where(is_alike, own.loss, own.error), np.where(is_alike, other.loss, other.error)


def leads(own: Losses, other: Losses) -> np.ndarray:
    """Each call's lead over the one beside it. A failure loses to any answer, and ties with a failure."""
    of_answers = np.nan_to_num(lead(*like_for_like(own, other)))
    return (1 - own.failed) * (1 - other.failed) * of_answers + other.failed - own.failed


def mean_leads(losses: Losses, group: np.ndarray, member: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Each call's weighted mean lead over other members' calls in its group, or NaN where there are none.

    The leads are taken pair by pair. Against the others' mean loss, one wild call would flatter everyone.
    """
    order = np.argsort(group, kind="stable")
    first, end = (group[order].searchsorted(group, side) for side in ("left", "right"))  # type: ignore[call-overload]
    means, step = np.empty(len(group)), max(_MOST_PAIRS // (end - first).max(initial=1), 1)
    for start in range(0, len(group), step):
        rows = np.arange(start, min(start + step, len(group)))
        sizes = end[rows] - first[rows]
        own, other = np.repeat(rows, sizes), order[runs(first[rows], sizes)]
        counts = weight[other] * (member[own] != member[other])
        total = np.bincount(own - start, counts * leads(losses.at(own), losses.at(other)))
        means[rows] = ratio(total, np.bincount(own - start, counts))
    return means
