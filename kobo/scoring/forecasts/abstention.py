"""Choosing a confidence threshold above which the error rate is certified to be small.

The method is Learn-then-Test (Angelopoulos and others, 2021), with fixed-sequence testing from the highest
threshold down. It bounds the error rate among the answered calls. Bounding the joint rate of "answered and
wrong" instead would let that error rate run far above the target.
"""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import betainc, betaincinv

from kobo.scoring.running_sums import ratio
from kobo.settings import AbstentionSettings

THRESHOLDS = np.arange(99, 0, -1) / 100
# Drift is tested for every day, so each test must rarely give a false alarm.
_DRIFT_P_VALUE = 0.01
_HANDFUL = 5


@dataclass(frozen=True)
class ThresholdCounts:
    """Sums over the calls whose confidence reaches a threshold, as arrays of (moments, thresholds).

    The last three fields square or multiply each question's counts before summing, for the design effect.
    """

    questions: np.ndarray
    calls: np.ndarray
    shares: np.ndarray
    errors: np.ndarray
    calls_squared: np.ndarray
    errors_squared: np.ndarray
    errors_by_calls: np.ndarray

    @cached_property
    def effective(self) -> tuple[np.ndarray, np.ndarray]:
        """The effective numbers of calls and errors.

        Calls on one question tend to fail together, so the counts are divided by the design effect of that
        clustering.
        """
        rate, cluster_size = ratio(self.errors, self.calls, 0), ratio(self.calls_squared, self.calls, 1)
        scatter = self.errors_squared - 2 * rate * self.errors_by_calls + rate**2 * self.calls_squared
        # Add one imaginary question that every call got wrong. Otherwise the calls in a record with few
        # errors would look independent.
        design_effect = np.maximum(
            (scatter + cluster_size**2) / (self.calls * rate * (1 - rate) + cluster_size), 1
        )
        effective_calls = self.shares / design_effect
        return effective_calls, effective_calls * np.clip(rate, 0, 1)

    def error_bound(self, confidence: float) -> np.ndarray:
        """Return the Clopper-Pearson upper bound on the error rate."""
        calls, errors = self.effective
        return np.where(
            calls - errors > 1e-9, betaincinv(errors + 1, np.maximum(calls - errors, 1e-9), confidence), 1
        )

    def at(self, *index: np.ndarray | int) -> "ThresholdCounts":
        """Index every array alike, such as by a moment, or by a moment and a threshold."""
        return ThresholdCounts(*(each[index] for each in self.arrays()))

    def arrays(self) -> list[np.ndarray]:
        return [getattr(self, each.name) for each in fields(self)]


def tally(calls: pd.DataFrame, moments: int) -> ThresholdCounts:
    """Sum the calls at each of THRESHOLDS, for each of a number of `moments`.

    `calls` has the columns question, calibrated (its confidence), error and share. A call counts from the
    moment numbered `start` up to, but not including, the one numbered `stop`.
    """
    calls = calls[calls["start"] < calls["stop"]]
    # A question is counted afresh each time that one of its calls arrives or changes.
    spans = pd.concat(
        [calls[["question", side]].rename(columns={side: "since"}) for side in ("start", "stop")]
    )
    spans = spans.drop_duplicates().sort_values(["question", "since"])
    spans = spans.assign(
        until=spans.groupby("question")["since"].shift(-1), group=np.arange(len(spans))
    ).dropna()
    rows = calls.merge(spans, on="question")
    rows = rows[(rows["start"] <= rows["since"]) & (rows["since"] < rows["stop"])]
    rows = rows.sort_values(["group", "calibrated"], ascending=[True, False])
    error, by_group = rows["error"].to_numpy(), rows.groupby("group")
    calls_before, errors_before = (
        by_group.cumcount().to_numpy(),
        by_group["error"].cumsum().to_numpy() - error,
    )
    # What each call adds to its question's sums as the threshold falls to it.
    gains = (
        calls_before == 0,
        None,
        rows["share"],
        error,
        2 * calls_before + 1,
        error * (2 * errors_before + error),
        errors_before + error * (calls_before + 1),
    )
    width = len(THRESHOLDS) + 1
    column = np.searchsorted(-THRESHOLDS, -rows["calibrated"].to_numpy())
    since, until = (rows[side].to_numpy(int) * width + column for side in ("since", "until"))

    def summed(gain: np.ndarray | None) -> np.ndarray:
        changes = np.bincount(since, gain, (moments + 1) * width) - np.bincount(
            until, gain, (moments + 1) * width
        )
        return changes.reshape(-1, width)[:-1, :-1].cumsum(axis=0).cumsum(axis=1).round(9)

    return ThresholdCounts(*map(summed, gains))


