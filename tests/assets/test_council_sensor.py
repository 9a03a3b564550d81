"""What the runs of councils and tasks show, and which of their failures are tried again."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from daemon import Daemon, later
from model_server import Raw
from pipeline import Team

from kobo.ledger.leases import hashed_name, lease
from kobo.llm.budget import Budget

pytestmark = pytest.mark.slow

COUNCILS, TASKS = "convene_councils", "run_tasks"
A_DAY = 86_400


@pytest.fixture
def daemon(office):
    return Daemon(office.folder)


def ask(office, question="Ship?", **fields):
    office.workspace.record_question(question, convene=True, **(fields or {"options": "yes|no"}))


def import_prices(office, days):
    dates = pd.bdate_range(end=office.ledger.clock().date() - timedelta(days=2), periods=400)
    closes = pd.DataFrame({"date": dates, "close": 100 + np.random.default_rng(0).normal(size=400).cumsum()})
    team = Team(office.folder.root, office.ledger.clock(), office.settings)
    team.take("prices", closes.tail(days).to_csv(index=False), symbol="SIM")


def blocked_once(office, daemon, sensor, name, obstacle):
    """The reason of the one run that fails. Neither time nor a change that cannot help brings another."""
    (run,) = daemon.tick(sensor)
    assert run.result == f"blocked: {obstacle}" and name in run.error
    office.workspace.record_call(f"unrelated {obstacle}", "a", answer="yes")
    office.configure(*office.settings.splitlines(), f"elo.k_factor = {len(obstacle)}")
    with later(A_DAY):
        assert f"{name!r} is blocked ({obstacle})" in daemon.why_not(sensor)
    return run.observed[0]["reason"]


def succeeds(daemon, sensor):
    return [run.error for run in daemon.tick(sensor)] == [""] and daemon.tick(sensor) == []


def test_a_councils_run_shows_its_question_answer_votes_cost_and_page_but_no_reasoning(office, daemon):
    office.know(memo="We ship the release when the tests pass, says Zelda.")
    ask(office, "a&b <i>", options="yes|no", text="Do we [ship](x) the release? Zelda wants to know.")
    (run,) = daemon.tick(COUNCILS)
    (shown,), (minutes,) = run.materialized, [each["minutes"] for each in office.stored("council")]
    assert (run.tags["kobo/question"], run.result) == ("a&b <i>", "decided: yes")
    assert (shown["question"], shown["answer"]) == ("Do we [ship](x) the release?", "yes")
    assert shown["votes"] == f"yes: {minutes['totals']['yes']:.3f}, no: 0.000"
    assert {(each["member"], each["backs"]) for each in shown["members"]} == {
        (each["member"], "yes") for each in minutes["seats"]
    }
    assert shown["cost_usd"] == pytest.approx(0.004 * len(office.server.requests), rel=0.5)
    assert shown["in_the_app"] == "http://127.0.0.1:8000/council?id=a%26b+%3Ci%3E"
    for private in ("Zelda", "Some words."):
        assert private in str(minutes) and private not in daemon.history()
    assert daemon.tick(COUNCILS) == []


def test_an_outage_is_tried_again_after_a_wait_and_a_council_under_way_is_left_alone(office, daemon):
    ask(office)
    with lease(office.ledger, "council:Ship?"):
        assert daemon.why_not(COUNCILS) == "'Ship?' is under way."
    office.server.script = lambda _: Raw(status=503)
    (run,) = daemon.tick(COUNCILS)
    assert run.result == "failed" and "No decision on 'Ship?'. 0 of" in run.error and "503" in run.error
    assert "'Ship?' failed, and is tried again in" in daemon.why_not(COUNCILS)
    office.server.script = lambda _: None
    with later(61):
        assert succeeds(daemon, COUNCILS)


def test_a_late_question_says_so_until_it_is_given_more_time(office, daemon):
    ask(office, options="yes|no", resolve_by="2020-01-01")
    assert "2020-01-01, has passed" in blocked_once(office, daemon, COUNCILS, "Ship?", "past its resolve_by")
    assert daemon.execute("council").result == "nothing to do"
    ask(office, resolve_by="2199-01-01")
    assert succeeds(daemon, COUNCILS)


def test_a_history_of_late_questions_does_not_flood_the_runs(office, daemon):
    for day in range(10, 25):
        ask(office, f"q{day}", resolve_by=f"2020-01-{day}")
    requested = {each.tags["kobo/question"] for each in daemon.preview(COUNCILS).run_requests}
    assert requested == {f"q{day}" for day in range(15, 25)}


def test_a_market_council_waits_for_prices_and_then_for_enough_of_them(office, daemon, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    ask(office, "Up?", symbol="SIM", horizon_days=21)
    assert "kobo import prices" in blocked_once(office, daemon, COUNCILS, "Up?", "no prices")
    import_prices(office, 30)
    reason = blocked_once(office, daemon, COUNCILS, "Up?", "members abstained")
    assert "1 of 4 members answered, and 3 must" in reason and "a year of SIM's prices" in reason
    import_prices(office, 400)
    assert succeeds(daemon, COUNCILS)


def test_a_council_waits_for_members_that_load_and_that_answer(office, daemon):
    office.configure('council.members.general = ["mine.py:judge"]')
    ask(office, "Well?", options="yes|no")
    assert "Cannot load mine.py:judge" in blocked_once(office, daemon, COUNCILS, "Well?", "no members")
    (file := office.folder.root / "mine.py").write_text("def judge(brief): return None")
    assert "judge abstained" in blocked_once(office, daemon, COUNCILS, "Well?", "members abstained")
    file.write_text("def judge(brief): return 'no', 0.9")
    assert succeeds(daemon, COUNCILS)


@pytest.mark.parametrize("work", ["council", "council with no options", "task"])
def test_work_waits_for_a_key_that_is_taken_and_for_money(office, daemon, monkeypatch, work):
    if work == "task":
        office.run("task", "Write the plan for Zelda", "--queue")
        sensor, name = TASKS, office.stored("task")[0]["task"]
    else:
        sensor, name = COUNCILS, "Ship?" if work == "council" else "Which one?"
        ask(office, name, domain="x")
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert "No model is set" in blocked_once(office, daemon, sensor, name, "no model")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-wrong")
    office.server.script = lambda _: Raw(status=401)
    assert "check ANTHROPIC_API_KEY" in blocked_once(office, daemon, sensor, name, "key rejected")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-right")
    office.server.script = lambda _: None
    office.configure("models.run_budget_usd = 0.001")
    assert "run_budget_usd" in blocked_once(office, daemon, sensor, name, "over its budget")
    office.configure("models.month_budget_usd = 50")
    reservation = (others := Budget(office.ledger, "another run", 50, 50)).reserve(50)
    assert "month_budget_usd" in blocked_once(office, daemon, sensor, name, "over the month's budget")
    others.settle(reservation, 1)
    assert succeeds(daemon, sensor)
    assert not any(word in daemon.history() for word in ("sk-wrong", "sk-right", "Zelda"))


def test_a_tasks_run_names_it_and_links_to_it(office, daemon):
    office.run("task", "Write the plan", "--queue")
    (run,), (task,) = daemon.tick(TASKS), office.stored("task")
    assert (run.tags["kobo/task"], run.result) == (task["task"], "waiting")
    assert run.materialized[0]["in_the_app"].endswith(f"/task?id={task['task']}")
    assert daemon.why_not(TASKS) == "No task or write waits to be started."


def test_a_run_launched_by_hand_holds_one_council_or_all_that_are_due(office, daemon):
    for question in ("One?", "Two?", "Three?"):
        ask(office, question)
    config = {"ops": {"council_decisions": {"config": {"key": hashed_name("Two?")}}}}
    assert [each["question"] for each in daemon.execute("council", config).materialized] == ["Two?"]
    *each_council, summary = daemon.execute("council").materialized
    assert ({each["question"] for each in each_council}, summary) == ({"One?", "Three?"}, {"councils": 2})
