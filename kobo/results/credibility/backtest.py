"""The back-test: how well each method of credibility would have predicted this workspace's calls.

It asks two questions: about each agent's next call, and about its accuracy over a horizon (the outlook).
"""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import NamedTuple

import numpy as np
import pandas as pd

from kobo.results.credibility.backtest_next_call import squared_errors
from kobo.results.credibility.backtest_outlook import with_outlook
from kobo.results.credibility.outlook import OUTLOOK_METHOD
from kobo.results.credibility.scorer import METHODS, Scorer
from kobo.results.credibility.walk_forward import Walk, walk_forward
from kobo.results.expectations import Suite
from kobo.results.table import Column, Highlights, Table
from kobo.results.variants import one_call_per_agent
from kobo.scoring.block_intervals import ratio_interval, slope_interval
from kobo.scoring.credibility.disagreements import is_clear_gap
from kobo.scoring.intervals import wilson_interval
from kobo.scoring.running_sums import DAY, MOMENT, ratio
from kobo.settings import Settings

ERROR = "error"
ERROR_RATIO = "error_ratio"
REGIME_CHANGE_RATIO = "error_ratio_across_regime_changes"
COVERAGE = "interval_coverage"
BRIER = "next_call_brier"
BRIER_RATIO = "next_call_brier_ratio"
RESOLVED_SHARE = "resolved_share"
RESOLUTION_ACCURACY = "resolution_accuracy"
CARRY_OVER = "edge_carry_over"

BACKTESTS = Table(
    "backtests",
    "How well each method of credibility would have predicted this log: what `kobo backtest` prints.",
    [
        Column("measure", "str", "What is measured, such as next_call_brier or the outlook's error."),
        Column("method", "str", "The method of credibility. Empty for a measure of the log itself."),
        Column("value", float, "The measure's value."),
        Column("low", float, "The lower end of its interval."),
        Column("high", float, "The upper end of its interval."),
        Column("n", int, "How many comparisons, questions or calls it rests on."),
        Column("horizon_days", float, "How far ahead each score was asked to predict. 0 is the next call."),
    ],
    checks=Suite(required=["measure", "value"], ordered=[("low", "high")]),
    highlights=Highlights(order="method is distinct from $method, measure"),
)


class Measured(NamedTuple):
    measure: str
    method: str | None
    value: float
    low: float
    high: float
    n: int


def backtest_results(scorer: Scorer, graded_calls: pd.DataFrame) -> pd.DataFrame:
    """Build `backtests`. A measure is left out if there are too few calls to compute it."""
    walk, settings = walk_forward(scorer, graded_calls, METHODS), scorer.settings
    level = settings.credibility.interval_level
    calls = _calls_by_step(walk, one_call_per_agent(graded_calls))
    outlook, is_covered = with_outlook(scorer, walk)
    rows = [
        *_mean_errors(outlook),
        *_error_ratios(outlook, ERROR_RATIO, np.ones(len(walk.dates), bool), level),
        *_error_ratios(outlook, REGIME_CHANGE_RATIO, walk.is_regime_change, level),
        *_coverage(outlook, is_covered),
        *(row for method in METHODS for row in _resolutions(walk, calls, method, settings)),
        *_carry_over(walk, calls, level),
        *_next_call_errors(scorer, walk, graded_calls),
    ]
    frame = BACKTESTS.frame([row._asdict() for row in rows])
    is_next_call = frame["measure"].isin([BRIER, BRIER_RATIO])
    return frame.assign(horizon_days=np.where(is_next_call, 0.0, walk.horizon_days))


def resolution_accuracy(scorer: Scorer, graded_calls: pd.DataFrame, since: datetime) -> tuple[float, int]:
    """How often the more credible agent was right, where a clear gap settled a disagreement.

    Returns that share and the number of such disagreements, among calls made since the given moment.
    """
    method = scorer.method(None)
    walk = walk_forward(scorer, graded_calls, [method])
    voices = one_call_per_agent(graded_calls)
    calls = _calls_by_step(walk, voices)[(voices["made_at"] >= since).to_numpy()]
    rows = _resolutions(walk, calls, method, scorer.settings)
    return next(((row.value, row.n) for row in rows if row.measure == RESOLUTION_ACCURACY), (np.nan, 0))


def _calls_by_step(walk: Walk, graded_calls: pd.DataFrame) -> pd.DataFrame:
    """The calls as integer codes, with the steps at which each was made and its grade became known."""
    return pd.DataFrame(
        {
            "question": pd.factorize(graded_calls["question"])[0],
            "member": pd.factorize(graded_calls["agent"], sort=True)[0],
            "choice": pd.factorize(graded_calls["choice"])[0],
            "step": walk.step_of(graded_calls["made_at"].to_numpy(MOMENT)),
            "known_by_step": np.searchsorted(walk.dates, graded_calls["resolved_at"].to_numpy(MOMENT)),
            "grade": graded_calls["grade"].to_numpy(float),
            "share": graded_calls["share"].to_numpy(float),
        }
    )


def _mean_errors(walk: Walk) -> Iterator[Measured]:
    if pairs := np.isfinite(walk.actual).sum():
        for method in walk.scores:
            yield Measured(ERROR, method, np.nanmean(walk.errors(method)), np.nan, np.nan, pairs)


