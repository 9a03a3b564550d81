"""The mixed pool and its certificate, from an import to the tables and the live answer."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from forecasts_of import brier_scores, forecasts_of, public_log, routes_of
from pipeline import build
from simulated import as_csv, yes_no_log

from kobo.cli import main
from kobo.results.routing.savings import Savings

SKILLS = {"ace": 0.95, "good": 0.9, "fair": 0.8, "poor": 0.6, "coin": 0.5}
LOG = yes_no_log(SKILLS, 400, domain="law")
LAW = {"domain": "law"}


def said(**answers):
    return [{"agent": agent, "answer": answer, "confidence": 0.9} for agent, answer in answers.items()]


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    team = build(tmp_path_factory.mktemp("home") / "default", as_csv(LOG), now="2025-03-01")
    team.found = routes_of(team, **team.compute("calibration_summary"))
    return team


def test_an_agreed_answer_stands_and_a_contested_one_does_not(team):
    agreed = team.workspace.pool(said(**dict.fromkeys(SKILLS, "yes")), context=LAW)
    assert agreed.is_answered and agreed.probability > 0.95 and "Certified" in agreed.reason
    split = team.workspace.pool(said(ace="yes", good="no", fair="no", poor="yes", coin="no"), context=LAW)
    assert not split.is_answered and "under the certified threshold" in split.reason
    chosen = team.found.pooled_forecasts.query("is_chosen")
    assert chosen["question"].is_unique and not chosen["is_answered"][:100].any()
    answered = chosen.query("is_answered")
    assert len(answered) > 200 and answered["happened"].mean() >= 0.95


@pytest.mark.parametrize(
    ("agents", "context", "reason"),
    [
        (SKILLS, {"domain": "medicine"}, "no record in the domain 'medicine'"),
        (SKILLS, None, "Give this one its domain"),
        (["poor", "coin"], LAW, "so few agents"),
        (["ace", "good", "new", "newer", "newest"], LAW, "almost no record"),
    ],
)
def test_the_certificate_covers_only_answers_like_those_it_was_tested_on(team, agents, context, reason):
    pooled = team.workspace.pool(said(**dict.fromkeys(agents, "yes")), context=context)
    assert not pooled.is_answered and reason in pooled.reason


def test_a_few_weak_agents_are_not_read_as_a_unanimous_team(team):
    assert team.workspace.pool(said(poor="yes", coin="yes"), context=LAW).probability < 0.75


def test_the_pool_explains_each_weight(team):
    pooled = team.workspace.pool(said(**dict.fromkeys([*SKILLS, "new"], "yes")), context=LAW)
    assert sum(pooled.weights.values()) == pytest.approx(1) == sum(pooled.mix.values())
    assert pooled.weights["ace"] > pooled.weights["fair"] > pooled.weights["coin"]
    assert "Credibility 0.9" in pooled.why["ace"] and "no graded call" in pooled.why["new"]
    assert str(pooled).splitlines()[1].split()[1] == "ace:"


def test_changing_later_outcomes_changes_no_earlier_row(team, tmp_path):
    changed_from = LOG["made_at"].iloc[300]
    opposite = LOG["outcome"].map({"yes": "no", "no": "yes"})
    log = LOG.assign(outcome=opposite.where(LOG["made_at"] >= changed_from, LOG["outcome"]))
    changed = routes_of(build(tmp_path, as_csv(log), now="2025-03-01"))
    for name in ("calibrated_calls", "pooled_forecasts", "routed_questions"):
        before, after = (getattr(each, name).set_index("question") for each in (team.found, changed))
        is_earlier = before.index < f"q{changed_from}"
        pd.testing.assert_frame_equal(before[is_earlier], after[is_earlier])
        # Nor does a question's own outcome change what was said of it.
        forecast = before.columns.difference(["grade", "full_grade", "happened"])
        own = [f"q{changed_from}"]
        pd.testing.assert_frame_equal(before.loc[own, forecast], after.loc[own, forecast])
        assert not before.loc[~is_earlier, forecast].equals(after.loc[~is_earlier, forecast])


def test_samples_variants_and_copies_pool_live_as_the_next_refresh_pools_them(tmp_path):
    log = pd.concat([LOG, LOG[LOG["agent"] == "fair"].assign(agent="echo")])
    team = build(tmp_path, as_csv(log), now="2025-03-01")
    assert len(forecasts_of(team).near_copies) == 1
    for agent, variant, sample, answer, confidence in [
        ("ace", "v1", 1, "yes", 0.9),
        ("ace", "v1", 2, "yes", 0.6),
        ("ace", "v2", 1, "no", None),
        *((agent, None, None, "no", 0.8) for agent in ("fair", "echo", "poor", "new")),
    ]:
        columns = {"variant": variant, "sample": sample, "answer": answer, "confidence": confidence}
        team.workspace.record_call("next", agent, **columns, **LAW)
    live = team.workspace.pool("next")
    table = forecasts_of(team.build()).pooled_forecasts.query("question == 'next'").set_index("answer")
    assert live.probabilities == pytest.approx(table["probability"].to_dict(), abs=1e-6)
    assert "echo" in live.why["fair"]


def test_the_earlier_pool_can_be_chosen(tmp_path):
    team = build(tmp_path, as_csv(LOG), now="2025-03-01", settings='pooling.method = "credibility"')
    forecasts_of(team)
    pooled = team.workspace.pool(said(**dict.fromkeys(SKILLS, "yes")), context=LAW)
    odds = {agent: (p := team.workspace.credibility(agent, context=LAW).score) / (1 - p) for agent in SKILLS}
    assert pooled.mix == {"credibility": 1}
    assert pooled.weights["ace"] / pooled.weights["fair"] == pytest.approx(
        np.log(odds["ace"]) / np.log(odds["fair"]), rel=0.02
    )


@pytest.mark.parametrize("is_dated", [False, True])
def test_an_evaluation_that_was_graded_as_it_ran_is_certified_and_routed_too(tmp_path, is_dated):
    log = LOG.drop(columns=["made_at", "resolved_at"])
    if is_dated:
        log = log.assign(made_at="2025-01-01T12:00Z", resolved_at="2025-01-01T12:00Z")
    found = routes_of(build(tmp_path, as_csv(log)))
    answered = found.pooled_forecasts.query("is_chosen and is_answered")
    assert 150 < len(answered) <= 300 and answered["happened"].mean() >= 0.95
    assert found.routed_questions["calls"].mean() < 3


@pytest.mark.parametrize("settings", ["", 'pooling.method = "credibility"', 'credibility.method = "simple"'])
def test_an_agent_gains_nothing_by_failing_on_the_hard_questions(real_data, tmp_path, settings):
    team = build(tmp_path, real_data / "faults" / "fails_on_hard.csv", settings=settings)
    forecasts_of(team)
    assert team.workspace.credibility("quitter").score > team.workspace.credibility("steady").score
    calls = [call | {"confidence": 0.8} for call in said(quitter="A", steady="B")]
    pooled = team.workspace.pool(calls, options="A|B|C|D")
    assert pooled.answer == "B" and pooled.weights["steady"] > pooled.weights["quitter"]


def test_the_command_shows_and_plots_each_alpha(team, monkeypatch, tmp_path):
    monkeypatch.setenv("KOBO_HOME", str(team.folder.root.parent))

    def run(*arguments):
        return CliRunner().invoke(main, ["calibration", *map(str, arguments)])

    rows = {row["alpha"]: row for row in json.loads(run("--by-alpha", "--format", "json").stdout)}
    answered = team.found.pooled_forecasts.query("is_chosen and is_answered")
    assert rows[0.05]["answered"] == len(answered) and rows[0.01]["answered"] < len(answered)
    assert rows[0.05]["share_wrong"] == pytest.approx(1 - answered["happened"].mean())
    assert f"{len(answered) / 400:.1%}" in run("--plot", tmp_path / "alpha.png").stdout
    assert (tmp_path / "alpha.png").read_bytes().startswith(b"\x89PNG")
    assert "Cannot write" in run("--plot", tmp_path / "missing" / "alpha.png").output


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "brier_ratio", "answered", "saved"),
    [
        ("solar_c1", 0.93, None, None),
        ("solar_m1", 0.82, None, None),
        ("spf_early", 0.95, None, None),
        ("llm_lsat", 0.27, 0.5, 0.6),
        ("llm_sciq", 0.79, 0.85, 0.7),
        ("llm_boolq_answers", 0.90, 0.6, 0.4),
    ],
)
def test_on_public_logs_the_team_beats_the_mean_answers_most_and_asks_few(
    real_data, tmp_path, name, brier_ratio, answered, saved
):
    team = build(tmp_path, public_log(real_data, name), settings="abstention.alpha = 0.1")
    found = routes_of(team)
    scores = brier_scores(team, found.pooled_forecasts)
    assert scores["pool"].sum() / scores["mean"].sum() <= brier_ratio
    if answered:
        chosen, savings = found.pooled_forecasts.query("is_chosen"), Savings.of(found.routed_questions)
        assert chosen["is_answered"].mean() >= answered
        assert chosen.query("is_answered")["happened"].mean() >= 0.9
        assert 1 - savings.calls / savings.full_calls >= saved
        assert savings.accuracy >= chosen["happened"].mean() - 0.015
