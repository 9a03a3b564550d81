"""Finding when an agent got better or worse, by a CUSUM of bets against its own earlier mean."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kobo.settings import ReportSettings

BETTER, WORSE = "better", "worse"
# An agent's difference from its team also moves when a teammate changes, joins or leaves. So its own score
# must have made at least this share of the move.
_OWN_SHARE = 0.75
# From this many calls in a period on average, an agent has several a day.
_SEVERAL = 2
_ERRORS_ALLOWED = 0.5
_ROWS_AT_ONCE = 2000
# These keep logarithms and exponentials finite.
_RUIN, _MOST_LOG_WEALTH = 1e-300, 600


@dataclass(frozen=True)
class Change:
    """Rows from `first` to before `onset` were usual, and the change was found at the row `found`."""

    direction: str
    first: int
    onset: int
    found: int


def find_changes(
    values: np.ndarray, own: np.ndarray, period: np.ndarray, day: np.ndarray, rules: ReportSettings
) -> Iterator[Change]:
    """Yield each change in one agent's `values`, which are in the order in which they became known.

    `values` are its differences from its teammates, or else its `own` scores. An alarm is raised only at the
    end of a day. The calls after it set the new usual level.
    """
    first = 0
    ends_day = np.diff(day, append=day[-1:] + 1) != 0
    while True:
        rest = values[first:], own[first:], period[first:], ends_day[first:]
        found = [alarm for direction in (WORSE, BETTER) if (alarm := _first_alarm(*rest, direction, rules))]
        if not found:
            return
        row, onset, direction = min(found)
        yield Change(direction, first, first + onset, first + row)
        first += row + 1


def _first_alarm(
    values: np.ndarray,
    own: np.ndarray,
    period: np.ndarray,
    ends_day: np.ndarray,
    direction: str,
    rules: ReportSettings,
) -> tuple[int, int, str] | None:
    rows = np.arange(1, len(values) + 1)
    periods = np.cumsum(np.diff(period, prepend=period[:1] - 1) != 0)
    start = max(rules.change_min_calls, int(periods.searchsorted(rules.min_periods, "right")))
    if start >= len(values):
        return None
    sign = 1 if direction == BETTER else -1
    totals, own_totals = np.cumsum(sign * values), np.cumsum(sign * own)
    alarm = np.where(rows >= _SEVERAL * periods, rules.change_alarm_when_busy, rules.change_alarm)
    bets = sorted(rules.change_bets)
    needed = np.where(ends_day, alarm * len(bets), np.inf)
    effects, means = _design_effects(values, periods), totals / rows
    # The usual level is itself an estimate, so a change must go beyond its error too.
    errors = np.sqrt(np.maximum(np.cumsum(values**2) / rows - means**2, 0) * effects / rows)
    betting = _Betting(sign * values, 1 / effects, means + _ERRORS_ALLOWED * errors, np.array(bets))
    while alarm_at := betting.first_win(start, needed):
        row, onset = alarm_at
        move, own_move = (
            (each[row] - each[onset - 1]) / (row + 1 - onset) - each[onset - 1] / onset
            for each in (totals, own_totals)
        )
        if own_move >= _OWN_SHARE * move:
            return row, onset, direction
        start = row + 1
    return None


@dataclass(frozen=True)
class _Betting:
    """Bets, from timid to bold, that `values` are above the `usual` level. No bet's wealth falls below 1."""

    values: np.ndarray
    # How much of an independent call each row is.
    powers: np.ndarray
    usual: np.ndarray
    bets: np.ndarray

    def first_win(self, start: int, needed: np.ndarray) -> tuple[int, int] | None:
        """The first row from `start` at which their wealth adds up to what is needed, and its onset."""
        log_wealth, onset = np.zeros((len(self.bets), 1)), start
        for first in range(start, len(self.values), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            onsets = self._onsets(rows, float(np.exp(log_wealth[-1, -1])), onset)
            factors = 1 + self.bets[:, None] * (self.values[rows] - self.usual[onsets - 1])
            gains = self.powers[rows] * np.log(np.maximum(factors, _RUIN))
            sums = log_wealth[:, -1:] + np.cumsum(gains, axis=1)
            log_wealth = np.minimum(
                sums - np.minimum(np.minimum.accumulate(sums, axis=1), 0), _MOST_LOG_WEALTH
            )
            if len(wins := np.flatnonzero(np.exp(log_wealth).sum(axis=0) >= needed[rows])):
                return first + int(wins[0]), int(onsets[wins[0]])
            onset = int(onsets[-1])
        return None

    def _onsets(self, rows: slice, wealth: float, onset: int) -> np.ndarray:
        """For each row, where the boldest bet last began to win.

        The usual level stands still from there, so that a change cannot move it.
        """
        bet, level, onsets = float(self.bets[-1]), float(self.usual[onset - 1]), []
        levels = self.usual[rows.start - 1 : rows.stop - 1].tolist()
        steps = zip(self.values[rows].tolist(), self.powers[rows].tolist(), levels, strict=False)
        for row, (value, power, latest_level) in enumerate(steps, rows.start):
            if wealth <= 1:
                wealth, onset, level = 1.0, row, latest_level
            onsets.append(onset)
            factor = 1 + bet * (value - level)
            wealth *= factor**power if factor > 0 else 0
        return np.array(onsets)


def _design_effects(values: np.ndarray, periods: np.ndarray) -> np.ndarray:
    """For each row, how many calls were worth one independent call in the periods before its own."""
    calls, totals, squares = (np.bincount(periods, each) for each in (None, values, values**2))
    n, count = np.maximum(np.cumsum(calls), 1), np.maximum(np.arange(len(calls)), 1)
    mean = np.cumsum(totals) / n
    of_periods = np.cumsum(totals**2) - 2 * mean * np.cumsum(totals * calls) + mean**2 * np.cumsum(calls**2)
    effect = of_periods / np.maximum(np.cumsum(squares) - n * mean**2, 1e-9)
    # Calls count in full until they are seen to share their luck, and then are discounted generously.
    error = np.sqrt(2 / count)
    return np.where(effect > 1 + 1.5 * error, effect * (1 + error), 1)[periods - 1]
