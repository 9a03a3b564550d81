"""One forecast for each question from all its calls, using only what was known when they were made."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
from scipy.special import logit

from kobo.results.credibility.scorer import Scorer
from kobo.results.expectations import Suite
from kobo.results.forecasts.ballots import Poll, arrange, true_options
from kobo.results.forecasts.calibration import Calibrators
from kobo.results.positions import places_of
from kobo.results.table import Column, Highlights, Table
from kobo.scoring.forecasts.calibrators import refit_points
from kobo.scoring.forecasts.logistic import fit_logistic
from kobo.scoring.forecasts.pooling import linear_pool, similarity, squared_distance, vote_weights
from kobo.scoring.running_sums import FOREVER, MOMENT, ratio
from kobo.settings import Settings

_LEAST_PROBABILITY = 1e-4
_MOST_SETS_OF_TAGS = 50

POOLED_FORECASTS = Table(
    "pooled_forecasts",
    "Each option's probability from all the calls on a question.",
    [
        Column("question", "str", "The question's id.", is_promised=True),
        Column("answer", "str", "One of its options.", is_promised=True),
        Column("probability", float, "The pooled chance that this option is the true one.", is_promised=True),
        Column("calls", int, "How many agents' calls were pooled."),
        Column("is_recalibrated", bool, "Whether the pool's own recalibration was applied."),
        Column(
            "happened",
            float,
            "1 if the option turned out true and 0 if not. Empty while the question is open.",
        ),
    ],
    checks=Suite(required=["question", "answer", "probability"], shares=["probability"]),
    highlights=Highlights(order="rowid desc"),
)
NEAR_COPIES = Table(
    "near_copies",
    "Pairs of agents so alike that they share one weight.",
    [
        Column("agent", "str", "One agent of the pair."),
        Column("other", "str", "The other agent."),
        Column("similarity", float, "From 0 to 1, how far their calls are copies of each other."),
    ],
    key=["agent", "other"],
    checks=Suite(shares=["similarity"]),
    highlights=Highlights(order="similarity desc"),
)
POOL_FITS = Table(
    "pool_fits",
    "Each recalibration of the pool, and whether such fits had helped by then.",
    [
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


@dataclass(frozen=True)
class Pooled:
    """The likeliest answer to a question, and how it was reached."""

    answer: str
    probability: float
    probabilities: dict[str, float]
    # Each agent's share of the pool.
    weights: dict[str, float]
    # Whether the question fell in the challenger's share of live questions.
    is_challenger: bool = False


def pool_history(
    calls: pd.DataFrame,
    questions: pd.DataFrame,
    versions: pd.DataFrame,
    calibrators: Calibrators,
    scorer: Scorer,
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Build `pooled_forecasts`, and the `near_copies` and `pool_fits` that `pool_live` needs."""
    poll = arrange(calls[calls["state"].isin(("graded", "open"))], questions)
    if poll.calls.empty:
        return (
            POOLED_FORECASTS.frame([]),
            NEAR_COPIES.frame([]),
            POOL_FITS.frame([]),
        )
    ballots, truth = poll.ballots, true_options(poll)
    asked_at = poll.calls.groupby(ballots.question)["made_at"].min().to_numpy(MOMENT)
    place = places_of(versions["question"], poll.questions["question"])
    known = versions["counts_from"].groupby(place).max().reindex(range(len(asked_at))).to_numpy(MOMENT)
    is_settled = ~np.isnan(np.bincount(ballots.option_question, truth)) & ~np.isnat(known)
    known_at = np.where(is_settled, known, FOREVER)

    alike, copies = _similarities(poll, asked_at, known_at, scorer.settings)
    pooled, _ = _pool(poll, alike, calibrators, scorer)
    fits = pd.concat(
        [
            _fit_recalibration(poll, pooled, truth, asked_at, known_at, kind, scorer.settings)
            for kind in (True, False)
        ]
    )
    probability, is_recalibrated = _recalibrated(poll, pooled, asked_at, fits)
    asked = ballots.option_question
    forecasts = {
        "question": poll.questions["question"].array[asked],
        "answer": poll.labels,
        "probability": probability,
        "calls": np.bincount(ballots.question, poll.calls["part"]).round()[asked],
        "is_recalibrated": is_recalibrated[asked],
        "happened": truth,
    }
    return POOLED_FORECASTS.frame(forecasts), copies, fits.reset_index(drop=True)


