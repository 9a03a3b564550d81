"""Importing an unrelated log moves no score, verdict, credit or forecast of the first."""

import numpy as np
import pandas as pd
import pytest
from forecasts_of import forecasts_of
from number_logs import number_log
from pipeline import Team
from simulated import as_csv, yes_no_log

from kobo.results.credibility.scorer import METHODS

pytestmark = pytest.mark.slow


TABLES = (
    "teams",
    "team_levels",
    "adaptive_fits",
    "credibility_scores",
    "credibility_history",
    "credibility_trends",
    "accuracy_by_context",
    "override_rates",
    "autonomy_scores",
    "decision_outcomes",
    "shapley_attributions",
    "credit_by_agent",
    "agent_synergy",
    "elo_ratings",
    "abstention_thresholds",
    "abstention_curve",
    "calibrated_calls",
    "pooled_forecasts",
    "pool_fits",
    "pool_certificates",
    "pool_weights",
    "routed_questions",
    "router_comparisons",
    "agent_report",
    "variant_report",
    "verdict_history",
    "agent_changes",
    "estimate_report",
    "pooled_estimates",
    "estimate_weights",
)


def own_rows(team, first):
    """The rows of each table that are about the log which `first`, a built team's tables, holds alone."""
    found = {}
    for name, table in team.compute(*TABLES).items():
        column = next(each for each in ("question", "agent", "team") if each in table)
        rows = table[table[column].isin(first["questions" if column == "question" else "teams"][column])]
        names = [each for each in rows if rows[each].dtype != float and each != "steps"]
        found[name] = rows.sort_values(names, ignore_index=True)
    return found


def served(team, agents, context):
    return [
        team.workspace.credibility(agent, as_of, context, method)
        for agent in agents
        for as_of in (None, "2024-03-01")
        for method in METHODS
    ]


def assert_unmoved(team, unrelated, context=None, **options):
    first = team.build().tables
    agents = first["teams"]["agent"].head(3)
    before, served_before = own_rows(team, first), served(team, agents, context)
    team.take("calls", unrelated, **options)
    assert team.build()["teams"]["team"].nunique() > first["teams"]["team"].nunique()
    for name, rows in own_rows(team, first).items():
        pd.testing.assert_frame_equal(rows, before[name], rtol=0, atol=1e-12, obj=name)
    assert served(team, agents, context) == served_before
    return before


def test_a_log_with_the_same_context_on_other_days_moves_nothing(tmp_path):
    # With no confidence, credit rests on credibility. With over 16 agents, it is sampled.
    skills = {f"agent{number}": 0.5 + number / 50 for number in range(17)}
    first = yes_no_log(skills, 24, confidence=None, start="2024-02-15", lang="en")
    first["domain"] = np.where(first.index % 2, "law", "art")
    other = yes_no_log({"a": 0.95, "agent5b": 0.2, "z": 0.9}, 90, seed=1, domain="law", lang="en")
    other = other.assign(question="other " + other["question"], variant="v" + (other.index % 2).astype(str))
    team = Team(tmp_path)
    team.take("calls", as_csv(first), tags=("lang",))
    team.workspace.record_review(task="memo", agent="agent1", verdict="overridden")
    tables = assert_unmoved(team, as_csv(other), {"domain": "law", "lang": "en"}, tags=("lang",))
    assert len(tables["autonomy_scores"]) == 1
    assert tables["shapley_attributions"]["standard_error"].max() > 0


def test_agents_on_their_own_questions_learn_from_their_log_and_from_no_other(tmp_path):
    def on_own_questions(skills):
        log = yes_no_log(skills, 80, sector="tech")
        return log.assign(question=log["agent"] + log["question"])

    log = on_own_questions({"a": 0.9, "b": 0.9, "new": 0.9})
    team = Team(tmp_path)
    team.take("calls", as_csv(log.iloc[:161]))
    assert_unmoved(team, as_csv(on_own_questions({"x": 0.2, "y": 0.2})), {"sector": "tech"})
    assert team.workspace.credibility("new").steps["level"] > 0.8


def test_a_team_is_calibrated_and_certified_by_its_own_record_alone(tmp_path):
    def live():
        forecasts_of(team.build())
        calls = [{"agent": agent, "answer": "yes", "confidence": 0.9} for agent in ("sharp", "keen")]
        return team.workspace.calibrate("sharp", 0.9, {"domain": "law"}), team.workspace.pool(calls=calls)

    team = Team(tmp_path)
    team.take("calls", as_csv(yes_no_log({"sharp": 0.995, "keen": 0.99}, 300, domain="law")))
    judged, pooled = live()
    boasts = yes_no_log({"x": 0.5, "y": 0.55}, 300, seed=1, domain="law")
    team.take("calls", as_csv(boasts.assign(question="other " + boasts["question"])))
    judged_later, pooled_later = live()
    assert judged.is_answered and vars(judged_later) == pytest.approx(vars(judged), abs=1e-12)
    assert pooled_later.probabilities == pytest.approx(pooled.probabilities, abs=1e-12)
    assert team.workspace.calibrate("x", 0.9, {"domain": "law"}).threshold is None
    assert team.workspace.calibrate("newcomer", 0.9).calibrated == pytest.approx(0.9)


def test_numbers_choices_and_market_calls_leave_each_other_alone(tmp_path):
    numbers, choices = number_log(questions=60), yes_no_log({"a": 0.9, "b": 0.6}, 60)
    market = yes_no_log({"x": 0.7, "y": 0.5}, 60, seed=1).replace({"yes": "up", "no": "down"})
    market = market.assign(question="SPY " + market["question"], symbol="SPY", horizon_days=5)
    others = number_log(1, 60, {"p": 0.5, "q": 0.01})
    others = others.assign(question="other " + others["question"])
    for name, first, later in [
        ("numbers first", [numbers], [choices, market, others]),
        ("numbers last", [choices, market], [numbers]),
    ]:
        team = Team(tmp_path / name)
        team.take("calls", as_csv(pd.concat(first)))
        assert_unmoved(team, as_csv(pd.concat(later)))


@pytest.mark.parametrize(("first", "unrelated"), [("solar_c1", "llm_lsat"), ("metaculus_bots", "llm_market")])
def test_one_real_log_does_not_move_another(tmp_path, real_data, first, unrelated):
    team = Team(tmp_path)
    team.take("calls", real_data / "calls" / f"{first}.csv")
    assert_unmoved(team, real_data / "calls" / f"{unrelated}.csv")
