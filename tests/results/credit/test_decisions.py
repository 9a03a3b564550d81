import pandas as pd
import pytest
from pipeline import Team, build
from results_of import results_of

PRICES = """
    date,open,close
    2026-01-05,100,100
    2026-01-06,100,110
    2026-01-07,110,99
    2026-01-08,99,99
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    team = Team(tmp_path_factory.mktemp("team"))
    team.take("prices", PRICES, symbol="X")
    on_x = ["paper", "sized", "unsized", "held", "still open", "own pnl"]
    team.take("questions", "question,symbol,horizon_days\n" + "\n".join(f"{name},X,1" for name in on_x))
    team.take(
        "calls",
        """
        question,agent,made_at,answer,confidence
        paper,a,2026-01-05T12:00Z,bull,0.9
        paper,b,2026-01-05T12:00Z,strong_bear,0.6
        paper,c,2026-01-05T12:00Z,neutral,0.9
        still open,a,2026-01-05T12:00Z,up,0.9
        vote,a,2026-01-05,Red,0.9
        vote,b,2026-01-05,Blue,0.5
        vote,c,2026-01-05,Blue,0.5
        cancelled,a,2026-01-05,Red,0.9
        """,
    )
    team.take(
        "decisions",
        """
        question,action,decided_at,size,pnl
        sized,sell,2026-01-06T12:00Z,1000,
        unsized,buy,2026-01-06T12:00Z,,
        held,hold,2026-01-06T12:00Z,1000,
        still open,buy,2026-01-08T12:00Z,1000,
        own pnl,buy,2026-01-05T12:00Z,1000,-7
        right,Red,2026-01-05,,
        wrong,Blue,2026-01-05,,
        launch,Plan A,2026-01-05,,
        flop,Plan A,2026-01-05,,
        waiting,Red,2026-01-05,,
        cancelled,Red,2026-01-05,,50
        """,
    )
    outcomes = {"vote": "Red", "right": "red", "wrong": "Red", "launch": "worked", "flop": "failed"}
    for question, outcome in (outcomes | {"cancelled": "void"}).items():
        team.workspace.record_outcome(question, outcome, "2026-02-01")
    return results_of(team.build())


@pytest.mark.parametrize(
    ("question", "action", "is_paper", "pnl", "unit"),
    [
        ("own pnl", "buy", False, -7, "money"),
        ("sized", "sell", False, 100, "money"),
        ("held", "hold", False, 0, "money"),
        ("unsized", "buy", False, -0.1, "return"),
        ("right", "Red", False, 1, "points"),
        ("wrong", "Blue", False, -1, "points"),
        ("launch", "Plan A", False, 1, "points"),
        ("flop", "Plan A", False, -1, "points"),
        # Up has 0.9 * 0.7, and down 0.6 + 0.9 * 0.15.
        ("paper", "down", True, -0.1, "return"),
        ("vote", "Blue", True, -1, "points"),
    ],
)
def test_a_decisions_pnl_comes_from_the_best_source_it_has(results, question, action, is_paper, pnl, unit):
    row = results.decision_outcomes.set_index("question").loc[question]
    assert (row["action"], row["is_paper"], row["pnl_unit"]) == (action, is_paper, unit)
    assert row["pnl"] == pytest.approx(pnl)
    assert row["resolved_at"] >= row["decided_at"]


@pytest.mark.parametrize("question", ["waiting", "still open", "cancelled"])
def test_an_unresolved_or_void_decision_has_no_pnl_and_earns_no_credit(results, question):
    row = results.decision_outcomes.set_index("question").loc[question]
    assert row[["pnl", "pnl_unit", "resolved_at"]].isna().all()
    assert results.values("threshold", question) == {}


def test_paper_and_real_results_and_different_units_are_never_added(results):
    totals = results.credit_by_agent.query("game == 'threshold'").groupby(["is_paper", "unit"])["total"].sum()
    assert totals.to_dict() == pytest.approx(
        {
            (False, "money"): 93,
            (False, "points"): 0,
            (False, "return"): -0.1,
            (True, "points"): -1,
            (True, "return"): -0.1,
        }
    )
    assert results.metric("decision_win_rate", "team")[["value", "n"]].tolist() == [3 / 7, 7]
    assert results.metric("paper_win_rate", "team")[["value", "n"]].tolist() == [0, 2]


def test_grades_with_no_outcome_make_no_paper_decision(tmp_path):
    calls = "question,agent,made_at,answer,correct,resolved_at\nq,a,2026-01-05,up,1,2026-01-06"
    assert results_of(build(tmp_path, calls)).decision_outcomes.empty


def test_a_tie_is_broken_evenly_and_without_the_outcome(tmp_path):
    def actions(outcome):
        rows = [
            f"q{number},{agent},2026-01-05,{answer},0.7,{outcome},2026-01-06"
            for number in range(100)
            for agent, answer in (("a", "yes"), ("b", "no"))
        ]
        calls = "\n".join(["question,agent,made_at,answer,confidence,outcome,resolved_at", *rows])
        return results_of(build(tmp_path / outcome, calls)).decision_outcomes["action"]

    chosen = actions("yes")
    pd.testing.assert_series_equal(chosen, actions("no"))
    assert 35 < (chosen == "yes").sum() < 65


def test_tables_have_the_same_types_with_and_without_rows(tmp_path, results):
    for name, table in vars(results_of(build(tmp_path))).items():
        assert table.empty
        pd.testing.assert_series_equal(table.dtypes, getattr(results, name).dtypes, obj=name)