def pool_live(
    poll: Poll, copies: pd.DataFrame, fits: pd.DataFrame, calibrators: Calibrators, scorer: Scorer
) -> Pooled:
    """Pool the calls on one question, with the published similarities and recalibration."""
    agents = poll.calls["agent"].to_numpy(object)
    known: Mapping[tuple[str, str], float] = copies.set_index(["agent", "other"])["similarity"].to_dict()
    alike = np.array(
        [known.get(pair, 0.0) for pair in zip(*(agents[each] for each in poll.ballots.pairs()), strict=True)]
    )
    pooled, weights = _pool(poll, alike, calibrators, scorer)
    probability, _ = _recalibrated(poll, pooled, poll.calls["made_at"].to_numpy(MOMENT)[:1], fits)
    order = np.argsort(-probability, kind="stable")
    # Among many options, doubt about one answer is no reason to name another that nobody gave.
    best = (
        order[0] if poll.questions["is_two_sided"].iloc[0] else order[np.isin(order, poll.ballots.option)][0]
    )
    return Pooled(
        answer=poll.labels[best],
        probability=float(probability[best]),
        probabilities=dict(zip(poll.labels[order], probability[order].tolist(), strict=True)),
        weights=pd.Series(weights / weights.sum()).groupby(agents).sum().to_dict(),
    )


def _pool(
    poll: Poll, alike: np.ndarray, calibrators: Calibrators, scorer: Scorer
) -> tuple[np.ndarray, np.ndarray]:
    """The linear pool's probability of each option, and each ballot's weight in it."""
    ballots = poll.ballots
    context = poll.questions[["context", "domain"]].iloc[ballots.question].reset_index(drop=True)
    calls = poll.calls[["agent", "made_at", "confidence"]].join(context)
    # Each context is scored apart, which would take too long where nearly every call has its own tags.
    if 0 < poll.calls["tags"].nunique() <= _MOST_SETS_OF_TAGS:
        calls["context"] = list(map(_with_tags, calls["context"], poll.calls["tags"].fillna("{}")))
    credibility = scorer.just_before(calls, is_in_context=True)
    weights = vote_weights(credibility, ballots.options, ballots.question, scorer.settings.pooling)
    # Agents that are near copies of each other share one weight.
    part, (one, other) = poll.calls["part"].to_numpy(), ballots.pairs()
    copies = np.bincount(one, alike * part[other], len(calls)) + np.bincount(
        other, alike * part[one], len(calls)
    )
    weights = weights * part / (1 + copies)
    # A probability's errors depend on which side it favours, which a curve of confidence cannot see.
    # Those are pooled as stated, and left to the pool's own recalibration.
    confidence = np.where(
        poll.calls["probability"].notna(), calls["confidence"], calibrators.calibrate(calls)
    )
    return linear_pool(ballots, confidence, weights), weights


@lru_cache(maxsize=4096)
def _with_tags(context: str, tags: str) -> str:
    return json.dumps(json.loads(tags) | json.loads(context), sort_keys=True)


