"""Choosing the confidence above which the error among answered calls is certified to be small.

This is Learn-then-Test (Angelopoulos and others, 2021) with a fixed sequence of thresholds. Bounding
the rate of "answered and wrong" instead would let the error among the answered run far over the mark.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import betainc, betaincinv

from kobo.scoring.credibility.running_sums import ratio
from kobo.settings import AbstentionSettings

THRESHOLDS = np.arange(99, 0, -1) / 100
# Drift is looked for every day, so a single look must rarely cry wolf.
_DRIFT_P_VALUE = 0.01


@dataclass(frozen=True)
class Tally:
    """Sums over questions, of the calls at or above a threshold. Arrays of (moments, thresholds)."""

    questions: np.ndarray
    calls: np.ndarray
    shares: np.ndarray
    errors: np.ndarray
    calls_squared: np.ndarray
    errors_squared: np.ndarray
    errors_by_calls: np.ndarray

    def effective(self) -> tuple[np.ndarray, np.ndarray]:
        """Calls and errors, divided by the design effect: calls on one question fail together."""
        rate, size = ratio(self.errors, self.calls, 0), ratio(self.calls_squared, self.calls, 1)
        scatter = self.errors_squared - 2 * rate * self.errors_by_calls + rate**2 * self.calls_squared
        # One imagined question that all got wrong keeps a record with few errors from looking independent.
        design_effect = np.maximum((scatter + size**2) / (self.calls * rate * (1 - rate) + size), 1)
        worth = self.shares / design_effect
        return worth, worth * np.clip(rate, 0, 1)

    def error_bound(self, confidence: float) -> np.ndarray:
        """The Clopper-Pearson upper bound on the error."""
        calls, errors = self.effective()
        return np.where(
            calls - errors > 1e-9, betaincinv(errors + 1, np.maximum(calls - errors, 1e-9), confidence), 1
        )

    def at(self, *index: np.ndarray | int) -> "Tally":
        return Tally(*(each[index] for each in vars(self).values()))


def tally(calls: pd.DataFrame, moments: int) -> Tally:
    """`calls` has question, calibrated, error, share, and the moments `start` and `stop` of its span."""
    calls = calls[calls["start"] < calls["stop"]]
    # A question is counted afresh each time that one of its calls arrives or changes.
    edges = pd.concat(
        [calls[["question", side]].rename(columns={side: "since"}) for side in ("start", "stop")]
    )
    edges = edges.drop_duplicates().sort_values(["question", "since"])
    edges = edges.assign(
        until=edges.groupby("question")["since"].shift(-1), group=np.arange(len(edges))
    ).dropna()
    rows = calls.merge(edges, on="question")
    rows = rows[(rows["start"] <= rows["since"]) & (rows["since"] < rows["stop"])]
    rows = rows.sort_values(["group", "calibrated"], ascending=[True, False])
    error, by_group = rows["error"].to_numpy(), rows.groupby("group")
    n, e = by_group.cumcount().to_numpy(), by_group["error"].cumsum().to_numpy() - error
    # What each call adds to its question's sums as the threshold falls to it.
    gains = (n == 0, None, rows["share"], error, 2 * n + 1, error * (2 * e + error), e + error * (n + 1))
    width = len(THRESHOLDS) + 1
    column = np.searchsorted(-THRESHOLDS, -rows["calibrated"].to_numpy())
    since, until = (rows[side].to_numpy(int) * width + column for side in ("since", "until"))

    def summed(gain: np.ndarray | None) -> np.ndarray:
        changes = np.bincount(since, gain, (moments + 1) * width) - np.bincount(
            until, gain, (moments + 1) * width
        )
        return changes.reshape(-1, width)[:-1, :-1].cumsum(axis=0).cumsum(axis=1).round(9)

    return Tally(*map(summed, gains))


def certify(record: Tally, alpha: float, settings: AbstentionSettings) -> np.ndarray:
    """At each moment, the place in THRESHOLDS of the lowest one certified, or -1."""
    calls, errors = record.effective()
    is_tested = record.questions >= settings.min_questions
    p_value = np.ones(calls.shape)
    p_value[is_tested] = betainc(
        np.maximum(calls - errors, 1e-9)[is_tested], errors[is_tested] + 1, 1 - alpha
    )
    has_stopped = np.logical_or.accumulate(is_tested & (p_value > 1 - settings.confidence), axis=1)
    return np.where(is_tested & ~has_stopped, np.arange(len(THRESHOLDS)), -1).max(axis=1)


def has_drifted(
    record: Tally, certified: np.ndarray, alpha: float, settings: AbstentionSettings
) -> np.ndarray:
    """Whether the latest questions above the certified threshold were wrong too often for chance."""
    moments = np.arange(len(certified))
    earlier = np.zeros(len(certified), int)
    for column in np.unique(certified[certified >= 0]):
        seen = np.maximum.accumulate(record.questions[:, column])
        before = np.searchsorted(seen, seen - settings.min_questions, side="right") - 1
        earlier[certified == column] = np.maximum(before, 0)[certified == column]
    pairs = zip(
        vars(record.at(moments, certified)).values(),
        vars(record.at(earlier, certified)).values(),
        strict=True,
    )
    calls, errors = Tally(*(np.maximum(now - then, 0) for now, then in pairs)).effective()
    return (
        (certified >= 0)
        & (errors > 0)
        & (betainc(np.maximum(errors, 1e-9), calls - errors + 1, alpha) < _DRIFT_P_VALUE)
    )