def certify(
    record: ThresholdCounts, alpha: float, settings: AbstentionSettings, start: np.ndarray | int = 0
) -> np.ndarray:
    """Return, for each moment, the index in THRESHOLDS of the lowest certified threshold, or -1 for none.

    From the index `start` on, each threshold gets a binomial test that its error rate is below `alpha`. One
    with too few questions is skipped, and the first failure ends the sequence.
    """
    is_tested = _is_tested(record, settings, start)
    has_failed = is_tested & (_p_values(record, is_tested, alpha) > 1 - settings.confidence)
    is_certified = is_tested & ~np.logical_or.accumulate(has_failed, axis=1)
    return np.where(is_certified, np.arange(len(THRESHOLDS)), -1).max(axis=1)


def likeliest_start(expected: ThresholdCounts, alpha: float, settings: AbstentionSettings) -> np.ndarray:
    """For each moment, the threshold that would pass most easily if the errors were as forecast.

    The highest has the fewest questions, so one unlucky error there would end the sequence. This start does
    not look at the errors that are then tested, and so costs no confidence.
    """
    return _p_values(expected, _is_tested(expected, settings, 0), alpha).argmin(axis=1)


def well_supported(
    record: ThresholdCounts, certified: np.ndarray, settings: AbstentionSettings, start: np.ndarray | int = 0
) -> np.ndarray:
    """Raise each certified threshold as far as leaves out only a handful of the calls that it covers.

    After many sure calls, the test passes all the way down through confidences that were hardly ever seen.
    Every threshold on the way is certified too, so the bound still holds.
    """
    covered = record.calls[np.arange(len(certified)), certified]
    covers_most = (record.calls > covered[:, None] - _HANDFUL) & _is_tested(record, settings, start)
    return np.where(certified < 0, -1, covers_most.argmax(axis=1))


def _is_tested(record: ThresholdCounts, settings: AbstentionSettings, start: np.ndarray | int) -> np.ndarray:
    has_begun = np.arange(len(THRESHOLDS)) >= np.reshape(start, (-1, 1))
    return has_begun & (record.questions >= settings.min_questions)


def _p_values(record: ThresholdCounts, is_tested: np.ndarray, alpha: float) -> np.ndarray:
    """Of an error rate of `alpha` or more. Where there is no test it is infinite."""
    calls, errors = (each[is_tested] for each in record.effective)
    p_value = np.full(is_tested.shape, np.inf)
    p_value[is_tested] = betainc(np.maximum(calls - errors, 1e-9), errors + 1, 1 - alpha)
    return p_value


def has_drifted(
    record: ThresholdCounts, certified: np.ndarray, alpha: float, settings: AbstentionSettings
) -> np.ndarray:
    """Test, at each moment, whether the error rate has risen significantly above `alpha`.

    It is a one-sided binomial test on the latest `min_questions` questions that reached the certified
    threshold.
    """
    moments = np.arange(len(certified))
    earlier = np.zeros(len(certified), int)
    for column in np.unique(certified[certified >= 0]):
        seen = np.maximum.accumulate(record.questions[:, column])
        before = np.searchsorted(seen, seen - settings.min_questions, side="right") - 1
        earlier[certified == column] = np.maximum(before, 0)[certified == column]
    pairs = zip(record.at(moments, certified).arrays(), record.at(earlier, certified).arrays(), strict=True)
    calls, errors = ThresholdCounts(*(np.maximum(now - then, 0) for now, then in pairs)).effective
    return (
        (certified >= 0)
        & (errors > 0)
        & (betainc(np.maximum(errors, 1e-9), calls - errors + 1, alpha) < _DRIFT_P_VALUE)
    )
