"""One forecast for each question from all its calls, using only what was known when they were made."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from kobo.results.credibility.scorer import Scorer
from kobo.results.expectations import Suite
from kobo.results.forecasts.ballots import Poll, arrange, true_options
from kobo.results.forecasts.calibration import Calibrators
from kobo.results.forecasts.pool_recalibration import POOL_FITS, PlainPool, fit_recalibrations, recalibrated
from kobo.results.grouping import Coded, rows_by
from kobo.results.positions import places_of
from kobo.results.table import Column, Highlights, Table
from kobo.scoring.forecasts.pooling import linear_pool, similarity, squared_distance, vote_weights
from kobo.scoring.running_sums import FOREVER, MOMENT, ratio
from kobo.settings import Settings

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
    # Whoever called a question is in one team, so its first ballot tells which.
    teams = calibrators.teams_of(poll.calls).at(np.unique(ballots.question, return_index=True)[1])
    probability, is_recalibrated, fits = _recalibrate_each_team(
        PlainPool(ballots.option_question, pooled, poll.questions["is_two_sided"].to_numpy(), asked_at),
        teams,
        truth,
        known_at,
        scorer.settings,
    )
    asked = ballots.option_question
    forecasts = {
        "question": poll.questions["question"].array[asked],
        "answer": poll.labels,
        "probability": probability,
        "calls": np.bincount(ballots.question, poll.calls["part"]).round()[asked],
        "is_recalibrated": is_recalibrated[asked],
        "happened": truth,
    }
    return POOLED_FORECASTS.frame(forecasts), copies, fits


def _recalibrate_each_team(
    pool: PlainPool, teams: Coded, truth: np.ndarray, known_at: np.ndarray, settings: Settings
) -> tuple[np.ndarray, np.ndarray, pd.DataFrame]:
    """Each option's probability, whether each question's were recalibrated, and `pool_fits`."""
    probability, is_recalibrated = pool.probability.copy(), np.zeros(len(known_at), bool)
    options_of, fits = rows_by(teams.at(pool.asked)), [POOL_FITS.frame([])]
    for (team,), questions in rows_by(teams).items():
        if len(questions) >= settings.pooling.min_questions:
            options = options_of[team,]
            asked = np.searchsorted(questions, pool.asked[options])
            own = PlainPool(
                asked, pool.probability[options], pool.is_two_sided[questions], pool.asked_at[questions]
            )
            fits.append(fit_recalibrations(team, own, truth[options], known_at[questions], settings))
            probability[options], is_recalibrated[questions] = recalibrated(own, fits[-1])
    return probability, is_recalibrated, pd.concat(fits, ignore_index=True)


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
    # Agents from different teams have no pooled record to recalibrate by.
    teams = {scorer.team_of(agent) for agent in agents} - {None} or set(
        calibrators.teams_of(poll.calls).names
    )
    is_two_sided, asked_at = poll.questions["is_two_sided"].to_numpy(), poll.calls["made_at"].to_numpy(MOMENT)
    probability, _ = recalibrated(
        PlainPool(poll.ballots.option_question, pooled, is_two_sided, asked_at[:1]),
        fits[fits["team"].isin(teams) & (len(teams) == 1)],
    )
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
    if (tags := poll.calls["tags"]).count():
        has_few_sets = (
            tags.groupby(calibrators.teams_of(calls).codes).transform("nunique") <= _MOST_SETS_OF_TAGS
        )
        calls["context"] = list(map(_with_tags, calls["context"], tags.where(has_few_sets).fillna("{}")))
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
