"""Verdicts, credit and the pool on simulated teams that forecast numbers, awkward ones among them."""

import re

import numpy as np
import pandas as pd
import pytest
from number_logs import NOISE, number_log, numbers_of, report_of
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from pipeline import build

from kobo import KoboError
from kobo.results.numbers.estimate_plot import plot_estimates
from kobo.scoring.numbers.losses import Losses, mean_leads
from kobo.scoring.numbers.panels import overlap, panels

EQUALS = dict.fromkeys("abcd", 0.1)


def built(root, log):
    team = build(root, log.to_csv(index=False))
    return team, numbers_of(team)


def weights(found):
    return found.estimate_weights.set_index("agent")["weight"]


def estimates(found):
    return found.pooled_estimates.query("level == 0.5").set_index("question")


def scaled(log, rows, factor, columns="^q0|outcome"):
    log = log.copy()
    log.loc[rows, list(log.filter(regex=columns))] *= factor
    return log


@pytest.fixture(scope="module")
def usual(tmp_path_factory):
    return built(tmp_path_factory.mktemp("usual"), number_log())


def test_every_measure_finds_the_order_of_skill(usual):
    team, found = usual
    agents = found.agent_report.set_index("agent")
    relative = found.estimate_report.set_index("agent")["loss_vs_median"]
    ratings = found.elo_ratings.set_index("agent")["rating"]
    for figure in (agents["credibility"], agents["credit"], ratings, weights(found), -relative):
        assert (figure.idxmax(), figure.idxmin()) == ("sharp", "dull")
    assert agents["verdict"][["sharp", "dull"]].tolist() == ["keep", "drop"]
    compared = team.workspace.compare("dull", "sharp")
    assert (compared.measure, compared.better) == ("loss", "sharp") and compared.loss_a > 5 * compared.loss_b
    assert "Use sharp" in report_of(team) and "biased" not in report_of(team)
    assert "Keep sharp" in report_of(team, baseline="fair")
    assert plot_estimates(found.eval_metrics, team.settings).startswith(b"\x89PNG")


def test_no_questions_scale_drowns_the_others(tmp_path, usual):
    log = number_log()
    _, found = built(tmp_path, scaled(log, log["question"].isin(["n3", "n100"]), 1e9))
    for table, columns in {
        "agent_report": ["agent", "verdict", "credibility", "credit"],
        "variant_report": ["agent", "edge", "gap", "rank"],
        "elo_ratings": ["agent", "rating"],
        "estimate_weights": ["agent", "weight"],
        "estimate_report": ["agent", "loss_vs_median", "too_low"],
    }.items():
        assert_frame_equal(getattr(found, table)[columns], getattr(usual[1], table)[columns])


def test_a_pool_uses_nothing_that_became_known_later(tmp_path, usual):
    log = number_log()
    _, found = built(tmp_path, scaled(log, log["resolved_at"] >= "2025-03-01", 1.3, "outcome"))
    is_same = np.isclose(estimates(found)["value"], estimates(usual[1])["value"], rtol=1e-12)
    asked_at = log.groupby("question")["made_at"].first()[estimates(found).index]
    assert (is_same == (asked_at <= "2025-03-01")).all()


def test_a_live_pool_is_that_of_the_next_refresh(tmp_path):
    log = number_log(questions=40)
    log.loc[log["question"] == "n39", ["outcome", "resolved_at", "made_at"]] = (
        None,
        None,
        pd.Timestamp("2026-01-01"),
    )
    team, found = built(tmp_path, log)
    pooled, stored = team.workspace.pool("n39"), found.pooled_estimates.query("question == 'n39'")
    assert_allclose(list(pooled.quantiles.items()), stored[["level", "value"]])
    assert_allclose([pooled.low, pooled.estimate, pooled.high], stored["value"].iloc[::2])
    assert pooled.weights == pytest.approx(weights(found).to_dict()) and "80% range" in str(pooled)
    route = team.workspace.route(calls=[{"agent": "fair", "estimate": 5}])
    assert route.ask[0] == "sharp" and len(route.ask) == 3
    assert team.workspace.route("n39").answer == pooled.answer
    alone = team.workspace.pool(calls=[{"agent": "fair", "estimate": 5}])
    assert (alone.estimate, alone.low, alone.is_answered) == (5, None, False)
    with pytest.raises(KoboError, match="has no estimate"):
        team.workspace.pool("n39", [{"agent": "fair", "answer": "many"}])


