"""The mixed pool: five ways of pooling, each trusted as far as its own forecasts have held up.

No one way wins on every log, so the mix is exponentially weighted by log loss. It is learned twice over: for
questions that much of the team called, and for thin ones, since what suits eleven calls need not suit two.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from kobo.scoring.forecasts.ballots import Ballots
from kobo.scoring.forecasts.conditional_logit import Logit
from kobo.scoring.forecasts.expert_weights import ExpertWeights
from kobo.scoring.forecasts.pooling import linear_pool
from kobo.scoring.forecasts.timeline import Timeline
from kobo.scoring.memo import NO_MEMO, Memo
from kobo.settings import PoolingSettings

POOLS = ("credibility", "mean", "mlpol", "exponential", "logit")
# The online weights learn from every outcome at first, and then from each half a percent more.
_WEIGHTS_GROWTH = 0.005
_LOGIT_GROWTH = 0.05
_LOGIT_LEAST_STEP = 5
# One confident miss must not rule a pool out for good.
_LEAST_PROBABILITY = 0.02
# Credibility gives way to the mix over this many questions.
_HANDOVER_QUESTIONS = 10
# An agent is a newcomer until this many of its questions have an outcome.
NEWCOMER_QUESTIONS = 5
_MOST_NEWCOMERS = 0.25


class ByCredibility(NamedTuple):
    """The credibility pool's probability of each option, before its own recalibration and after."""

    plain: np.ndarray
    recalibrated: np.ndarray


@dataclass(frozen=True)
class Mix:
    """All that one team's pool has learned."""

    # For each agent.
    mlpol: np.ndarray
    exponential: np.ndarray
    questions: np.ndarray
    logit: Logit
    # A row for the usual questions and one for the thin: how many were settled, and each pool's log loss.
    settled: np.ndarray
    log_losses: np.ndarray


@dataclass(frozen=True)
class Mixed:
    """The mix's forecasts."""

    # For each option.
    probability: np.ndarray
    # For each question: each pool's share, whether it had at most half the usual voices, and whether
    # newcomers had too many of them for the record to vouch for it.
    shares: np.ndarray
    is_thin: np.ndarray
    has_newcomers: np.ndarray


def learn_mix(
    ballots: Ballots,
    timeline: Timeline,
    by_credibility: ByCredibility,
    settings: PoolingSettings,
    memo: Memo = NO_MEMO,
) -> tuple[Mixed, Mix]:
    """Forecast each question from the outcomes known when it was asked, and return the final mix.

    `by_credibility` must be walk-forward too.
    """
    experts, (mlpol, exponential, questions) = _walk_experts(ballots, timeline, settings)
    logit, by_logit, lineup = _walk_logit(ballots, timeline, memo)
    is_thin, order = _is_thin(ballots, lineup), timeline.settled
    forecasts = _forecasts(ballots, is_thin, by_credibility, mlpol, exponential, by_logit)
    losses = ballots.over_options(-np.log(np.maximum(forecasts, _LEAST_PROBABILITY)) * ballots.truth[:, None])
    # The first axis is the number of outcomes known, and the second is usual or thin.
    in_class = np.vstack([[0, 0], np.column_stack([~is_thin, is_thin])[order]])
    settled = in_class.cumsum(axis=0)
    log_losses = (in_class[:, :, None] * np.vstack([np.zeros(len(POOLS)), losses[order]])[:, None]).cumsum(
        axis=0
    )
    then = timeline.seen, is_thin.astype(int)
    shares = pool_shares(settled[then], log_losses[then], settings)
    mix = Mix(experts.mlpol, experts.exponential, experts.questions, logit, settled[-1], log_losses[-1])
    return _mixed(ballots, forecasts, shares, is_thin, questions), mix


def apply_mix(mix: Mix, ballots: Ballots, by_credibility: ByCredibility, settings: PoolingSettings) -> Mixed:
    """Forecast new questions."""
    agent, is_thin = ballots.agent, _is_thin(ballots, mix.logit.lineup)
    forecasts = _forecasts(
        ballots,
        is_thin,
        by_credibility,
        mix.mlpol[agent],
        mix.exponential[agent],
        mix.logit.forecast(ballots),
    )
    shares = pool_shares(mix.settled[is_thin.astype(int)], mix.log_losses[is_thin.astype(int)], settings)
    return _mixed(ballots, forecasts, shares, is_thin, mix.questions[agent])


