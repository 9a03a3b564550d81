"""Routing, from an import to the replay, the live route and what the commands say."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from forecasts_of import routes_of
from pipeline import build
from simulated import as_csv, yes_no_log

from kobo import KoboError
from kobo.cli import main
from kobo.results.routing.savings import dollars

SKILLS = {"dear": 0.86, "cheap": 0.85, "fair": 0.8, "poor": 0.65, "coin": 0.5}
COSTS = {"dear": 0.02, "cheap": 0.001, "fair": 0.004, "poor": 0.004, "coin": 0.001}
LOG = yes_no_log(SKILLS, 500).assign(cost_usd=lambda log: log["agent"].map(COSTS))


def routed(root, log):
    team = build(root, as_csv(log), now="2025-06-01")
    tables = team.compute(
        "agent_report",
        "variant_report",
        "agent_changes",
        "context_leaders",
        "credit_by_agent",
        "estimate_report",
    )
    team.found = routes_of(team, **tables)
    return team


def run(team, *arguments):
    result = CliRunner().invoke(main, arguments, env={"KOBO_HOME": str(team.folder.root.parent)})
    return result.stdout if "json" in arguments else " ".join(result.output.split())


def said(**answers):
    return [{"agent": agent, "answer": answer, "confidence": 0.9} for agent, answer in answers.items()]


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    return routed(tmp_path_factory.mktemp("home") / "default", LOG)


def test_the_replay_warms_up_keeps_asking_everyone_now_and_then_and_adds_up(team):
    rows = team.found.routed_questions
    asked = rows["asked"].map(json.loads)
    assert rows["is_warm_up"].tolist() == [True] * 40 + [False] * 460 and (rows["calls"][:40] == 5).all()
    assert rows["cost_usd"].tolist() == pytest.approx([sum(map(COSTS.get, each)) for each in asked])
    assert (rows["calls"][40:] == 5).mean() > 0.1 and rows["calls"][40:].mean() < 3.8
    outcome = LOG.groupby("question")["outcome"].first()[rows["question"]]
    assert rows["grade"].tolist() == (rows["answer"].to_numpy() == outcome.to_numpy()).tolist()
    assert rows["grade"].mean() > rows["full_grade"].mean() - 0.02


def test_the_replay_never_looks_at_a_call_that_it_did_not_buy(team, tmp_path):
    rows = team.found.routed_questions
    bought = {(row.question, agent) for row in rows.itertuples() for agent in json.loads(row.asked)}
    is_bought = pd.Series([pair in bought for pair in zip(LOG["question"], LOG["agent"], strict=True)])
    changed = LOG.assign(
        answer=LOG["answer"].where(is_bought, "no"), cost_usd=LOG["cost_usd"].where(is_bought, 9)
    )
    assert routed(tmp_path, changed).found.routed_questions["asked"].equals(rows["asked"])


def test_a_live_question_goes_on_until_its_answer_is_likely_enough(team):
    route = team.workspace.route
    assert route(calls=[]).ask == ["cheap"] and route(calls=[]).order[-1] != "fair"
    first, second, third, *rest = route(calls=[]).order
    assert route(calls=said(**{first: "yes"})).ask == [second]
    agreed = route(calls=said(**{first: "yes", second: "yes"}))
    assert (agreed.ask, agreed.answer) == ([], "yes") and agreed.probability >= 0.9
    assert route(calls=said(**{first: "yes", second: "no"})).ask == [third]
    assert route(calls=said(**{first: "yes", second: "no", third: "no"})).ask == rest
    everyone = route(calls=said(**dict.fromkeys(SKILLS, "no")))
    assert (everyone.ask, everyone.answer) == ([], "no")


def test_a_call_out_of_turn_does_not_stand_in_for_the_best(team):
    assert team.workspace.route(calls=said(coin="yes", poor="yes")).ask == ["cheap"]
    assert team.workspace.route(members=["coin", "fair"]).ask == ["fair"]


def test_recorded_calls_and_failures_count_and_one_question_in_ten_goes_to_everyone(team):
    workspace, names = team.workspace, [f"new {number}" for number in range(300)]
    is_full = [len(workspace.route(name).ask) == 5 for name in names]
    assert 0.05 < np.mean(is_full) < 0.15
    question = names[is_full.index(False)]
    workspace.record_call(question, "cheap", status="failed")
    assert workspace.route(question).ask == workspace.route(question).order[1:2]


@pytest.mark.parametrize(
    ("question", "call"),
    [
        (" padded \n", {"answer": "A", "confidence": 0.5}),
        (17, {"answer": "A", "confidence": 0.5}),
        ("no such option", {"answer": "E"}),
        ("replayed", {"answer": "A", "origin": "replay"}),
        ("abstained", {"status": "abstained"}),
    ],
)
def test_the_loop_asks_nobody_twice(team, question, call):
    asked = []
    while (route := team.workspace.route(question, options="A|B", members=["cheap ", "dear", "fair"])).ask:
        assert set(asked).isdisjoint(route.ask)
        for agent in route.ask:
            team.workspace.record_call(question, agent, **call)
        asked += route.ask
    assert "cheap" in asked and route.answer == ("A" if "confidence" in call else None)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"members": "cheap"}, "a list"),
        ({"members": []}, "a list"),
        ({"question": [{}]}, "calls="),
        ({"calls": LOG}, "to_dict"),
    ],
)
def test_bad_arguments_are_named(team, arguments, message):
    with pytest.raises(KoboError, match=message):
        team.workspace.route(**arguments)


def test_the_commands_give_the_order_and_the_saving(team):
    rows, today = team.found.routed_questions, team.found.router_rehearsals
    turns = json.loads(run(team, "route", "--format", "json"))
    assert [each["agent"] for each in turns] == team.workspace.route().order
    assert turns[0]["cost_usd"] == pytest.approx(0.001)
    assert turns[0]["expected_cost_usd"] == pytest.approx(today["cost_usd"].mean())
    assert {json.loads(each)[0] for each in today["asked"]} == {turns[0]["agent"]}
    assert f"Expect {today['grade'].mean():.1%} right" in run(team, "route")
    assert "domain=law, so it changes nothing" in run(team, "route", "--context", "domain=law")
    saved = 1 - rows["cost_usd"].sum() / rows["full_cost_usd"].sum()
    assert f"Routing would have saved {saved:.0%} of the cost" in run(team, "report")


def test_with_only_grades_it_names_the_cheapest_that_is_not_clearly_worse_in_the_context(tmp_path):
    is_hard = np.arange(600) % 2 == 1
    log = yes_no_log({"dear": 0.93, "cheap": np.where(is_hard, 0.5, 0.93)}, 600, start="2023-01-01")
    log = log.assign(
        correct=(log["answer"] == log["outcome"]).astype(int),
        cost_usd=log["agent"].map(COSTS),
        domain=np.tile(np.where(is_hard, "hard", "easy"), 2),
    )
    team = routed(tmp_path / "default", log.drop(columns=["answer", "outcome", "confidence"]))
    assert [team.workspace.route(None, {"domain": each}).ask for each in ("easy", "Hard")] == [
        ["cheap"],
        ["dear"],
    ]
    assert "Ask cheap, the cheapest" in run(team, "route", "--context", "domain=easy")
    rows = team.found.routed_questions
    assert rows["answer"].isna().all() and rows["cost_usd"].sum() < 0.85 * rows["full_cost_usd"].sum()
    assert rows["grade"].mean() > 0.88


def test_a_short_log_asks_everyone_and_a_lone_agent_has_no_route(tmp_path):
    short = routed(tmp_path / "a" / "default", yes_no_log({"a": 0.9, "b": 0.6}, 12))
    assert sorted(short.workspace.route("next").ask) == ["a", "b"] and "So far: 12" in run(short, "route")
    assert "Routing" not in run(short, "report")
    alone = routed(tmp_path / "b" / "default", yes_no_log({"a": 0.9}, 50))
    assert "nobody to route among" in run(alone, "route")


def test_an_agent_that_has_left_is_not_asked_and_teams_are_told_apart_by_context(tmp_path):
    law = yes_no_log({"gone": 0.99, "a": 0.8, "b": 0.7}, 200, domain="law")
    law = law[(law["agent"] != "gone") | (law["made_at"] < "2024-03-01")]
    sport = yes_no_log({"x": 0.6, "y": 0.9}, 100, domain="sport").assign(
        question=lambda log: "s" + log["question"]
    )
    workspace = routed(tmp_path, pd.concat([law, sport])).workspace
    assert sorted(workspace.route(None, {"domain": "law"}).order) == ["a", "b"]
    assert workspace.route(None, {"domain": "sport"}).order == ["y", "x"]
    with pytest.raises(KoboError, match="Give its context"):
        workspace.route("anything")


def test_a_log_that_was_itself_routed_is_judged_on_its_full_rounds(team, tmp_path):
    rows = team.found.routed_questions
    bought = {(row.question, agent) for row in rows.itertuples() for agent in json.loads(row.asked)}
    again = routed(
        tmp_path, LOG[[pair in bought for pair in zip(LOG["question"], LOG["agent"], strict=True)]]
    )
    today = again.found.router_rehearsals
    assert today["full_calls"].mean() > 4.8 and len(today) < 130
    assert today["calls"].mean() < 4


def test_small_sums_keep_three_digits():
    assert [*map(dollars, (0, 0.00007, 0.0123, 0.5, 1234.5))] == [
        "$0.00",
        "$0.0000700",
        "$0.0123",
        "$0.500",
        "$1,234.50",
    ]
