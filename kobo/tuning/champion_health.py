"""Monitoring tuned settings: how each challenger compares, and whether to roll the champion back."""

import time
from collections.abc import Mapping
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from kobo.results.credibility.backtest import resolution_accuracy
from kobo.results.credibility.scorer import Scorer
from kobo.results.targets import against_target
from kobo.serving.settings_in_force import Standing
from kobo.settings.tunable import TUNABLE
from kobo.tuning.settings_contest import Contest
from kobo.tuning.tables import CHALLENGERS, ROLLBACK_TRIGGERS

TRIGGERS = ("resolution_accuracy", "override_rate", "credibility_latency_ms")
_MIN_CASES = 20
_AGENTS_TIMED = 5


def challengers(contest: Contest, standings: Mapping[str, Standing]) -> pd.DataFrame:
    """Compare each challenger with the settings in force, on questions that its search never saw."""
    rows = []
    for model, standing in standings.items():
        if (challenger := standing.challenger) and model in TUNABLE:
            # This leaves out any setting that kobo.toml has pinned since the search.
            values = {
                name: value
                for name, value in contest.settings.promoted.challenger.items()
                if name in challenger.values
            }
            judgement = contest.judge(model, values, challenger.searched_until)
            rows.append({"model": model, "version": challenger.version, **vars(judgement)})
    return CHALLENGERS.frame(rows)


def rollback_triggers(
    scorer: Scorer, graded_calls: pd.DataFrame, review_versions: pd.DataFrame, now: datetime
) -> pd.DataFrame:
    """Measure each of `TRIGGERS` against its limit, over the overrides window or since the last promotion."""
    settings = scorer.settings
    changes = [era.until for era in settings.promoted.earlier]
    since = max([now - timedelta(days=settings.overrides.window_days), *changes])
    accuracy, settled = resolution_accuracy(scorer, graded_calls, since)
    verdicts = review_versions["verdict"][
        review_versions["counts_until"].isna() & (review_versions["reviewed_at"] >= since)
    ]
    busiest = graded_calls["agent"].value_counts().index[:_AGENTS_TIMED]
    latencies = [_latency_ms(scorer, agent, now) for agent in busiest]
    limits = settings.tuning
    rows = [
        against_target(TRIGGERS[0], accuracy, settled, _MIN_CASES, at_least=limits.min_resolution_accuracy),
        against_target(
            TRIGGERS[1],
            (verdicts == "overridden").mean(),
            len(verdicts),
            _MIN_CASES,
            at_most=limits.max_override_rate,
        ),
        against_target(
            TRIGGERS[2], max(latencies, default=np.nan), len(latencies), 1, at_most=limits.max_latency_ms
        ),
    ]
    return ROLLBACK_TRIGGERS.frame(rows)


def _latency_ms(scorer: Scorer, agent: str, now: datetime) -> float:
    # The first call loads the agent's rows and is not timed, since a process pays for that only once.
    scorer.credibility(agent, now)
    started = time.perf_counter()
    scorer.credibility(agent, now)
    return 1000 * (time.perf_counter() - started)
