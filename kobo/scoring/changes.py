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
    steps = zip(*(each[start:].tolist() for each in (sign * values, 1 / effects, needed)), strict=True)
    wealth, onset, usual = [1.0] * len(bets), start, (means + _ERRORS_ALLOWED * errors).tolist()
    for row, (value, power, threshold) in enumerate(steps, start):
        # The usual level stands still while the boldest bet is winning, so that a change cannot move it.
        if wealth[-1] == 1:
            onset = row
        surprise = value - usual[onset - 1]
        wealth = [
            max(1.0, each * max(1 + bet * surprise, 0) ** power)
            for each, bet in zip(wealth, bets, strict=True)
        ]
        if sum(wealth) >= threshold:
            move, own_move = (
                (each[row] - each[onset - 1]) / (row + 1 - onset) - each[onset - 1] / onset
                for each in (totals, own_totals)
            )
            if own_move >= _OWN_SHARE * move:
                return row, onset, direction
            wealth = [1.0] * len(bets)
    return None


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
