"""The credibility pool: a mean of calibrated calls, weighted by each agent's credibility in context.

It is then recalibrated by logistic regression, where that has clearly helped the team so far.
"""

import numpy as np
from scipy.special import expit, logit

from kobo.results.credibility.scorer import Scorer
from kobo.results.expectations import Suite
from kobo.results.forecasts.calibration import Calibrators
from kobo.results.forecasts.polls import Poll, with_tags
from kobo.results.table import Column, Highlights, Table
from kobo.results.teams import TEAM_COLUMN
from kobo.scoring.forecasts.ballots import Ballots, runs
from kobo.scoring.forecasts.calibrators import refit_points
from kobo.scoring.forecasts.logistic import fit_logistic
from kobo.scoring.forecasts.pooling import linear_pool, vote_weights, without_ease
from kobo.scoring.running_sums import MOMENT
from kobo.settings import PoolingSettings, Settings

_LEAST_PROBABILITY = 1e-4
_MOST_SETS_OF_TAGS = 50

POOL_FITS = Table(
    "pool_fits",
    "Each recalibration of a team's credibility pool, and whether such fits had helped by then.",
    [
        TEAM_COLUMN,
        Column("is_two_sided", bool, "Whether the fit is for questions with two sides, or for all others."),
        Column("fitted_at", MOMENT, "When the fit was made, from the outcomes known by then."),
        Column("slope", float, "What the pooled log-odds are multiplied by."),
        Column("intercept", float, "What is then added to them."),
        Column(
            "has_helped", bool, "Whether earlier fits clearly beat the plain pool, so that this one is used."
        ),
    ],
    checks=Suite(required=["fitted_at", "slope", "intercept"], finite=["slope", "intercept"]),
    highlights=Highlights(order="fitted_at desc"),
)


def by_credibility(
    ballots: Ballots, credibility: np.ndarray, calibrated: np.ndarray, settings: PoolingSettings
) -> tuple[np.ndarray, np.ndarray]:
    """Each option's probability before recalibration, and each ballot's weight.

    `credibility` has each ballot's row of `Scorer.for_weights`.
    """
    plain, on_same_questions = credibility.T
    weights = vote_weights(on_same_questions, ballots.options, ballots.question, settings) * ballots.voice
    calibrated = without_ease(calibrated, plain, on_same_questions, settings)
    # A probability's errors depend on which side it favours, which a curve of confidence cannot see.
    # Those are pooled as stated, and left to the pool's own recalibration.
    confidence = np.where(ballots.is_probability, ballots.confidence, calibrated)
    return linear_pool(ballots, confidence, weights), weights


def past_means(poll: Poll, calibrators: Calibrators, scorer: Scorer) -> np.ndarray:
    """Each option's probability before recalibration, from what was known just before each call."""
    ballots = poll.ballots
    context = poll.questions[["context", "domain"]].iloc[ballots.question].reset_index(drop=True)
    calls = poll.calls[["agent", "made_at"]].join(context).assign(confidence=ballots.confidence)
    # Each context is scored apart, which would take too long where nearly every call has its own tags.
    if (tags := poll.calls["tags"]).count():
        has_few_sets = (
            tags.groupby(calibrators.teams_of(calls).codes).transform("nunique") <= _MOST_SETS_OF_TAGS
        )
        calls["context"] = list(map(with_tags, calls["context"], tags.where(has_few_sets).fillna("{}")))
    credibility = scorer.weights_just_before(calls)
    return by_credibility(ballots, credibility, calibrators.calibrate(calls), scorer.settings.pooling)[0]


def recalibrate_team(
    ballots: Ballots, pooled: np.ndarray, asked_at: np.ndarray, known_at: np.ndarray, settings: Settings
) -> tuple[np.ndarray, np.ndarray, list[dict[str, object]]]:
    """One team's probabilities, whether each question's were recalibrated, and its rows of `pool_fits`.

    A fit is made anew as questions settle, and is used only if those before it clearly beat the plain pool.
    """
    probability, is_recalibrated, rows = pooled, np.zeros(len(asked_at), bool), []
    for is_two_sided in (True, False):
        is_of_kind = ballots.is_two_sided == is_two_sided
        settled = np.flatnonzero(is_of_kind & ~np.isnat(known_at))
        settled = settled[np.argsort(known_at[settled], kind="stable")]
        points = refit_points(known_at[settled], settings.pooling.min_questions, settings.calibration)
        if not len(last := np.fromiter(points, int) - 1):
            continue
        fitted_at = known_at[settled[last]]
        slope, intercept = _fit(
            ballots, pooled, settled, np.searchsorted(fitted_at, known_at[settled]), len(last)
        )
        # Before the first fit this is -1, which picks the appended fit that changes nothing.
        fit = np.searchsorted(fitted_at, asked_at) - 1
        adjusted = recalibrated(ballots, pooled, np.append(slope, 1)[fit], np.append(intercept, 0)[fit])
        gains = ballots.over_options((pooled - ballots.truth) ** 2 - (adjusted - ballots.truth) ** 2)[settled]
        has_helped = np.cumsum(gains)[last] > np.sqrt(np.cumsum(gains**2)[last]) + 1e-9
        is_used = is_of_kind & np.append(has_helped, False)[fit]
        probability = np.where(is_used[ballots.option_question], adjusted, probability)
        is_recalibrated |= is_used
        rows += [
            dict(zip(POOL_FITS.column_names[1:], (is_two_sided, *values), strict=True))
            for values in zip(fitted_at, slope, intercept, has_helped, strict=True)
        ]
    return probability, is_recalibrated, rows


def recalibrated(
    ballots: Ballots, pooled: np.ndarray, slope: np.ndarray, intercept: np.ndarray
) -> np.ndarray:
    """Apply each question's fit to its options, then normalise. The intercept favours the first side."""
    asked = ballots.option_question
    sign = np.where(ballots.is_two_sided[asked] & (np.diff(asked, prepend=-1) == 0), -1, 1)
    chance = expit(slope[asked] * _log_odds(pooled) + sign * intercept[asked])
    return chance / ballots.over_options(chance)[asked]


def _log_odds(probability: np.ndarray) -> np.ndarray:
    return logit(np.clip(probability, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))


def _fit(
    ballots: Ballots, pooled: np.ndarray, settled: np.ndarray, first_fit: np.ndarray, fits: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each fit's slope and intercept. A settled question enters its `first_fit`, and all that follow."""
    # The second of two sides would only repeat the first.
    counts = np.where(ballots.is_two_sided, 1, ballots.option_counts)[settled]
    options = runs(ballots.first_option[settled], counts)
    log_odds, slot = np.unique(_log_odds(pooled[options]).round(1), return_inverse=True)
    cell, truth = np.repeat(first_fit, counts) * len(log_odds) + slot, ballots.truth[options]
    right, wrong = (
        np.bincount(cell, each, (fits + 1) * len(log_odds)).reshape(-1, len(log_odds))[:-1].cumsum(axis=0)
        for each in (truth, 1 - truth)
    )
    slope, intercept = fit_logistic(log_odds, right, wrong, has_intercept=True)
    return np.maximum(slope, 0.1), intercept
