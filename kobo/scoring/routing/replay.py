"""Replaying a log as if it had been routed, walk-forward, learning only from the calls that were bought."""

from dataclasses import dataclass

import numpy as np

from kobo.scoring.forecasts.conditional_logit import LINEUP_QUANTILE, MOST_QUESTIONS
from kobo.scoring.forecasts.timeline import Timeline
from kobo.scoring.memo import Memo
from kobo.scoring.routing.ranking import by_accuracy
from kobo.scoring.routing.router import Log, Router, is_full_round
from kobo.scoring.running_sums import ratio
from kobo.settings import RoutingSettings

_GROWTH = 0.2
_LEAST_STEP = 10
_LONGEST_STEP = 20_000
_LEAST_ROUTED_SHARE = 0.2


@dataclass(frozen=True)
class Replay:
    # For each attempt: its turn, whether it would be bought, and whether its agent was the best so far.
    rank: np.ndarray
    is_bought: np.ndarray
    is_best: np.ndarray
    # For each question. Unless it stopped early on an answer, the option is -1 and its probability NaN.
    is_warm_up: np.ndarray
    is_full_round: np.ndarray
    option: np.ndarray
    probability: np.ndarray


def replay(log: Log, timeline: Timeline, lot: np.ndarray, settings: RoutingSettings, memo: Memo) -> Replay:
    """Route each question among the agents who were in fact asked it."""
    found, router = _blank(log, lot, settings), Router.untrained(log, settings)
    for settled, asked in timeline.walk(timeline.steps(_GROWTH, _LEAST_STEP, _LONGEST_STEP)):
        if len(asked):
            router = router.retrained(log, settled, found.is_full_round, found.is_bought, settings, memo)
            _route(router, log, asked, found, settings)
    return found


def rehearse(router: Router, log: Log, settings: RoutingSettings) -> Replay:
    """Route every question with one router, which may have learned from them."""
    # Full rounds go by count here, since in a routed log these questions were all drawn for one.
    questions = np.arange(len(log.attempts.sizes))
    found = _blank(log, questions + 1, settings)
    _route(router, log, questions, found, settings)
    return found


def learn_router(log: Log, timeline: Timeline, is_fair: np.ndarray, settings: RoutingSettings) -> Router:
    """Today's router, which may learn from every call that the log has."""
    is_bought = np.ones(len(log.attempts.agent), bool)
    return Router.untrained(log, settings).retrained(log, timeline.settled, is_fair, is_bought, settings)


def fair_questions(log: Log, timeline: Timeline, lot: np.ndarray, settings: RoutingSettings) -> np.ndarray:
    """Whether each question went to the whole team, whatever the first agents had said.

    One with at most half the usual agents did not. If such questions are common, but not in full rounds,
    then the log was itself routed. From then on only hard questions got far, so only full rounds are fair.
    """
    sizes, latest = log.attempts.sizes, np.argsort(timeline.seen, kind="stable")[-MOST_QUESTIONS:]
    is_thin, is_drawn = sizes <= np.quantile(sizes[latest], LINEUP_QUANTILE) / 2, is_full_round(lot, settings)
    of_others, of_drawn = ratio(np.bincount(is_drawn, is_thin, 2), np.bincount(is_drawn, minlength=2), 0)
    if of_others > _LEAST_ROUTED_SHARE and of_drawn < of_others / 4:
        # A quantile, since an agent or two may have been missing now and then before it began.
        return ~is_thin & (is_drawn | (timeline.seen < np.quantile(timeline.seen[is_thin], 0.05)))
    return ~is_thin


def _blank(log: Log, lot: np.ndarray, settings: RoutingSettings) -> Replay:
    rows, questions = len(log.attempts.agent), len(lot)
    return Replay(
        rank=np.zeros(rows, int),
        is_bought=np.zeros(rows, bool),
        is_best=np.zeros(rows, bool),
        is_warm_up=np.zeros(questions, bool),
        is_full_round=is_full_round(lot, settings),
        option=np.full(questions, -1),
        probability=np.full(questions, np.nan),
    )


def _route(router: Router, log: Log, asked: np.ndarray, found: Replay, settings: RoutingSettings) -> None:
    """Fill in these questions' part of the replay."""
    batch, rows = log.on(asked), log.attempts.rows_of(asked)
    attempts, (ranks, ratings) = batch.attempts, router.ranks(batch.attempts, settings)
    if router.questions < settings.warm_up_questions:
        found.is_warm_up[asked] = found.is_full_round[asked] = True
    may_stop = ~found.is_full_round[asked]
    # How many agents each question takes.
    taken = attempts.sizes.copy() if log.ballots else np.where(may_stop, 1, attempts.sizes)
    for size in router.stages:
        if not (is_going := may_stop & (taken > size)).any():
            break
        assert log.ballots
        ballots, options = batch.stage(ranks < size)
        chosen, probability = router.answers(size, ballots)
        stops = is_going & (probability >= settings.stop_at)
        taken[stops] = size
        found.option[asked[stops]] = log.ballots.options_of(asked)[options[chosen[stops]]]
        found.probability[asked[stops]] = probability[stops]
    found.rank[rows], found.is_bought[rows] = ranks, ranks < taken[attempts.question]
    if not log.ballots:
        found.is_best[rows] = by_accuracy(attempts, ratings) == 0
