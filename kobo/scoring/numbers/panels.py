"""Agents' forecasts of numbers laid side by side, their median, and their weighted mean.

Agents may give different levels, and one may be out by a factor of a thousand. Neither may move the team's
forecast far.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median

import numpy as np
from scipy.special import ndtri

from kobo.scoring.running_sums import ratio

# A value at each of some levels, of which 0.5 is one.
Forecast = Mapping[float, float]

_MOST_LEVELS = 200
# A value is a slip if it is this many times the median or as many times smaller, and also this many times
# further from the median than the typical value is.
_SLIP = 10
# Two agents have no majority. The larger is then the slip, as that mistake would cost by far the most.
_SLIP_OF_TWO = 100


@dataclass(frozen=True)
class Panel:
    """Questions that have equally many forecasts, and the same levels among them."""

    questions: np.ndarray
    levels: np.ndarray
    # By question and agent: the forecast's index among all that were given.
    rows: np.ndarray
    # By question, agent and level. NaN where the agent did not give that level.
    values: np.ndarray

    @cached_property
    def has_slipped(self) -> np.ndarray:
        """By question and agent: whether its median is so far from the rest that it is left out."""
        return _are_slips(self.values[..., self._middle])

    @cached_property
    def median(self) -> np.ndarray:
        """By question and level: the median of all agents. NaN at a level that only a slip gave."""
        return np.median(self._filled, axis=1)

    def pooled(self, weights: np.ndarray) -> np.ndarray:
        """By question and level: the mean, with these weights by question and agent, without the slips."""
        kept = (weights * ~self.has_slipped)[..., None] * ~_are_slips(self._filled)
        mean = ratio((kept * self._filled).sum(axis=1), kept.sum(axis=1))
        return self._uncrossed(np.where(np.isnan(mean), self.median, mean))

    @property
    def _middle(self) -> int:
        return int(self.levels.searchsorted(0.5))

    @cached_property
    def _filled(self) -> np.ndarray:
        """Every agent's value at every level. Beyond its own levels, it borrows the team's usual spread."""
        if not np.isnan(self.values).any():
            return self.values
        own = _interpolated(self.values, ndtri(self.levels))
        centre = own[..., [self._middle]]
        spreads = np.ma.masked_invalid(np.where(self.has_slipped[..., None], np.nan, own - centre))
        usual = np.ma.median(spreads, axis=1, keepdims=True).filled(np.nan)
        # Where nobody allows for a negative number, a borrowed spread must not invent one.
        floor = np.where((self.values < 0).any(axis=(1, 2), keepdims=True), -np.inf, 0)
        return self._uncrossed(np.where(np.isnan(own), np.maximum(centre + usual, floor), own))

    def _uncrossed(self, values: np.ndarray) -> np.ndarray:
        """Keep the middle, and push outward any value that lies inside the one before it."""
        below = np.minimum.accumulate(values[..., self._middle :: -1], axis=-1)[..., :0:-1]
        return np.concatenate([below, np.maximum.accumulate(values[..., self._middle :], axis=-1)], axis=-1)


def panels(question: np.ndarray, forecasts: Sequence[Forecast]) -> Iterator[Panel]:
    """Lay out forecasts, one for each agent on each question. `question` numbers each one's question."""
    rows_of: dict[int, list[int]] = defaultdict(list)
    for row, number in enumerate(question.tolist()):
        rows_of[number].append(row)
    alike: dict[tuple[tuple[float, ...], int], list[int]] = defaultdict(list)
    for number, rows in rows_of.items():
        counts = Counter([0.5, *(level for row in rows for level in forecasts[row])])
        alike[tuple(sorted(dict(counts.most_common(_MOST_LEVELS)))), len(rows)].append(number)
    for (levels, _), numbers in alike.items():
        places = np.array([rows_of[number] for number in numbers])
        values = [[forecasts[row].get(level, np.nan) for level in levels] for row in places.ravel().tolist()]
        yield Panel(np.array(numbers), np.array(levels), places, np.reshape(values, (*places.shape, -1)))


def as_one(forecasts: Sequence[Forecast]) -> Forecast:
    """One forecast for an agent's samples and variants: their median, at the levels that all of them give."""
    if len(forecasts) == 1:
        return forecasts[0]
    shared = set.intersection(*map(set, forecasts))
    return {level: median(each[level] for each in forecasts) for level in sorted(shared)}


def value_at(forecast: Forecast, level: float) -> float:
    """A forecast's value at a level between its lowest and its highest, as a normal curve would place it."""
    levels = sorted(forecast)
    return float(np.interp(ndtri(level), ndtri(levels), [forecast[each] for each in levels]))


def overlap(lows: np.ndarray, highs: np.ndarray) -> float:
    """How far ranges overlap: over all pairs, the mean share of the span of two that lies in both."""
    if len(lows) < 2:
        return 1.0
    pairs = np.array(np.triu_indices(len(lows), 1))
    shared = highs[pairs].min(axis=0) - lows[pairs].max(axis=0)
    return float(ratio(np.maximum(shared, 0), highs[pairs].max(axis=0) - lows[pairs].min(axis=0), 1).mean())


def _are_slips(values: np.ndarray) -> np.ndarray:
    """Whether each value is a slip among those along the second axis, which is that of the agents."""
    size = np.abs(values)
    if values.shape[1] == 2:
        return (size > _SLIP_OF_TWO * size[:, ::-1]) & (values * values[:, ::-1] > 0)
    centre = np.median(values, axis=1, keepdims=True)
    distance = np.abs(values - centre)
    is_far = distance > _SLIP * np.median(distance, axis=1, keepdims=True)
    return is_far & ((size > _SLIP * np.abs(centre)) | (_SLIP * size < np.abs(centre)))


def _interpolated(values: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Fill each gap that lies between two values along the last axis, whose places are `at`."""
    is_given, places = ~np.isnan(values), np.arange(len(at))
    before = np.maximum.accumulate(np.where(is_given, places, 0), axis=-1)
    after = np.minimum.accumulate(np.where(is_given, places, len(at) - 1)[..., ::-1], axis=-1)[..., ::-1]
    low, high = (np.take_along_axis(values, each, axis=-1) for each in (before, after))
    return low + (high - low) * ratio(at - at[before], at[after] - at[before], 0)
