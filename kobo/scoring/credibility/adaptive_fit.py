"""Fitting the `adaptive` method's priors and half-lives to a team's record, and refitting as it grows.

The fitting is walk-forward: each fit uses only the grades known at its time, and so does the choice of when
to fit. Consecutive fits are made together, as rows of one array, which keeps many small teams quick.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from kobo.scoring.credibility.decayed_cells import Cells, batches_of_fits, row_sums
from kobo.scoring.credibility.shrinkage import Prior, fit_priors, shrinkage_factor
from kobo.scoring.credibility.team_level import RecentMean, TeamLevel, evidence_weights, split_grades
from kobo.scoring.credibility.track_records import Labels, TrackRecord
from kobo.scoring.running_sums import RunningSums, ratio
from kobo.settings import AdaptiveSettings

EDGE, QUESTIONS, FORM = "edge", "questions", "form"
# These effects are measured against the agent's peers on the same questions. An effect of context also
# includes how hard the questions in that context are.
PEER_EFFECTS = ("variant", "regime")
_REFIT_GROWTH = 1.15
_MAX_CONTRASTS = 1000
# The most cells, counted once for each fit, that a batch of fits holds in memory.
_CELLS_AT_ONCE = 5000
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


class _LabelledCells(Cells):
    """Cells for each combination of an agent and a label, such as a regime, a variant or a context."""

    def __init__(
        self, agent: np.ndarray, labels: Labels, values: np.ndarray, half_lives_days: Sequence[float]
    ) -> None:
        width = len(labels.code_of) + 1
        cell, pairs = pd.factorize(agent * width + labels.codes + 1, sort=True)
        super().__init__(cell, values, half_lives_days)
        self._owner, self._is_labelled = pairs // width, pairs % width > 0
        self._first_of_owner = np.flatnonzero(np.diff(self._owner, prepend=-1))

    def effect(self) -> EffectPrior:
        calls, mean, noise = self.summary()
        all_calls, all_total = (
            np.add.reduceat(each, self._first_of_owner, axis=1)[:, self._owner]
            for each in (calls, calls * mean)
        )
        contrast, effective_calls = contrast_with_other_calls(calls, calls * mean, all_calls, all_total)
        return _fit_effect(contrast, effective_calls * self._is_labelled, noise)


class _Fits(NamedTuple):
    """What some fits found, before a half-life of form is chosen for each."""

    effects: dict[str, EffectPrior]
    # The prior for form under each half-life.
    forms: list[EffectPrior]
    # Each agent's predicted edge, by half-life of form, fit and agent.
    edges: np.ndarray
    # How easy each agent's questions are, by fit and agent.
    ease: np.ndarray


def learn_team(calls: TrackRecord, settings: AdaptiveSettings) -> TeamModel:
    """Fit the model to the graded calls of a whole team, whose agents are coded from zero with no gaps."""
    recent = RecentMean(calls, settings)
    level = recent.level
    ease, edge = split_grades(calls, level)
    when = _when_to_fit(calls, level)
    counted = RunningSums(level.valid_from[when], calls.counts_from, calls.counts_until)
    fits = _joined(list(_fit_in_batches(calls, ease, edge, counted, level.latest_call_at[when], settings)))

    # A call is predicted by the last fit before it began to count. Before the first, no agent differs.
    agent, fit_before = calls.labels["agent"].codes, counted.start - 1
    predicted = np.where(fit_before >= 0, fits.edges[:, fit_before, agent], 0)
    best = _best_form_half_lives(counted.start, calls.share, edge - predicted, len(when), settings)
    each_fit = np.arange(len(when))
    agent_effects = fits.edges[best, each_fit] + fits.ease
    own_effect = np.where(fit_before >= 0, agent_effects[fit_before, agent], 0)
    form = EffectPrior(*np.array([_figures(each) for each in fits.forms])[best, :, each_fit].T)
    half_lives = np.array(settings.form_half_lives_days, float)[best]
    return TeamModel(level, recent.of(own_effect), counted.moments, half_lives, fits.effects | {FORM: form})


def _fit_in_batches(
    calls: TrackRecord,
    ease: np.ndarray,
    edge: np.ndarray,
    counted: RunningSums,
    aged_to: np.ndarray,
    settings: AdaptiveSettings,
) -> Iterator[_Fits]:
    agent, lasting = calls.labels["agent"].codes, [settings.lasting_half_life_days]
    edges, questions = Cells(agent, edge, lasting), Cells(agent, ease, lasting)
    form = Cells(agent, edge, settings.form_half_lives_days)
    labelled = {
        name: _LabelledCells(agent, labels, edge if name in PEER_EFFECTS else edge + ease, lasting)
        for name, labels in calls.labels.items()
        if labels.code_of
    }
    every = [edges, questions, form, *labelled.values()]
    size = max(_CELLS_AT_ONCE // max(cells.count for cells in every), 1)
    for batch in batches_of_fits(calls, counted, aged_to, size):
        for cells in every:
            cells.advance(batch)
        edge_effect, shrunk_edge = _agent_effect(edges)
        question_effect, shrunk_ease = _agent_effect(questions, is_centred=True)
        forms = [_form_effect(form, candidate, edges) for candidate in range(len(form.half_lives))]
        effects = {EDGE: edge_effect, QUESTIONS: question_effect}
        yield _Fits(
            effects | {name: cells.effect() for name, cells in labelled.items()},
            [effect for effect, _ in forms],
            shrunk_edge + np.array([shrunk for _, shrunk in forms]),
            shrunk_ease,
        )


def _joined(batches: list[_Fits]) -> _Fits:
    def joined(priors: Sequence[EffectPrior]) -> EffectPrior:
        return EffectPrior(*np.hstack([_figures(prior) for prior in priors]))

    return _Fits(
        {name: joined([batch.effects[name] for batch in batches]) for name in batches[0].effects},
        [joined(priors) for priors in zip(*(batch.forms for batch in batches), strict=True)],
        np.concatenate([batch.edges for batch in batches], axis=1),
        np.concatenate([batch.ease for batch in batches]),
    )


def _figures(prior: EffectPrior) -> np.ndarray:
    """A prior's three figures as rows, with a column for each fit."""
    return np.array([prior.noise, prior.real_share, prior.spread]).reshape(3, -1)


