"""Fitting the `adaptive` method's priors and half-lives to a team's record, and refitting as it grows.

The fitting is walk-forward: each fit uses only the grades known at its time, and so does the choice of when
to fit.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
import pandas as pd

from kobo.scoring.credibility.shrinkage import Prior, fit_prior, shrinkage_factor
from kobo.scoring.credibility.team_level import RecentMean, TeamLevel, evidence_weights, split_grades
from kobo.scoring.credibility.track_records import Labels, TrackRecord
from kobo.scoring.running_sums import DAY, RunningSums, ratio
from kobo.settings import AdaptiveSettings

EDGE, QUESTIONS, FORM = "edge", "questions", "form"
# These effects are measured against the agent's peers on the same questions. An effect of context also
# includes how hard the questions in that context are.
PEER_EFFECTS = ("variant", "regime")
_REFIT_GROWTH = 1.15
_MAX_CONTRASTS = 1000
# The variance of a difference that rests on no calls.
_NO_DATA_VARIANCE = 1e9


@dataclass(frozen=True)
class EffectPrior:
    """The fitted prior for one kind of difference, such as between regimes.

    `noise` is the variance of a single call. `real_share` and `spread` are as in `shrinkage.Prior`.
    """

    noise: np.ndarray
    real_share: np.ndarray
    spread: np.ndarray

    def shrinkage(self, differences: np.ndarray, calls: np.ndarray) -> np.ndarray:
        """Return the share of each difference that survives shrinkage, given how many calls it rests on."""
        return shrinkage_factor(
            differences, _variances(self.noise, calls), Prior(self.real_share, self.spread)
        )

    def at(self, places: np.ndarray) -> "EffectPrior":
        """Select fits by index, from an Effect that holds one element for each fit."""
        return EffectPrior(self.noise[places], self.real_share[places], self.spread[places])


@dataclass(frozen=True)
class TeamModel:
    """All that the `adaptive` method has learned about a team, at each point in its history."""

    level: TeamLevel
    # At each of the level's moments, the mean edge of the agents who made the recent calls. It is subtracted
    # from the level, so that everyone's score does not rise when a weak agent leaves.
    lineup: np.ndarray
    # These three have one element for each fit.
    fitted_at: np.ndarray
    form_half_life_days: np.ndarray
    effects: dict[str, EffectPrior]


class _Cells:
    """Decayed counts, sums and sums of squares for groups of calls (cells), under each half-life."""

    def __init__(self, cell: np.ndarray, values: np.ndarray, half_lives_days: Sequence[float]) -> None:
        self.cell, self.values, self.half_lives = cell, values, np.array(half_lives_days, float)
        self.sums = np.zeros((3, len(half_lives_days), cell.max() + 1))

    def advance(
        self, elapsed_days: float, rows: np.ndarray, shares: np.ndarray, ages_days: np.ndarray
    ) -> None:
        """Decay the sums by `elapsed_days`, and add these rows. A negative share removes a row."""
        self.sums *= np.exp2(-elapsed_days / self.half_lives)[:, None]
        cell, values = self.cell[rows], self.values[rows]
        weights = shares * np.exp2(-ages_days / self.half_lives[:, None])
        for power in range(3):
            for index, weighted in enumerate(weights * values**power):
                self.sums[power, index] += np.bincount(cell, weighted, self.sums.shape[2])

    def summary(self, index: int = 0) -> tuple[np.ndarray, np.ndarray, float]:
        """Return each cell's calls and mean, and the pooled variance within cells, under one half-life."""
        calls, total, squares = self.sums[:, index]
        calls = np.maximum(calls, 0)
        mean = ratio(total, calls * (calls > 1e-9), 0)
        degrees_of_freedom = np.maximum(calls - 1, 0).sum()
        return calls, mean, (max((squares - mean * total).sum(), 0) + 0.25) / (degrees_of_freedom + 1)


class _LabelledCells(_Cells):
    """Cells for each combination of an agent and a label, such as a regime, a variant or a context."""

    def __init__(
        self, agent: np.ndarray, labels: Labels, values: np.ndarray, half_lives_days: Sequence[float]
    ) -> None:
        width = len(labels.code_of) + 1
        cell, pairs = pd.factorize(agent * width + labels.codes + 1, sort=True)
        super().__init__(cell, values, half_lives_days)
        self._owner, self._is_labelled = pairs // width, pairs % width > 0

    def effect(self) -> EffectPrior:
        calls, mean, noise = self.summary()
        all_calls, all_total = (np.bincount(self._owner, each)[self._owner] for each in (calls, calls * mean))
        contrast, effective_calls = contrast_with_other_calls(calls, calls * mean, all_calls, all_total)
        return _fit_effect(contrast, effective_calls * self._is_labelled, noise)


