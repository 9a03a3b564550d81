"""Finding agents whose calls are near-copies of each other's, so that they share one voice in a pool."""

import numpy as np
import pandas as pd

from kobo.results.expectations import Suite
from kobo.results.forecasts.polls import Poll
from kobo.results.table import Column, Highlights, Table
from kobo.scoring.forecasts.pooling import similarity, squared_distance
from kobo.scoring.forecasts.timeline import Timeline
from kobo.scoring.running_sums import ratio
from kobo.settings import PoolingSettings

_PAIRS_AT_ONCE = 2_000_000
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


def find_copies(poll: Poll, timeline: Timeline, settings: PoolingSettings) -> tuple[np.ndarray, pd.DataFrame]:
    """Each ballot's voice once copies share one, by earlier questions, and today's `near_copies`."""
    ballots, size = poll.ballots, len(poll.ballots.agent)
    stated, options, agent = np.nan_to_num(ballots.confidence, nan=1), ballots.options, ballots.agent
    error = squared_distance(stated, np.ones(size), ballots.truth[ballots.option] > 0.5, options)

    def distances(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        is_same = ballots.option[one] == ballots.option[other]
        return squared_distance(stated[one], stated[other], is_same, options[one])

    to_all, copies, today = np.zeros(size), np.zeros(size), [NEAR_COPIES.frame([])]
    for one, other in ballots.pairs_by_agent(_PAIRS_AT_ONCE):
        distance = distances(one, other)
        to_all += np.bincount(one, distance, size) + np.bincount(other, distance, size)
    names, is_whole = np.array(poll.agents, object), np.isnan(ballots.part)
    for one, other in ballots.pairs_by_agent(_PAIRS_AT_ONCE):
        # An agent's own ballots share its weight already.
        one, other = (each[agent[one] != agent[other]] for each in (one, other))
        question, distance, errors = ballots.question[one], distances(one, other), error[one] + error[other]
        usual = ratio(to_all[one] + to_all[other] - 2 * distance, 2.0 * ballots.ballot_counts[question] - 4)
        # The parts of a forecast by option are not forecasts, so their distances show nothing.
        figures = np.array([distance, errors, np.where(np.isnan(usual), errors, usual)])
        figures *= is_whole[one] & is_whole[other]
        then, pairs, now = _similarities(
            agent[one] * len(names) + agent[other], question, figures, timeline, settings
        )
        copies += np.bincount(one, then * ballots.voice[other], size)
        copies += np.bincount(other, then * ballots.voice[one], size)
        first, second = np.divmod(pairs[now > 0], len(names))
        today.append(
            NEAR_COPIES.frame({"agent": names[first], "other": names[second], "similarity": now[now > 0]})
        )
    return ballots.voice / (1 + copies), pd.concat(today, ignore_index=True)


def _similarities(
    pair: np.ndarray, question: np.ndarray, figures: np.ndarray, timeline: Timeline, settings: PoolingSettings
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each meeting's similarity when its question was asked, and the distinct pairs with theirs today.

    `figures` has a row for each argument of `similarity`, and a column for each meeting of a pair of agents.
    """
    outcomes = len(timeline.settled)
    # Sorted by these keys, each pair's questions lie together, in the order of their outcomes.
    keys = pair * (outcomes + 1) + np.minimum(timeline.place, outcomes)[question]
    order = np.argsort(keys)
    keys, sums = keys[order], [np.append(0, np.cumsum(each[order])) for each in figures]

    def alike(pairs: np.ndarray, seen: np.ndarray | int) -> np.ndarray:
        start, end = (np.searchsorted(keys, pairs * (outcomes + 1) + count) for count in (0, seen))
        distance, errors, usual = (each[end] - each[start] for each in sums)
        return similarity(distance, errors, usual, settings)

    then, distinct = np.empty(len(pair)), np.sort(pd.unique(pair))
    # Sorted look-ups are several times quicker.
    then[order] = alike(pair[order], timeline.seen[question][order])
    return then, distinct, alike(distinct, outcomes)
