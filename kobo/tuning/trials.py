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
class Entry:
    model: str
    values: dict[str, Any]
    # The search sees only the calls that were graded by then.
    cutoff: datetime


@dataclass(frozen=True)
class Score:
    metrics: dict[str, float]
    plot: bytes


ScoreAll = Callable[[Contest, Sequence[Entry]], Iterable[Score]]


def contest_of(published: Published) -> Contest:
    tables = map(published.snapshot.table, ("graded_calls", "graded_call_versions", "questions"))
    return Contest(published.scorer, *tables)


def score(contest: Contest, entry: Entry) -> Score:
    seen = contest.known_by(entry.cutoff)
    grade = contest.calls["grade"].to_numpy(float)[seen]
    forecasts = contest.forecasts(entry.model, entry.values)[seen]
    brier, miscalibration, discrimination, _ = brier_decomposition(forecasts, grade)
    return Score(
        {"brier": brier, "miscalibration": miscalibration, "discrimination": discrimination},
        reliability_of({entry.model: forecasts}, grade, contest.settings),
    )


def score_here(contest: Contest, entries: Sequence[Entry]) -> Iterable[Score]:
    return (score(contest, entry) for entry in entries)