def test_zero_and_negative_outcomes(tmp_path, usual):
    log = number_log()
    day = log["question"].str[1:].astype(int)
    values = list(log.filter(regex="^q0|outcome"))
    # Shifting a question keeps every error, and puts its outcome at zero or below.
    log[values] = log[values].sub(np.select([day % 10 == 0, day % 3 == 0], [log["outcome"], 200]), axis=0)
    log.loc[day == 50, values] = 0
    _, found = built(tmp_path, log)
    assert (log["outcome"] == 0).any() and (log["outcome"] < 0).any()
    assert weights(found).idxmax() == "sharp" and weights(found)["dull"] < 0.01
    errors = [
        (estimates(each)["value"] - estimates(each)["outcome"]).abs().mean() for each in (found, usual[1])
    ]
    assert errors[0] < 1.25 * errors[1]


@pytest.mark.parametrize("levels", [(0.5,), (0.01, 0.99), (0.05, 0.4, 0.5, 0.6, 0.95)])
def test_an_equal_with_other_levels_gets_no_verdict_and_does_not_take_over(tmp_path, levels):
    team, found = built(tmp_path, number_log(questions=200, noise=EQUALS, levels={"a": levels}))
    assert set(found.agent_report["verdict"]) == {"cannot tell yet"}
    assert abs(found.variant_report.set_index("agent")["edge"]["a"]) < 0.08
    assert weights(found)["a"] < 0.5
    assert team.workspace.compare("a", "b").better is None
    pooled = found.pooled_estimates.pivot(index="question", columns="level", values="value")
    assert pooled.notna().all(axis=None) and (pooled.diff(axis=1).iloc[:, 1:] >= 0).all(axis=None)
    # Everyone's 80% range is 0.256 of the outcome wide, and a bare median must not narrow the pool's.
    assert_allclose((pooled[0.9] - pooled[0.1]) / estimates(found)["outcome"], 0.256, atol=0.03)


@pytest.mark.parametrize("agents", [list(NOISE), ["sharp", "fair", "dull"], ["sharp", "fair"]])
def test_an_estimate_a_thousand_times_too_large(tmp_path, agents):
    log = number_log(noise={agent: NOISE[agent] for agent in agents})
    slips = (log["agent"] == "sharp") & log["question"].isin(["n0", "n70"])
    team, found = built(tmp_path, scaled(log, slips, 1000, "^q0"))
    assert_allclose(estimates(found)["value"], estimates(found)["outcome"], rtol=0.5)
    assert weights(found).idxmax() == "sharp"
    assert found.agent_report.set_index("agent")["verdict"]["sharp"] == "keep"
    assert team.workspace.compare("sharp", "fair").better == "sharp"
    assert "left out" in team.workspace.pool("n70").why["sharp"]


def test_neither_luck_nor_a_newcomer_takes_over_a_team_of_independent_equals(tmp_path):
    noise = {f"agent{number}": 0.1 for number in range(15)}
    team, found = built(tmp_path, number_log(noise=noise, levels=dict.fromkeys(noise, (0.5,))))
    pooled = team.workspace.pool(calls=[{"agent": agent, "estimate": 1} for agent in (*noise, "new")])
    assert weights(found).max() < 0.3 and pooled.weights["new"] < 0.1


def test_always_saying_zero_does_not_win_the_pool_of_sparse_counts(tmp_path):
    rng = np.random.default_rng(0)
    rate = rng.choice([0.05, 0.3, 3], 300)
    asked = pd.DataFrame({"question": np.arange(300), "outcome": rng.poisson(rate)})
    said = {"zero": 0, "right": rate, "noisy": rate * rng.uniform(0.5, 1.5, 300)}
    _, found = built(
        tmp_path, pd.concat(asked.assign(agent=name, estimate=each) for name, each in said.items())
    )
    assert weights(found).idxmin() == "zero"


