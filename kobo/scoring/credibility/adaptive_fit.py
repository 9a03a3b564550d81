"""Learning the `adaptive` method's settings from a team's own record, again and again as it grows.

Each fit uses only grades known at its moment, and when to fit is decided from the past too.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
import pandas as pd

from kobo.scoring.credibility.running_sums import DAY, Running, ratio
from kobo.scoring.credibility.shrinkage import Prior, belief, fit_prior
from kobo.scoring.credibility.team_level import Level, RecentMean, evidence_weights, split_grades
from kobo.scoring.credibility.track_records import Labels, Track
from kobo.settings import AdaptiveSettings

EDGE, QUESTIONS, FORM = "edge", "questions", "form"
# These compare an agent with its peers on the same questions. Context also counts how hard it is there.
PEER_EFFECTS = ("variant", "regime")
_REFIT_GROWTH = 1.15
_MAX_CONTRASTS = 1000
# The variance of a difference that rests on no calls.
_UNKNOWN = 1e9


@dataclass(frozen=True)
class Effect:
    """How to shrink one kind of difference. `noise` is the variance of a single call."""

    noise: np.ndarray
    real_share: np.ndarray
    spread: np.ndarray

    def believed(self, differences: np.ndarray, calls: np.ndarray) -> np.ndarray:
        return belief(differences, _variances(self.noise, calls), Prior(self.real_share, self.spread))

    def at(self, places: np.ndarray) -> "Effect":
        return Effect(self.noise[places], self.real_share[places], self.spread[places])


@dataclass(frozen=True)
class TeamModel:
    level: Level
    # At each of the level's moments, the mean edge of whoever made the recent calls. Taking it out
    # keeps everyone's score from rising when a weak agent leaves.
    lineup: np.ndarray
    # One entry for each fit.
    fitted_at: np.ndarray
    form_half_life_days: np.ndarray
    effects: dict[str, Effect]


class _Cells:
    """Decayed sums of weight, value and value squared for groups of calls, under each half-life."""

    def __init__(self, cell: np.ndarray, values: np.ndarray, half_lives_days: Sequence[float]) -> None:
        self.cell, self.values, self.half_lives = cell, values, np.array(half_lives_days, float)
        self.sums = np.zeros((3, len(half_lives_days), cell.max() + 1))

    def advance(
        self, elapsed_days: float, rows: np.ndarray, shares: np.ndarray, ages_days: np.ndarray
    ) -> None:
        self.sums *= np.exp2(-elapsed_days / self.half_lives)[:, None]
        cell, values = self.cell[rows], self.values[rows]
        weights = shares * np.exp2(-ages_days / self.half_lives[:, None])
        for power in range(3):
            for index, weighted in enumerate(weights * values**power):
                self.sums[power, index] += np.bincount(cell, weighted, self.sums.shape[2])

    def summary(self, index: int = 0) -> tuple[np.ndarray, np.ndarray, float]:
        """Each cell's calls and mean, and the variance within cells."""
        calls, total, squares = self.sums[:, index]
        calls = np.maximum(calls, 0)
        mean = ratio(total, calls * (calls > 1e-9), 0)
        freedom = np.maximum(calls - 1, 0).sum()
        return calls, mean, (max((squares - mean * total).sum(), 0) + 0.25) / (freedom + 1)


class _LabelledCells(_Cells):
    """A cell for each agent and each regime, variant or value of context."""

    def __init__(
        self, agent: np.ndarray, labels: Labels, values: np.ndarray, half_lives_days: Sequence[float]
    ) -> None:
        width = len(labels.code_of) + 1
        cell, pairs = pd.factorize(agent * width + labels.codes + 1, sort=True)
        super().__init__(cell, values, half_lives_days)
        self._owner, self._is_labelled = pairs // width, pairs % width > 0

    def effect(self) -> Effect:
        calls, mean, noise = self.summary()
        all_calls, all_total = (np.bincount(self._owner, each)[self._owner] for each in (calls, calls * mean))
        contrast, worth = against_the_rest(calls, calls * mean, all_calls, all_total)
        return _fitted(contrast, worth * self._is_labelled, noise)


