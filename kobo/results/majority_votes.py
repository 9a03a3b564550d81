"""The team's majority vote on each question, with everyone and with each agent left out."""

import numpy as np
import pandas as pd

from kobo.records.answer_matching import NEUTRAL
from kobo.scoring.running_sums import ratio
from kobo.settings import AttributionSettings

# Supports that agree to this many decimals are tied.
_DECIMALS = 9


class MajorityVote:
    """A vote on every question, in which each call counts by its confidence and no agent weighs more.

    `calls` come from `positions`. A camp is the calls that gave the same answer to one question.
    """

    def __init__(self, calls: pd.DataFrame, questions: pd.DataFrame, settings: AttributionSettings) -> None:
        self._place = calls["place"].to_numpy()
        takes_no_side = (calls["choice"] == NEUTRAL) & calls["symbol"].notna()
        codes, answers = pd.factorize(calls["choice"].mask(takes_no_side))
        self._voters = np.flatnonzero(codes >= 0)
        _, first, self._camp = np.unique(
            (self._place * len(answers) + codes)[self._voters], return_index=True, return_inverse=True
        )
        # The row of each camp's first call.
        self._first_call = self._voters[first]
        self._support = _net_support(calls, settings)[self._voters]
        self._total = np.bincount(self._camp, self._support)
        place = self._place[self._first_call]
        # Ties are broken by a hash of the names, which favours neither the outcome nor the alphabet.
        self._tie_breaker = _hashes(questions["question"])[place] ^ _hashes(answers)[codes[self._first_call]]
        ranked = np.lexsort((self._tie_breaker, -self._total.round(_DECIMALS), place))
        rank = np.arange(len(ranked)) - np.searchsorted(place[ranked], place[ranked])
        self._winner, self._runner_up = np.full((2, len(questions)), -1)
        self._winner[place[ranked[rank == 0]]] = ranked[rank == 0]
        self._runner_up[place[ranked[rank == 1]]] = ranked[rank == 1]

    def winners(self) -> np.ndarray:
        """For each question that has a vote, the row of the first call that gave the winning answer."""
        return self._first_call[self._winner[self._winner >= 0]]

    def with_and_without(self, results: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each call, the winning camp's mean result, and the same had the call not been made.

        Both are NaN where nobody else voted.
        """
        with_it, without_it = np.full((2, len(self._place)), np.nan)
        place, results = self._place[self._voters], results[self._voters]
        winner, runner_up = self._winner[place], self._runner_up[place]
        is_known = ~np.isnan(results)
        own = np.where(is_known, results, 0)
        sums, known = np.bincount(self._camp, own), np.bincount(self._camp, is_known)
        is_winner = self._camp == winner
        left = (self._total[winner] - self._support).round(_DECIMALS)
        rival = self._total[runner_up].round(_DECIMALS)
        falls_behind = (left < rival) | (
            (left == rival) & (self._tie_breaker[runner_up] < self._tie_breaker[winner])
        )
        is_decisive = is_winner & (runner_up >= 0) & (falls_behind | (np.bincount(self._camp)[winner] == 1))
        with_it[self._voters] = ratio(sums, known)[winner]
        without_it[self._voters] = np.where(
            is_decisive,
            ratio(sums, known)[runner_up],
            ratio(sums[winner] - own * is_winner, known[winner] - (is_known & is_winner)),
        )
        is_unknown = np.isnan(with_it + without_it)
        with_it[is_unknown] = without_it[is_unknown] = np.nan
        return with_it, without_it


def _net_support(calls: pd.DataFrame, settings: AttributionSettings) -> np.ndarray:
    """A mild signal also lends the other side some support, and only the difference decides a vote."""
    by_signal, signal = np.array(settings.signal_support), calls["signal"].to_numpy()
    is_signal = (signal >= 0) & (calls["side"].to_numpy() != 0)
    return calls["confidence"].to_numpy() * np.where(
        is_signal, np.abs(by_signal - by_signal[::-1])[signal], 1
    )


def _hashes(texts: pd.Series | pd.Index) -> np.ndarray:
    return pd.util.hash_array(texts.to_numpy(object), categorize=False)