def test_bias_and_ranges_are_put_in_words(tmp_path):
    team, found = built(tmp_path, log := number_log(noise=EQUALS, bias={"b": 0.2}))
    report = report_of(team)
    own = log.query("agent == 'b'")
    assert f"b is biased: {(own['q0.5'] > own['outcome']).mean():.0%} of its estimates are too high" in report
    assert "too narrow" in report and re.search("b, whose 80%|of b are too narrow: its 80%", report)
    metrics = found.eval_metrics.query("scope == 'b'").set_index("metric")["value"]
    assert metrics["coverage_50"] == pytest.approx(own["outcome"].between(own["q0.25"], own["q0.75"]).mean())


def test_a_failure_loses_to_any_estimate(tmp_path):
    log = number_log(noise=EQUALS).assign(status="answered")
    has_failed = (log["agent"] == "a") & (log.index % 8 == 0)
    log.loc[has_failed, ["status", *log.filter(like="q0")]] = ["failed", *[np.nan] * 5]
    team, found = built(tmp_path, log)
    assert found.agent_report.set_index("agent")["verdict"]["a"] == "drop"
    compared = team.workspace.compare("a", "b")
    assert (compared.better, compared.failures_a, compared.questions[0].score_a) == ("b", 60, None)


def test_variants_are_told_apart_by_their_loss(tmp_path):
    log = number_log(noise={"old": 0.02, "new": 0.005, "other": 0.01})
    log["variant"] = log["agent"].where(log["agent"] != "other")
    team, found = built(tmp_path, log.assign(agent=log["agent"].replace({"old": "a", "new": "a"})))
    assert found.variant_report.query("is_in_use and agent == 'a'")["variant"].tolist() == ["new"]
    assert found.elo_ratings["variant"].fillna("").tolist() == ["new", "", "old"]
    assert team.workspace.compare("a@old", "a@new").better == "a@new"


def test_a_change_in_skill_is_found(tmp_path):
    log = number_log(questions=300, noise=EQUALS)
    team, found = built(
        tmp_path, scaled(log, (log["agent"] == "a") & (log["made_at"] > "2025-06-01"), 2, "^q0")
    )
    assert found.agent_changes[["agent", "direction", "measure"]].values.tolist() == [["a", "worse", "loss"]]
    assert "times its teammates'" in report_of(team)


def test_leads_among_equals_average_zero_whatever_one_of_them_does():
    loss, member = np.array([1.0, 1, 1, 1000]), np.arange(4)
    leads = mean_leads(Losses(loss, loss, np.zeros(4), np.zeros(4)), np.zeros(4, int), member, np.ones(4))
    assert_allclose(leads, [0.998 / 3] * 3 + [-0.998], atol=1e-3)


def test_pooled_quantiles_never_cross_and_stay_among_the_agents():
    rng, levels = np.random.default_rng(0), np.array([0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99])
    question = np.sort(rng.integers(300, size=1200))
    values = np.sort(rng.standard_cauchy((1200, 7)).round(), axis=1)
    is_given = (rng.random(values.shape) < 0.5) | (levels == 0.5)
    forecasts = [
        dict(zip(levels[own], row[own], strict=True)) for row, own in zip(values, is_given, strict=True)
    ]
    for panel in panels(question, forecasts):
        pooled = panel.pooled(rng.random(panel.rows.shape) + 0.01)
        middle, medians = pooled[:, panel.levels == 0.5][:, 0], values[panel.rows, 3]
        assert not (np.diff(pooled) < 0).any()
        assert ((medians.min(axis=1) - 1e-9 <= middle) & (middle <= medians.max(axis=1) + 1e-9)).all()


@pytest.mark.parametrize(
    ("ranges", "expected"),
    [
        ([(0, 2), (0, 2)], 1),
        ([(0, 2), (3, 4)], 0),
        ([(0, 2), (1, 3)], 1 / 3),
        ([(0, 4), (0, 4), (5, 6)], 1 / 3),
    ],
)
def test_overlap(ranges, expected):
    assert overlap(*np.array(ranges, float).T) == pytest.approx(expected)