def learn_team(calls: Track, settings: AdaptiveSettings) -> TeamModel:
    recent = RecentMean(calls, settings)
    level = recent.level
    ease, edge = split_grades(calls, level)
    fits = _when_to_fit(calls, level)
    counted = Running(level.valid_from[fits], calls.counts_from, calls.counts_until)
    agent = calls.labels["agent"].codes
    lasting = [settings.lasting_half_life_days]
    edges, questions = _Cells(agent, edge, lasting), _Cells(agent, ease, lasting)
    form = _Cells(agent, edge, settings.form_half_lives_days)
    labelled = {
        name: _LabelledCells(agent, labels, edge if name in PEER_EFFECTS else edge + ease, lasting)
        for name, labels in calls.labels.items()
        if labels.code_of
    }

    history: list[dict[str, Effect]] = []
    chosen, own_effect = [], np.zeros(len(edge))
    # Each agent's expected edge under each half-life of form, and its whole effect, as of the last fit.
    predictions, standing = np.zeros((len(form.half_lives), agent.max() + 1)), np.zeros(agent.max() + 1)
    losses, observations = np.zeros(len(form.half_lives)), np.array(0.0)
    aged_to = level.latest_call_at[fits]
    arrivals, departures = _grouped(counted.start, len(fits)), _grouped(counted.stop, len(fits))
    for index in range(len(fits)):
        arriving, leaving = arrivals[index], departures[index]
        own_effect[arriving] = standing[agent[arriving]]
        losses += (calls.share[arriving] * (edge[arriving] - predictions[:, agent[arriving]]) ** 2).sum(
            axis=1
        )
        observations += calls.share[arriving].sum()
        logs = np.log(form.half_lives)
        best = int(np.abs(logs - evidence_weights(losses, observations, settings.caution) @ logs).argmin())

        rows = np.concatenate([arriving, leaving])
        shares = np.concatenate([calls.share[arriving], -calls.share[leaving]])
        ages = np.maximum((aged_to[index] - calls.made_at[rows]) / DAY, 0)
        for cells in (edges, questions, form, *labelled.values()):
            cells.advance((aged_to[index] - aged_to[max(index - 1, 0)]) / DAY, rows, shares, ages)

        edge_effect, shrunk_edge = _agent_effect(edges)
        question_effect, shrunk_ease = _agent_effect(questions, is_centred=True)
        forms = [_form_effect(form, candidate, edges) for candidate in range(len(form.half_lives))]
        predictions = shrunk_edge + np.array([shrunk for _, shrunk in forms])
        standing = predictions[best] + shrunk_ease
        chosen.append(form.half_lives[best])
        fitted = {EDGE: edge_effect, QUESTIONS: question_effect, FORM: forms[best][0]}
        history.append(fitted | {name: cells.effect() for name, cells in labelled.items()})
    own_effect[arrivals[-1]] = standing[agent[arrivals[-1]]]

    effects = {name: Effect(*np.array([astuple(fit[name]) for fit in history]).T) for name in history[0]}
    return TeamModel(level, recent.of(own_effect), counted.moments, np.array(chosen), effects)


def _when_to_fit(calls: Track, level: Level) -> np.ndarray:
    """At the first grade of each month, and whenever the record has grown by a fixed share."""
    arrived = np.cumsum(np.bincount(level.place(calls.counts_from), minlength=len(level.valid_from)))
    size_class = np.floor(np.log(arrived) / np.log(_REFIT_GROWTH))
    month = level.valid_from.astype("datetime64[M]")
    return np.flatnonzero(np.concatenate([[True], (np.diff(size_class) > 0) | (month[1:] > month[:-1])]))


def _grouped(places: np.ndarray, count: int) -> list[np.ndarray]:
    order = np.argsort(places.astype(np.min_scalar_type(count)), kind="stable")
    return np.split(order, np.searchsorted(places[order], np.arange(1, count + 1)))


def _agent_effect(cells: _Cells, is_centred: bool = False) -> tuple[Effect, np.ndarray]:
    calls, mean, noise = cells.summary()
    # A run of easy questions that everyone shared is no difference between agents.
    differences = mean - (calls @ mean / max(calls.sum(), 1e-9) if is_centred else 0)
    effect = _fitted(differences, calls, noise)
    return effect, mean * effect.believed(mean, calls)


def _form_effect(form: _Cells, index: int, edges: _Cells) -> tuple[Effect, np.ndarray]:
    (calls, mean, _), (all_calls, all_mean, noise) = form.summary(index), edges.summary()
    contrast, worth = against_the_rest(calls, calls * mean, all_calls, all_calls * all_mean)
    effect = _fitted(contrast, worth, noise)
    return effect, effect.believed(contrast, worth) * contrast * (1 - ratio(calls, all_calls, 1))


def against_the_rest(
    calls: np.ndarray, total: np.ndarray, all_calls: np.ndarray, all_total: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A group's mean less that of the agent's other calls, and how many calls that contrast is worth."""
    rest = all_calls - calls
    has_both = np.minimum(calls, rest) > 1e-6
    contrast = ratio(total, calls * has_both, 0) - ratio(all_total - total, rest * has_both, 0)
    return contrast, ratio(calls * rest, all_calls * has_both, 0)


def _fitted(differences: np.ndarray, calls: np.ndarray, noise: float) -> Effect:
    least = max(np.sort(calls)[-_MAX_CONTRASTS:][0], 0.5)
    is_telling = calls >= least
    return Effect(np.array(noise), *fit_prior(differences[is_telling], noise / calls[is_telling]))


def _variances(noise: np.ndarray, calls: np.ndarray) -> np.ndarray:
    return np.minimum(noise / np.maximum(calls, 1e-300), _UNKNOWN)