def _best_form_half_lives(
    first_fit: np.ndarray, share: np.ndarray, errors: np.ndarray, fits: int, settings: AdaptiveSettings
) -> np.ndarray:
    """For each fit, the index of the half-life of form to use, going by each one's `errors` until then."""

    def so_far(values: np.ndarray) -> np.ndarray:
        return np.cumsum(np.bincount(first_fit, values, fits + 1)[:-1])

    losses = np.array([so_far(share * each**2) for each in errors])
    logs = np.log(settings.form_half_lives_days)
    blended = logs @ evidence_weights(losses, so_far(share), settings.caution)
    return np.abs(logs[:, None] - blended).argmin(axis=0)


def _when_to_fit(calls: TrackRecord, level: TeamLevel) -> np.ndarray:
    """Choose the level's moments to fit at: the first in each month, and each time the record grows 15%."""
    arrived = np.cumsum(np.bincount(level.place(calls.counts_from), minlength=len(level.valid_from)))
    size_class = np.floor(np.log(arrived) / np.log(_REFIT_GROWTH))
    month = level.valid_from.astype("datetime64[M]")
    return np.flatnonzero(np.concatenate([[True], (np.diff(size_class) > 0) | (month[1:] > month[:-1])]))


def _agent_effect(cells: Cells, is_centred: bool = False) -> tuple[EffectPrior, np.ndarray]:
    """Fit the prior for differences between agents, and return it with each agent's shrunken mean."""
    calls, mean, noise = cells.summary()
    # A run of easy questions that everyone shared is no difference between agents.
    differences = mean - (row_sums(calls * mean) / np.maximum(row_sums(calls), 1e-9) if is_centred else 0)
    effect = _fit_effect(differences, calls, noise)
    return effect, mean * effect.shrinkage(mean, calls)


def _form_effect(form: Cells, index: int, edges: Cells) -> tuple[EffectPrior, np.ndarray]:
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


def _fit_effect(differences: np.ndarray, calls: np.ndarray, noise: np.ndarray) -> EffectPrior:
    """Fit a prior to each row's differences that have the most calls behind them. Its figures are columns."""
    min_calls = np.maximum(np.sort(calls)[:, -_MAX_CONTRASTS:][:, :1], 0.5)
    prior = fit_priors(differences, _variances(noise, calls), calls >= min_calls)
    return EffectPrior(noise, prior.real_share[:, None], prior.spread[:, None])


def _variances(noise: np.ndarray, calls: np.ndarray) -> np.ndarray:
    return np.minimum(noise / np.maximum(calls, 1e-300), _NO_DATA_VARIANCE)