def learn_team(calls: TrackRecord, settings: AdaptiveSettings) -> TeamModel:
    """Fit the model to the graded calls of a whole team."""
    recent = RecentMean(calls, settings)
    level = recent.level
    ease, edge = split_grades(calls, level)
    fits = _when_to_fit(calls, level)
    counted = RunningSums(level.valid_from[fits], calls.counts_from, calls.counts_until)
    agent = calls.labels["agent"].codes
    lasting = [settings.lasting_half_life_days]
    edges, questions = _Cells(agent, edge, lasting), _Cells(agent, ease, lasting)
    form = _Cells(agent, edge, settings.form_half_lives_days)
    labelled = {
        name: _LabelledCells(agent, labels, edge if name in PEER_EFFECTS else edge + ease, lasting)
        for name, labels in calls.labels.items()
        if labels.code_of
    }

    history: list[dict[str, EffectPrior]] = []
    chosen, own_effect = [], np.zeros(len(edge))
    # As of the last fit: each agent's predicted edge under each half-life of form, and its total effect,
    # which is its edge plus the ease of its questions.
    predictions, agent_effects = np.zeros((len(form.half_lives), agent.max() + 1)), np.zeros(agent.max() + 1)
    losses, observations = np.zeros(len(form.half_lives)), np.array(0.0)
    aged_to = level.latest_call_at[fits]
    arrivals, departures = (
        _indices_by_place(counted.start, len(fits)),
        _indices_by_place(counted.stop, len(fits)),
    )
    for index in range(len(fits)):
        arriving, leaving = arrivals[index], departures[index]
        own_effect[arriving] = agent_effects[agent[arriving]]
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
        agent_effects = predictions[best] + shrunk_ease
        chosen.append(form.half_lives[best])
        fitted = {EDGE: edge_effect, QUESTIONS: question_effect, FORM: forms[best][0]}
        history.append(fitted | {name: cells.effect() for name, cells in labelled.items()})
    own_effect[arrivals[-1]] = agent_effects[agent[arrivals[-1]]]

    effects = {name: EffectPrior(*np.array([astuple(fit[name]) for fit in history]).T) for name in history[0]}
    return TeamModel(level, recent.of(own_effect), counted.moments, np.array(chosen), effects)


def _when_to_fit(calls: TrackRecord, level: TeamLevel) -> np.ndarray:
    """Choose the level's moments to fit at: the first in each month, and each time the record grows 15%."""
    arrived = np.cumsum(np.bincount(level.place(calls.counts_from), minlength=len(level.valid_from)))
    size_class = np.floor(np.log(arrived) / np.log(_REFIT_GROWTH))
    month = level.valid_from.astype("datetime64[M]")
    return np.flatnonzero(np.concatenate([[True], (np.diff(size_class) > 0) | (month[1:] > month[:-1])]))


def _indices_by_place(places: np.ndarray, count: int) -> list[np.ndarray]:
    """Return the indices at which `places` equals 0, 1 and so on up to `count`."""
    order = np.argsort(places.astype(np.min_scalar_type(count)), kind="stable")
    return np.split(order, np.searchsorted(places[order], np.arange(1, count + 1)))


def _agent_effect(cells: _Cells, is_centred: bool = False) -> tuple[EffectPrior, np.ndarray]:
    """Fit the prior for differences between agents, and return it with each agent's shrunken mean."""
    calls, mean, noise = cells.summary()
    # A run of easy questions that everyone shared is no difference between agents.
    differences = mean - (calls @ mean / max(calls.sum(), 1e-9) if is_centred else 0)
    effect = _fit_effect(differences, calls, noise)
    return effect, mean * effect.shrinkage(mean, calls)


def _form_effect(form: _Cells, index: int, edges: _Cells) -> tuple[EffectPrior, np.ndarray]:
    """Fit the prior for recent form under one half-life, and return it with each agent's shrunken form."""
    (calls, mean, _), (all_calls, all_mean, noise) = form.summary(index), edges.summary()
    contrast, effective_calls = contrast_with_other_calls(
        calls, calls * mean, all_calls, all_calls * all_mean
    )
    effect = _fit_effect(contrast, effective_calls, noise)
    return effect, effect.shrinkage(contrast, effective_calls) * contrast * (1 - ratio(calls, all_calls, 1))


def contrast_with_other_calls(
    calls: np.ndarray, total: np.ndarray, all_calls: np.ndarray, all_total: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return a group's mean minus that of the agent's other calls, and that contrast's effective size."""
    rest = all_calls - calls
    has_both = np.minimum(calls, rest) > 1e-6
    contrast = ratio(total, calls * has_both, 0) - ratio(all_total - total, rest * has_both, 0)
    return contrast, ratio(calls * rest, all_calls * has_both, 0)


def _fit_effect(differences: np.ndarray, calls: np.ndarray, noise: float) -> EffectPrior:
    """Fit a prior to the differences that have the most calls behind them."""
    min_calls = max(np.sort(calls)[-_MAX_CONTRASTS:][0], 0.5)
    is_used = calls >= min_calls
    return EffectPrior(np.array(noise), *fit_prior(differences[is_used], noise / calls[is_used]))


def _variances(noise: np.ndarray, calls: np.ndarray) -> np.ndarray:
    return np.minimum(noise / np.maximum(calls, 1e-300), _NO_DATA_VARIANCE)
