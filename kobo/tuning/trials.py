"""Scoring one trial of a search. It needs only the snapshot, so any machine can do it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from kobo.results.forecasts.reliability import reliability_of
from kobo.scoring.forecasts.calibrators import brier_decomposition
from kobo.serving.published import Published
from kobo.tuning.settings_contest import Contest


@dataclass(frozen=True)
class TrialSpec:
    """One trial to score: the settings to change, by dotted name, for one model."""

    model: str
    values: dict[str, Any]
    # The search sees only the calls that were graded by then.
    cutoff: datetime


@dataclass(frozen=True)
class TrialScore:
    """A trial's Brier score with its decomposition, and its reliability diagram as a PNG."""

    metrics: dict[str, float]
    plot: bytes


TrialScorer = Callable[[Contest, Sequence[TrialSpec]], Iterable[TrialScore]]


def contest_of(published: Published) -> Contest:
    tables = map(published.snapshot.table, ("graded_calls", "graded_call_versions", "questions", "calls"))
    return Contest(published.scorer, *tables)


def score(contest: Contest, trial: TrialSpec) -> TrialScore:
    seen = contest.known_by(trial.cutoff)
    grade = contest.calls["grade"].to_numpy(float)[seen]
    forecasts = contest.forecasts(trial.model, trial.values)[seen]
    brier, miscalibration, discrimination, _ = brier_decomposition(forecasts, grade)
    return TrialScore(
        {"brier": brier, "miscalibration": miscalibration, "discrimination": discrimination},
        reliability_of({trial.model: forecasts}, grade, contest.settings),
    )


def score_here(contest: Contest, trials: Sequence[TrialSpec]) -> Iterable[TrialScore]:
    return (score(contest, trial) for trial in trials)