def _error_ratios(walk: Walk, measure: str, is_wanted: np.ndarray, level: float) -> Iterator[Measured]:
    """Each method's absolute error as a multiple of the `simple` method's, over the wanted dates."""
    is_compared = np.isfinite(walk.actual) & is_wanted[:, None]
    errors = {
        method: np.nansum(walk.errors(method), axis=1)[is_compared.any(axis=1)] for method in walk.scores
    }
    return _ratios_to_simple(measure, errors, is_compared.sum(), walk.steps, level)


def _ratios_to_simple(
    measure: str, errors: Mapping[str, np.ndarray], n: int, block: int, level: float
) -> Iterator[Measured]:
    """Each method's total error over `simple`'s. `errors` has each method's total at each step."""
    if (base := errors["simple"]).sum() > 0:
        for method, own in errors.items():
            if method != "simple":
                low, high = ratio_interval(own, base, block, level)
                yield Measured(measure, method, own.sum() / base.sum(), low, high, n)


def _coverage(walk: Walk, is_covered: np.ndarray) -> Iterator[Measured]:
    """How often the later accuracy fell inside the outlook's interval."""
    if pairs := np.isfinite(walk.actual).sum():
        yield Measured(COVERAGE, OUTLOOK_METHOD, is_covered.sum() / pairs, np.nan, np.nan, pairs)


def _next_call_errors(scorer: Scorer, walk: Walk, graded_calls: pd.DataFrame) -> Iterator[Measured]:
    """Each method's Brier score on the next call, by itself and as a multiple of `simple`'s."""
    errors = squared_errors(scorer, graded_calls, METHODS)
    if errors.empty:
        return
    for method in errors:
        yield Measured(BRIER, str(method), errors[method].mean(), np.nan, np.nan, len(errors))
    made_at = graded_calls.loc[errors.index, "made_at"].to_numpy(MOMENT)
    step = (made_at - made_at.min()) / DAY * walk.steps // (walk.horizon_days or 1)
    by_step = {str(method): totals.to_numpy() for method, totals in errors.groupby(step).sum().items()}
    level = scorer.settings.credibility.interval_level
    yield from _ratios_to_simple(BRIER_RATIO, by_step, len(errors), walk.steps, level)


def _resolutions(walk: Walk, calls: pd.DataFrame, method: str, settings: Settings) -> Iterator[Measured]:
    """How often a clear gap in credibility settles a disagreement, and how often it does so rightly.

    On each question, the most credible agent is compared with the most credible one that disagreed.
    """
    calls = calls[calls["step"] >= 0]
    place = calls["step"].to_numpy(), calls["member"].to_numpy()
    ranked = calls.assign(
        score=walk.scores[method][place],
        half_width=walk.half_widths[method][place],
        n=walk.calls_before[place],
    ).sort_values("score", ascending=False, kind="stable")
    leaders = ranked.drop_duplicates("question").set_index("question")
    leader = leaders.loc[ranked["question"]]
    has_answers = (ranked["choice"].to_numpy() >= 0) & (leader["choice"].to_numpy() >= 0)
    # With grades alone, two agents are known to have disagreed only when one of them was right.
    differs = np.where(
        has_answers,
        ranked["choice"].to_numpy() != leader["choice"].to_numpy(),
        np.abs(ranked["grade"].to_numpy() - leader["grade"].to_numpy()) > 0.5,
    )
    rivals = ranked[differs].drop_duplicates("question").set_index("question")
    if rivals.empty:
        return
    leaders = leaders.loc[rivals.index]
    is_resolved = is_clear_gap(
        (leaders["score"] - rivals["score"]).to_numpy(),
        (leaders["half_width"] + rivals["half_width"]).to_numpy(),
        np.minimum(leaders["n"], rivals["n"]).to_numpy(),
        settings.resolution,
    )
    for measure, values, shares in (
        (RESOLVED_SHARE, is_resolved, leaders["share"]),
        (RESOLUTION_ACCURACY, leaders["grade"][is_resolved], leaders["share"][is_resolved]),
    ):
        if len(values):
            low, high = wilson_interval(values.mean(), shares.sum(), settings.credibility.interval_level)
            yield Measured(measure, method, values.mean(), float(low), float(high), len(values))


def _carry_over(walk: Walk, calls: pd.DataFrame, level: float) -> Iterator[Measured]:
    """The share of an agent's past edge over its peers that shows again on its next questions."""
    by_question = calls.groupby("question")
    calls = calls.assign(
        edge=calls["grade"] - by_question["grade"].transform("mean"),
        known_by_step=by_question["known_by_step"].transform("max"),
    )[by_question["grade"].transform("size") > 1]
    sums = np.zeros((2, len(walk.dates) + 1, len(walk.agents)))
    for total, values in zip(sums, (calls["edge"], 1), strict=True):
        np.add.at(total, (calls["known_by_step"], calls["member"]), values)
    past_total, past_calls = sums.cumsum(axis=1)
    past_edge = ratio(past_total, past_calls, 0)
    later = calls[calls["step"] >= 0]
    # Each call counts by the record behind it, so that newcomers' noise does not drown the rest.
    weight = np.sqrt(past_calls)[later["step"], later["member"]]
    x, y = past_edge[later["step"], later["member"]] * weight, later["edge"].to_numpy() * weight
    slope, low, high = slope_interval(x, y, later["step"].to_numpy() // max(walk.steps // 3, 1), level)
    if np.isfinite(slope):
        yield Measured(CARRY_OVER, None, slope, low, high, len(later))
