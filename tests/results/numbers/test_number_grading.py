"""Losses and grades of numbers and of probabilities by option, against scoringrules and scikit-learn."""

import json

import numpy as np
import pandas as pd
import pytest
import scoringrules
from number_logs import numbers_of, report_of
from numpy.testing import assert_allclose
from pipeline import Team, build
from sklearn.metrics import brier_score_loss

from kobo.scoring.credit.skill import split_skill, split_skill_by_option

pytestmark = pytest.mark.slow


def test_earnings_have_their_known_error_and_bias(tmp_path, real_data):
    team = build(tmp_path, real_data / "forecasts" / "earnings.csv")
    metrics = numbers_of(team).eval_metrics.query("scope == 'consensus'").set_index("metric")["value"]
    assert team["graded_calls"]["loss"].mean() == pytest.approx(0.2869, abs=5e-5)
    assert metrics[["mean_absolute_error", "too_low"]].tolist() == pytest.approx([0.2869, 0.833], abs=5e-4)
    report = report_of(team)
    assert "83% of its estimates are too low" in report and "run another agent" in report


@pytest.fixture(scope="module")
def flu(tmp_path_factory, real_data):
    path = real_data / "forecasts" / "flu_2023.csv"
    team = build(tmp_path_factory.mktemp("flu"), path)
    return team, numbers_of(team), pd.read_csv(path)


def interval_scores(quantiles, outcome):
    levels = np.array([float(str(name).lstrip("q")) for name in quantiles])
    return scoringrules.crps_quantile(outcome.to_numpy(), quantiles.to_numpy(), levels, backend="numpy")


def test_flu_losses_are_weighted_interval_scores(flu):
    team, _, log = flu
    graded = log.merge(team["graded_calls"][["question", "agent", "loss"]])
    assert_allclose(graded["loss"], interval_scores(graded.filter(like="q0"), graded["outcome"]), atol=1e-9)
    own = graded.query("agent == 'UMass-trends_ensemble'")["loss"]
    assert (len(own), own.mean()) == (620, pytest.approx(103.04, abs=0.005))


def test_the_flu_pool_beats_the_median(flu):
    _, found, log = flu
    by_question = log.groupby("question")
    outcome, median = by_question["outcome"].first(), by_question[list(log.filter(like="q0"))].median()
    pooled = found.pooled_estimates.pivot(index="question", columns="level", values="value")
    assert interval_scores(median, outcome).mean() == pytest.approx(82.96, abs=0.005)
    assert interval_scores(pooled.loc[outcome.index], outcome).mean() / 82.96 < 0.86


def test_the_flu_report_names_the_best_and_the_overconfident(flu):
    team, found, log = flu
    report = report_of(team)
    assert "use UMass-flusion" in report and "Ranges are too narrow for" in report
    held = log["outcome"].between(log["q0.1"], log["q0.9"]).groupby(log["agent"]).mean()
    assert_allclose(found.estimate_report.set_index("agent")["coverage_80"][held.index], held)


def test_the_forecasters_are_scored_on_their_last_forecasts(tmp_path, real_data):
    path = real_data / "forecasts" / "metaculus_pros.csv"
    team, log = build(tmp_path, path), pd.read_csv(path, dtype={"question": str})
    last = log.dropna(subset="probabilities").sort_values("made_at").groupby(["question", "agent"]).last()
    losses = team["graded_calls"].set_index(["question", "agent"])["loss"]
    for key, row in last.iterrows():
        options, chances = zip(*sorted(json.loads(row["probabilities"]).items()), strict=True)
        assert losses[key] == pytest.approx(brier_score_loss([row["outcome"]], [chances], labels=options))
    assert (team["calls"]["state"] == "superseded").sum() == 1358
    numbers_of(team)
    assert "a forecast error (Brier score) of 0.140" in report_of(team)


