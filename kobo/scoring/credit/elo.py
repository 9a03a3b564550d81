"""Elo ratings for games of several players. Each question is a round, and rows come in order of play."""

from itertools import pairwise
from math import log, tanh

import numpy as np

from kobo.scoring.credit.shapley import ROUNDING
from kobo.scoring.running_sums import ratio
from kobo.settings import EloSettings

# A lead of 400 points means odds of ten to one.
_STEEPNESS = log(10) / 400 / 2


def scores_from_credit(rounds: np.ndarray, credit: np.ndarray) -> np.ndarray:
    """Turn each player's credit into its actual score in the round, between 0 and 1.

    The score is sigmoid(d / β), where d is the credit minus the round's mean, and β is the mean |d| up to the
    end of that round. `rounds` numbers each row's question from zero.
    """
    players = np.bincount(rounds)
    lead = credit - (np.bincount(rounds, credit) / players)[rounds]
    # Otherwise dividing by β could turn a rounding error between equal players into a win.
    lead[np.abs(lead) < ROUNDING] = 0
    usual_lead = np.cumsum(np.bincount(rounds, np.abs(lead))) / np.cumsum(players)
    return 0.5 + 0.5 * np.tanh(ratio(lead, usual_lead[rounds], 0) / 2)


def play_rounds(
    rounds: np.ndarray, players: np.ndarray, scores: np.ndarray, player_count: int, settings: EloSettings
) -> np.ndarray:
    """Return each player's final rating. A round needs at least two players, and its changes sum to zero."""
    ratings = [settings.start] * player_count
    # Each round depends on the last, and on so few numbers plain lists are quicker than arrays.
    all_players, all_scores, k_factor = players.tolist(), scores.tolist(), settings.k_factor
    for first, end in pairwise([0, *np.cumsum(np.bincount(rounds)).tolist()]):
        present = all_players[first:end]
        before = [ratings[player] for player in present]
        total, others = sum(before), len(present) - 1
        # The expected score is 1 / (1 + 10 ** (-lead / 400)), the lead being over the others' mean.
        surprises = [
            score - 0.5 - 0.5 * tanh((rating - (total - rating) / others) * _STEEPNESS)
            for rating, score in zip(before, all_scores[first:end], strict=True)
        ]
        centre = sum(surprises) / len(present)
        for player, surprise in zip(present, surprises, strict=True):
            ratings[player] += k_factor * (surprise - centre)
    return np.array(ratings, float)
