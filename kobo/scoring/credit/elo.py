"""Elo ratings from questions that several players answered. Rows come in order of play."""

from itertools import pairwise
from math import log, tanh

import numpy as np

from kobo.scoring.credibility.running_sums import ratio
from kobo.scoring.credit.shapley import ROUNDING
from kobo.settings import EloSettings

# A lead of 400 points means odds of ten to one.
_STEEPNESS = log(10) / 400 / 2


def scores_from_credit(rounds: np.ndarray, credit: np.ndarray) -> np.ndarray:
    """sigmoid(d / β): d is credit less its round's mean, and β the mean |d| up to that round's end.

    `rounds` numbers each row's question from zero.
    """
    players = np.bincount(rounds)
    lead = credit - (np.bincount(rounds, credit) / players)[rounds]
    # Dividing by β would blow rounding between equal players up into a win.
    lead[np.abs(lead) < ROUNDING] = 0
    usual_lead = np.cumsum(np.bincount(rounds, np.abs(lead))) / np.cumsum(players)
    return 0.5 + 0.5 * np.tanh(ratio(lead, usual_lead[rounds], 0) / 2)


def play_rounds(
    rounds: np.ndarray, players: np.ndarray, scores: np.ndarray, player_count: int, settings: EloSettings
) -> np.ndarray:
    """Each player's final rating. A round needs two players, and its changes sum to zero."""
    ratings = [settings.start] * player_count
    # Each round depends on the last, and on so few numbers plain lists are quicker than arrays.
    all_players, all_scores, k_factor = players.tolist(), scores.tolist(), settings.k_factor
    for first, end in pairwise([0, *np.cumsum(np.bincount(rounds)).tolist()]):
        present = all_players[first:end]
        standing = [ratings[player] for player in present]
        total, others = sum(standing), len(present) - 1
        # The expected score is 1 / (1 + 10 ** (-lead / 400)), the lead being over the others' mean.
        surprises = [
            score - 0.5 - 0.5 * tanh((rating - (total - rating) / others) * _STEEPNESS)
            for rating, score in zip(standing, all_scores[first:end], strict=True)
        ]
        centre = sum(surprises) / len(present)
        for player, surprise in zip(present, surprises, strict=True):
            ratings[player] += k_factor * (surprise - centre)
    return np.array(ratings, float)