def test_each_way_to_forecast_has_its_grade_and_loss(tmp_path):
    team = Team(tmp_path)
    cases = {
        "at the edge": ({"estimate": 1.1}, 1, 1, 0.1),
        "beyond it": ({"estimate": 111}, 100, 0, 11),
        "a distance": ({"estimate": 111, "tolerance": 11}, 100, 1, 11),
        "a share": ({"estimate": 104, "tolerance": "3%"}, 100, 0, 4),
        "negative": ({"estimate": -21}, -20, 1, 1),
        "zero, hit": ({"estimate": 0}, 0, 1, 0),
        "zero, missed": ({"estimate": 0.5}, 0, 0, 0.5),
        "range alone": ({"p10": 90, "p90": 120}, 100, 1, (2 + 4) / 2),
        "with estimate": ({"estimate": 115, "p10": 90, "p90": 120}, 100, 0, (2 + 15 + 4) / 3),
        "mean and median": ({"estimate": 100, "median": 80}, 100, 1, 20),
        "yes or no": ({"probability": 0.8}, "no", 0, 0.64),
        "two options": ({"probabilities": {"Yes": 0.8, "No": 0.2}}, "no", 0, 0.64),
        "three": ({"probabilities": {"0": 0.2, "1": 0.7, "2": 0.1}}, "1", 1, 0.14),
        "a tie": ({"probabilities": {"A": 0.4, "B": 0.4, "C": 0.2}}, "(b)", 0.5, 0.56),
        "unforeseen": ({"probabilities": {"A": 0.5, "B": 0.3, "C": 0.2}}, "D", 0, 1.38),
        "an answer": ({"answer": "1.51"}, 1.52, 0, np.nan),
    }
    for question, (said, outcome, _, _) in cases.items():
        team.workspace.record_call(question, "a", "2026-01-01", **said)
        team.workspace.record_outcome(question, outcome, "2026-01-02")
    graded = team.build()["graded_calls"].set_index("question").loc[list(cases)]
    assert_allclose(graded[["grade", "loss"]], [case[2:] for case in cases.values()])
    assert len(numbers_of(team).pooled_estimates.query("level == 0.5")) == 10


def test_samples_are_averaged_and_a_revision_replaces(tmp_path):
    team = build(
        tmp_path,
        """question,agent,made_at,sample,estimate,outcome,resolved_at
        q,sampled,2026-01-01,1,90,100,2026-02-01
        q,sampled,2026-01-01,2,130,100,2026-02-01
        q,revised,2026-01-01,,500,100,2026-02-01
        q,revised,2026-01-09,,101,100,2026-02-01
        v,revised,2026-01-09,,101,void,2026-02-01""",
    )
    assert team["graded_calls"][["agent", "grade", "loss"]].values.tolist() == [
        ["sampled", 0.5, 20],
        ["revised", 1, 1],
    ]
    assert sorted(team["calls"]["state"]) == ["graded"] * 3 + ["superseded", "void"]


def test_the_pool_and_credit_see_every_option(tmp_path):
    team = Team(tmp_path)
    said = {"near": {"A": 0.55, "B": 0.4, "C": 0.05}, "far": {"A": 0.55, "B": 0.0, "C": 0.45}}
    for agent, chances in said.items():
        team.workspace.record_call("q", agent, "2026-01-01", probabilities=chances)
    team.workspace.record_outcome("q", "B", "2026-01-02")
    found, mean = numbers_of(team.build()), pd.DataFrame(said).mean(axis=1)
    pooled = team.compute("pooled_forecasts")["pooled_forecasts"].set_index("answer")["probability"]
    assert pooled.to_dict() == pytest.approx(mean.to_dict())
    credit = found.shapley_attributions.query("game == 'skill'").set_index("agent")["value"]
    assert credit.sum() == pytest.approx(2 / 3 - ((mean - [0, 1, 0]) ** 2).sum())
    assert credit["near"] > 0 > credit["far"]
    live = team.workspace.pool(calls=[{"agent": "new", "probabilities": said["near"]}])
    assert live.probabilities == pytest.approx(said["near"], abs=0.01)


def test_credit_by_option_agrees_with_that_of_an_answer_and_its_confidence():
    choices, confidence, weights = np.array([0, 2, 0]), np.array([0.7, 0.5, 0.9]), np.array([0.5, 0.3, 0.2])
    forecasts = np.where(np.eye(4)[choices] > 0, confidence[:, None], (1 - confidence[:, None]) / 3)
    usual = split_skill(choices[None], confidence[None], choices[None] == 2, weights[None], np.array([4]))
    by_option = split_skill_by_option(forecasts, np.eye(4)[2], weights)
    assert_allclose([by_option.values, by_option.pairs], [usual.values, usual.pairs])


def test_knowing_only_the_usual_shares_of_the_options_earns_no_keep(tmp_path):
    rng, shares = np.random.default_rng(0), {"home": 0.7, "draw": 0.2, "away": 0.1}
    outcomes = rng.choice(list(shares), 300, p=list(shares.values()))
    rows = [
        {"question": f"q{n}", "agent": agent, "probabilities": json.dumps(chances), "outcome": outcome}
        for n, outcome in enumerate(outcomes)
        for agent, chances in (("usual", shares), ("seer", {k: 0.1 + 0.7 * (k == outcome) for k in shares}))
    ]
    team = build(tmp_path, pd.DataFrame(rows).to_csv(index=False))
    verdicts = numbers_of(team).agent_report.set_index("agent")["verdict"]
    assert verdicts.to_dict() == {"seer": "keep", "usual": "drop"}
    alone = build(tmp_path / "alone", pd.DataFrame(rows[::2]).to_csv(index=False))
    assert numbers_of(alone).agent_report["verdict"].tolist() == ["cannot tell yet"]
