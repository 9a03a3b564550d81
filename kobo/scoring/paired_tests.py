"""Paired significance tests of whether one system beats another on the same cases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

SHIP, DO_NOT_SHIP, NOT_ENOUGH_DATA = "ship", "do not ship", "not enough data"
_MIN_CASES = 30
# This significance level keeps false "ship" verdicts clearly under 5%, and still detects a gain of ten points
# on 400 cases over 80% of the time.
_ALPHA = 0.035


@dataclass(frozen=True)
class Comparison:
    """The mean gain of one system over another on `n` cases, with its 95% confidence interval."""

    n: int
    gain: float
    low: float
    high: float
    # One-sided: the chance of so large a gain if there were none.
    p_value: float
    verdict: str = NOT_ENOUGH_DATA


def paired_test(base: np.ndarray, other: np.ndarray) -> Comparison:
    """Measure the gain of `other` over `base`, case by case. A case that is NaN in either is left out.

    The interval is a percentile bootstrap. The p-value is from McNemar's exact test if the scores are passes
    and fails, and otherwise from a sign-flip permutation test.
    """
    from scipy import stats

    gains = (other - base)[~np.isnan(other - base)]
    if len(gains) < 2 or not gains.any():
        half_width = 3 / len(gains) if len(gains) else np.nan
        # With no difference seen, the rule of three bounds how often there could be one.
        return Comparison(len(gains), float(gains.sum()), -half_width, half_width, 1.0)
    rng, gain = np.random.default_rng(0), float(gains.mean())
    low, high = stats.bootstrap(
        (gains,), np.mean, n_resamples=1000, method="percentile", rng=rng
    ).confidence_interval
    if np.isin(gains, (-1, 0, 1)).all():
        p_value = stats.binomtest(
            int((gains > 0).sum()), int((gains != 0).sum()), alternative="greater"
        ).pvalue
    else:
        p_value = stats.permutation_test(
            (gains,), np.mean, permutation_type="samples", alternative="greater", n_resamples=2000, rng=rng
        ).pvalue
    return Comparison(len(gains), gain, float(low), float(high), float(p_value))


def holm(p_values: Sequence[float]) -> np.ndarray:
    """Adjust p-values for multiple comparisons, by the Holm-Bonferroni method."""
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(stepped, 1)[np.argsort(order)]


def decide(comparisons: Sequence[Comparison], least_gain: float) -> list[Comparison]:
    """Give each comparison its verdict, after Holm's correction for having tried several.

    `least_gain` is the smallest gain that is worth a change.
    """
    decided = []
    for each, p_value in zip(comparisons, holm([each.p_value for each in comparisons]).tolist(), strict=True):
        verdict = (
            SHIP
            if p_value < _ALPHA and each.gain >= least_gain
            else DO_NOT_SHIP
            if each.high < least_gain
            else NOT_ENOUGH_DATA
        )
        decided.append(
            replace(each, p_value=p_value, verdict=verdict if each.n >= _MIN_CASES else NOT_ENOUGH_DATA)
        )
    return decided