def ballot_weights(mix: Mix, ballots: Ballots, by_credibility: np.ndarray) -> np.ndarray:
    """Each ballot's share of its question in each of POOLS, given its weight `by_credibility`.

    The logit is no weighted mean. There a share is of the pull toward one's own answer, and an agent that is
    best ignored or reversed has none.
    """
    voice, agent = ballots.voice, ballots.agent
    pull = np.maximum(mix.logit.pull(ballots), 1e-9 * voice)
    weights = by_credibility, voice, mix.mlpol[agent] * voice, mix.exponential[agent] * voice, pull
    return np.column_stack([ballots.shares(each) for each in weights])


def pool_shares(settled: np.ndarray, log_losses: np.ndarray, settings: PoolingSettings) -> np.ndarray:
    """A row of each pool's share. Credibility has it all at first, and gives way as outcomes arrive."""
    earned = np.minimum(settled / _HANDOVER_QUESTIONS, 1)[:, None]
    return earned * softmax(-settings.mix_rate * log_losses, axis=1) + (1 - earned) * np.eye(len(POOLS))[0]


def _forecasts(
    ballots: Ballots,
    is_thin: np.ndarray,
    by_credibility: ByCredibility,
    mlpol: np.ndarray,
    exponential: np.ndarray,
    by_logit: np.ndarray,
) -> np.ndarray:
    means = (linear_pool(ballots, ballots.stated, each * ballots.voice) for each in (1, mlpol, exponential))
    # The recalibration was learned from the usual line-up, and would make two agents as sure as eleven.
    first = np.where(is_thin[ballots.option_question], *by_credibility)
    return np.column_stack([first, *means, by_logit])


def _is_thin(ballots: Ballots, lineup: np.ndarray | float) -> np.ndarray:
    return ballots.voices <= lineup / 2


def _mixed(
    ballots: Ballots, forecasts: np.ndarray, shares: np.ndarray, is_thin: np.ndarray, questions: np.ndarray
) -> Mixed:
    newcomers = ballots.by_question(ballots.voice * (questions < NEWCOMER_QUESTIONS))
    probability = np.clip((forecasts * shares[ballots.option_question]).sum(axis=1), 0, 1)
    return Mixed(probability, shares, is_thin, newcomers > _MOST_NEWCOMERS * ballots.voices)


def _walk_experts(
    ballots: Ballots, timeline: Timeline, settings: PoolingSettings
) -> tuple[ExpertWeights, np.ndarray]:
    """The final weights, and each ballot's two weights and count of questions when it was cast."""
    experts, learned = ExpertWeights(ballots.agent.max() + 1, settings), 0
    then = np.empty((3, len(ballots.agent)))
    for settled, asked in timeline.walk(timeline.steps(_WEIGHTS_GROWTH)):
        if len(settled):
            experts.learn(ballots.on(settled[learned:]))
        rows, learned = ballots.rows_of(asked), len(settled)
        agents = ballots.agent[rows]
        then[:, rows] = experts.mlpol[agents], experts.exponential[agents], experts.questions[agents]
    return experts, then


def _walk_logit(ballots: Ballots, timeline: Timeline, memo: Memo) -> tuple[Logit, np.ndarray, np.ndarray]:
    """The final fit, each option's probability when it was asked, and each question's usual line-up then."""
    logit = Logit.unfitted(ballots.agent.max() + 1, ballots.domain.max() + 1)
    probability, lineup = np.empty(len(ballots.truth)), np.empty(ballots.question_count)
    for settled, asked in timeline.walk(timeline.steps(_LOGIT_GROWTH, _LOGIT_LEAST_STEP)):
        logit = logit.refitted(ballots, settled, memo)
        if len(asked):
            probability[ballots.options_of(asked)], lineup[asked] = (
                logit.forecast(ballots.on(asked)),
                logit.lineup,
            )
    return logit, probability, lineup
