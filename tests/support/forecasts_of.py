"""The calibration, abstention and pooling tables of a built `pipeline.Team`, and their errors."""

from types import SimpleNamespace

import numpy as np
import pandas as pd

from kobo.results.credibility.backtest_outlook import with_outlook
from kobo.results.credibility.walk_forward import walk_forward

_TABLES = (
    "calibrators",
    "abstention_thresholds",
    "abstention_curve",
    "calibrated_calls",
    "pooled_forecasts",
    "near_copies",
    "pool_fits",
)


def forecasts_of(team, **more):
    """Also publishes them, with any `more` frames, so that live calls can be calibrated and pooled."""
    tables = team.compute(*_TABLES) | more
    team.publish_with(tables)
    return SimpleNamespace(**tables)


def pooled_brier(team):
    yes = forecasts_of(team).pooled_forecasts.query("answer == 'yes'")
    return ((yes["probability"] - yes["happened"]) ** 2).mean()


def plain_brier(team):
    mean = team["graded_calls"].groupby("question")["probability"].mean()
    return ((mean - (team["questions"].set_index("question")["outcome"] == "yes")) ** 2).mean()


def true_skill_ratios(team, simulation):
    """The back-test's ratio, with each simulated agent's true skill in place of its later accuracy."""
    walk = walk_forward(team.scorer, team["graded_calls"], ["simple", "adaptive"])
    outlook, _ = with_outlook(team.scorer, walk)
    errors = {
        "skill on that day": [],
        "skill on that day, by sector": [],
        "mean skill over the next horizon": [],
    }
    for column, (agent, calls) in enumerate(simulation.calls.groupby("agent")):
        is_compared = np.isfinite(walk.actual[:, column])
        dates, skill = walk.dates[is_compared], calls["true_skill"].to_numpy()
        scores = np.array([walk.scores[method][is_compared, column] for method in ("simple", "adaptive")])
        starts = np.searchsorted(calls["made_at"], dates, side="right")
        ends = np.searchsorted(calls["made_at"], dates + pd.Timedelta(days=walk.horizon_days), side="right")
        # The next four questions are one for each sector.
        errors["skill on that day"].append(
            abs(scores - [skill[start : start + 4].mean() for start in starts])
        )
        later = [skill[start:end].mean() for start, end in zip(starts, ends, strict=True)]
        ahead = np.array([scores[0], outlook.scores["adaptive"][is_compared, column]])
        errors["mean skill over the next horizon"].append(abs(ahead - later))
        for sector, own in calls.groupby("sector"):
            truth = own["true_skill"].to_numpy()[np.searchsorted(own["made_at"], dates, side="right")]
            in_sector = team.scorer.scores(agent, dates, {"sector": sector}, "adaptive").score
            errors["skill on that day, by sector"].append(abs(np.array([scores[0], in_sector]) - truth))
    totals = {name: np.hstack(parts).sum(axis=1) for name, parts in errors.items()}
    return {name: adaptive / simple for name, (simple, adaptive) in totals.items()}
