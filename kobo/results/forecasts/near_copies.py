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
    """The similarity of each pair of ballots, from questions settled earlier, and today's `near_copies`."""
    ballots = poll.ballots
    one, other = ballots.pairs()
    stated, options, question = (
        np.nan_to_num(ballots.confidence, nan=1),
        ballots.options,
        ballots.question[one],
    )
    distance = squared_distance(
        stated[one], stated[other], ballots.option[one] == ballots.option[other], options[one]
    )
    error = squared_distance(stated, np.ones(len(stated)), ballots.truth[ballots.option] > 0.5, options)
    to_all = np.bincount(one, distance, len(stated)) + np.bincount(other, distance, len(stated))
    usual = ratio(to_all[one] + to_all[other] - 2 * distance, 2.0 * ballots.ballot_counts[question] - 4)
    errors = error[one] + error[other]
    usual = np.where(np.isnan(usual), errors, usual)

    agent_count, outcomes = len(poll.agents), len(timeline.settled)
    first, second = ballots.agent[one], ballots.agent[other]
    # Sorted by these keys, each pair's questions lie together, in the order of their outcomes.
    pair = (np.minimum(first, second) * agent_count + np.maximum(first, second)) * (outcomes + 1)
    keys = pair + np.minimum(timeline.place, outcomes)[question]
    order = np.argsort(keys)
    keys = keys[order]
    # The parts of a forecast by option are not forecasts, so their distances show nothing.
    is_whole = np.isnan(ballots.part[one]) & np.isnan(ballots.part[other])
    sums = [np.append(0, np.cumsum((each * is_whole)[order])) for each in (distance, errors, usual)]

    def alike(pairs: np.ndarray, seen: np.ndarray | int) -> np.ndarray:
        start, end = np.searchsorted(keys, pairs), np.searchsorted(keys, pairs + seen)
        distance, errors, usual = (each[end] - each[start] for each in sums)
        return similarity(distance, errors, usual, settings)

    then = np.empty(len(pair))
    # Sorted look-ups are several times quicker.
    then[order] = alike(pair[order], timeline.seen[question][order])
    distinct, names = np.sort(pd.unique(pair)), np.array(poll.agents, object)
    agent, copy = np.divmod(distinct // (outcomes + 1), agent_count)
    today = {"agent": names[agent], "other": names[copy], "similarity": alike(distinct, outcomes)}
    # An agent's own ballots share its weight already.
    copies = NEAR_COPIES.frame(today).query("similarity > 0 and agent != other")
    return then * (first != second), copies.reset_index(drop=True)