def _similarities(
    poll: Poll, asked_at: np.ndarray, known_at: np.ndarray, settings: Settings
) -> tuple[np.ndarray, pd.DataFrame]:
    """The similarity of each pair of ballots, from questions settled earlier, and today's `near_copies`."""
    ballots, calls = poll.ballots, poll.calls
    one, other = ballots.pairs()
    stated, options, question = (
        calls["confidence"].fillna(1).to_numpy(float),
        ballots.options,
        ballots.question[one],
    )
    distance = squared_distance(
        stated[one], stated[other], ballots.option[one] == ballots.option[other], options[one]
    )
    error = squared_distance(stated, np.ones(len(calls)), calls["grade"].to_numpy(float) > 0.5, options)
    to_all = np.bincount(one, distance, len(calls)) + np.bincount(other, distance, len(calls))
    usual = ratio(
        to_all[one] + to_all[other] - 2 * distance, 2.0 * np.bincount(ballots.question)[question] - 4
    )
    errors = error[one] + error[other]
    usual = np.where(np.isnan(usual), errors, usual)

    member, agents = pd.factorize(calls["agent"], sort=True)
    moments, ranks = np.unique(np.append(asked_at, known_at), return_inverse=True)
    asked, known = ranks.reshape(2, -1)
    pair = (member[one] * len(agents) + member[other]) * len(moments)
    order = np.argsort(pair + known[question])
    keys = (pair + known[question])[order]
    sums = [np.append(0, np.cumsum(each[order])) for each in (distance, errors, usual)]

    def alike(pairs: np.ndarray, before: np.ndarray | int) -> np.ndarray:
        first, last = np.searchsorted(keys, pairs), np.searchsorted(keys, pairs + before)
        distance, errors, usual = (each[last] - each[first] for each in sums)
        return similarity(distance, errors, usual, settings.pooling)

    then = np.empty(len(pair))
    # Sorted look-ups are several times quicker.
    then[order] = alike(pair[order], asked[question][order])
    distinct = np.sort(pd.unique(pair))
    first, second = np.divmod(distinct // len(moments), len(agents))
    today = {
        "agent": agents[first],
        "other": agents[second],
        "similarity": alike(distinct, int(np.searchsorted(moments, FOREVER))),
    }
    # An agent's own ballots share its weight already.
    copies = NEAR_COPIES.frame(today).query("similarity > 0 and agent != other")
    return then * (member[one] != member[other]), copies.reset_index(drop=True)


def _log_odds(probability: np.ndarray) -> np.ndarray:
    return logit(np.clip(probability, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))


def _adjusted(poll: Poll, pooled: np.ndarray, slope: np.ndarray, intercept: np.ndarray) -> np.ndarray:
    """Apply a logistic recalibration to each option, then normalise. The intercept favours the first side."""
    asked = poll.ballots.option_question
    sign = np.where(np.diff(asked, prepend=-1) > 0, 1, -1)
    sign = np.where(poll.questions["is_two_sided"].to_numpy()[asked], sign, 1)
    chance = 1 / (1 + np.exp(-(slope[asked] * _log_odds(pooled) + sign * intercept[asked])))
    return chance / np.bincount(asked, chance)[asked]


def _fits_in_force(fits: pd.DataFrame, is_two_sided: np.ndarray, asked_at: np.ndarray) -> pd.DataFrame:
    """For each question, the last fit made before it was asked, or a fit that changes nothing."""
    row = np.full(len(asked_at), -1)
    for kind, rows in fits.groupby("is_two_sided").indices.items():
        earlier = np.searchsorted(fits["fitted_at"].to_numpy(MOMENT)[rows], asked_at)
        row = np.where(is_two_sided == kind, np.append(rows, -1)[earlier - 1], row)
    neutral = {"slope": 1.0, "intercept": 0.0, "has_helped": False}
    return pd.DataFrame({name: np.append(fits[name], value)[row] for name, value in neutral.items()})


def _recalibrated(
    poll: Poll, pooled: np.ndarray, asked_at: np.ndarray, fits: pd.DataFrame
) -> tuple[np.ndarray, np.ndarray]:
    fit = _fits_in_force(fits, poll.questions["is_two_sided"].to_numpy(), asked_at)
    adjusted, is_used = (
        _adjusted(poll, pooled, fit["slope"].to_numpy(), fit["intercept"].to_numpy()),
        fit["has_helped"].to_numpy(bool),
    )
    return np.where(is_used[poll.ballots.option_question], adjusted, pooled), is_used


def _fit_recalibration(
    poll: Poll,
    pooled: np.ndarray,
    truth: np.ndarray,
    asked_at: np.ndarray,
    known_at: np.ndarray,
    is_two_sided: bool,
    settings: Settings,
) -> pd.DataFrame:
    """Refit the pool's recalibration as questions settle.

    A fit is marked for use only if the fits before it clearly beat the plain pool.
    """
    asked, kinds = poll.ballots.option_question, poll.questions["is_two_sided"].to_numpy()
    settled = np.flatnonzero((kinds == is_two_sided) & (known_at < FOREVER))
    settled = settled[np.argsort(known_at[settled], kind="stable")]
    is_used = (kinds == is_two_sided)[asked] & ((np.diff(asked, prepend=-1) > 0) | (not is_two_sided))
    points = list(refit_points(known_at[settled], settings.pooling.min_questions, settings.calibration))
    fitted_at = known_at[settled[np.array(points, int) - 1]]
    log_odds, slot = np.unique(_log_odds(pooled).round(1), return_inverse=True)
    # Each option enters the first fit that is not before its outcome, and all that follow.
    cell = (np.searchsorted(fitted_at, known_at)[asked] * len(log_odds) + slot)[is_used]
    right, wrong = (
        np.bincount(cell, each[is_used], (len(points) + 1) * len(log_odds))
        .reshape(-1, len(log_odds))[:-1]
        .cumsum(axis=0)
        for each in (truth, 1 - truth)
    )
    slope, intercept = fit_logistic(log_odds, right, wrong, has_intercept=True)
    columns = {"fitted_at": fitted_at, "slope": np.maximum(slope, 0.1), "intercept": intercept}
    fits = POOL_FITS.frame(columns | {"is_two_sided": is_two_sided, "has_helped": False})
    fit = _fits_in_force(fits, kinds, asked_at)
    adjusted = _adjusted(poll, pooled, fit["slope"].to_numpy(), fit["intercept"].to_numpy())
    gains = np.bincount(asked, (pooled - truth) ** 2 - (adjusted - truth) ** 2)[settled]
    last = np.array(points, int) - 1
    return fits.assign(has_helped=np.cumsum(gains)[last] > np.sqrt(np.cumsum(gains**2)[last]) + 1e-9)
