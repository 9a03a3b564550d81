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
    "pool_certificates",
    "pool_mix",
    "pool_weights",
    "pool_coefficients",
)


def forecasts_of(team, **more):
    """Also publishes them, with any `more` frames, so that live calls can be calibrated and pooled."""
    tables = team.compute(*_TABLES) | more
    team.publish_with(tables)
    return SimpleNamespace(**tables)


def routes_of(team, **more):
    """The same with the tables of routing, so that live questions can be routed too."""
    return forecasts_of(
        team,
        **team.compute("routed_questions", "router_rehearsals", "router_comparisons", "router_coefficients"),
        **more,
    )


def public_log(data, name):
    """A public log by name, as `build` takes it. Of the Metaculus forecasters', the yes-or-no questions."""
    if name != "metaculus_pros":
        return data / "calls" / f"{name}.csv"
    log = pd.read_csv(data / "forecasts" / f"{name}.csv")
    return log.dropna(subset="probability").drop(columns="probabilities").to_csv(index=False)


def brier_scores(team, pooled_forecasts):
    """A row for each settled question, with the Brier score of the "pool", the plain "mean" and each agent.

    A call puts its stated confidence on its answer, or all if it states none, and spreads the rest evenly.
    """
    options = pooled_forecasts.dropna(subset="happened")[["question", "answer", "probability", "happened"]]
    options = options.assign(count=options.groupby("question")["answer"].transform("size"))
    calls = team["graded_calls"]
    side = np.where(calls["probability"] < 0.5, "no", "yes")
    said = calls[["question", "agent"]].assign(
        said=calls["answer"].where(calls["probability"].isna(), side), sure=calls["confidence"].fillna(1)
    )
    rows = said.merge(options, on="question")
    rest = (1 - rows["sure"]) / (rows["count"] - 1)
    rows["forecast"] = rows["sure"].where(rows["said"].str.lower() == rows["answer"].str.lower(), rest)
    forecasts = rows.pivot(index=["question", "answer"], columns="agent", values="forecast")
    options = options.set_index(["question", "answer"])
    forecasts = forecasts.assign(mean=forecasts.mean(axis=1), pool=options["probability"])
    return (forecasts.sub(options["happened"], axis=0) ** 2).groupby("question").sum(min_count=1)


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
