"""Scores take in new records at once, and are what the next refresh will publish."""

import json
import logging
import random
from datetime import timedelta

import pandas as pd
import pytest
from click.testing import CliRunner
from forecasts_of import routes_of
from number_logs import numbers_of
from pipeline import Team
from simulated import as_csv, yes_no_log

from kobo import KoboError, Workspace
from kobo.base.clock import to_utc
from kobo.cli import main
from kobo.demo.market import simulate_market
from kobo.ledger.undo import undo
from kobo.records.ledger_schema import MARKET_SERIES, PROMOTION
from kobo.serving.provisional import regrading
from kobo.warehouse.store import warehouse_lock

SKILLS = {"good": 0.9, "fair": 0.7, "poor": 0.4}
# With this, a workspace of any size is served as a large one is.
AS_IF_LARGE = "serving.small_calls = 1"


def refreshed(root, questions=60, settings=""):
    team = Team(root, settings=settings)
    team.imported = team.take("calls", as_csv(yes_no_log(SKILLS, questions, start="2026-01-01")))
    routes_of(team.build())
    return team


def miss(workspace, agent, count, start=0):
    for number in range(start, start + count):
        workspace.record_call(f"new {number}", agent, "2026-11-01", answer="yes", confidence=0.9)
        workspace.record_outcome(f"new {number}", "no", "2026-11-02")


def kobo(team, *arguments):
    result = CliRunner().invoke(main, arguments, env={"KOBO_HOME": str(team.folder.root.parent)})
    assert result.exit_code == 0, (result.output, result.exception)
    return result


def test_a_new_workspace_scores_pools_and_routes_with_no_refresh():
    workspace = Workspace.open()
    for number in range(20):
        for agent, is_right in (("good", number % 10 > 0), ("poor", number % 4 == 0)):
            workspace.record_call(f"q{number}", agent, answer="yes" if is_right else "no", confidence=0.8)
        workspace.record_outcome(f"q{number}", "yes")
    found = workspace.credibility("good", method="simple")
    assert (found.score, found.n, found.is_provisional) == (0.9, 20, True)
    pooled = workspace.pool(calls=[{"agent": "good", "answer": "no"}, {"agent": "poor", "answer": "yes"}])
    assert pooled.answer == "no" and pooled.is_provisional
    assert workspace.route("next").order == ["good", "poor"]
    assert workspace.calibrate("poor", 0.8).calibrated < 0.6
    assert workspace.compare("good", "poor").better == "good"
    assert not workspace.session().folder.snapshots.exists()


@pytest.mark.parametrize("settings", ["", AS_IF_LARGE])
def test_misses_that_another_process_records_move_the_score_during_a_refresh(tmp_path, settings):
    team = refreshed(tmp_path, settings=settings)
    calls = [{"agent": agent, "answer": "yes", "confidence": 0.9} for agent in SKILLS]
    before, pooled = team.workspace.credibility("good"), team.workspace.pool(calls=calls)
    with warehouse_lock(team.folder):
        miss(Workspace(team.folder, team.ledger.clock), "good", 30)
        after = team.workspace.credibility("good")
    assert not before.is_provisional and not pooled.is_provisional and after.is_provisional
    assert after.n == before.n + 30 and after.score < before.score - 0.25
    assert team.workspace.pool(calls=calls).weights["good"] < pooled.weights["good"]
    assert not team.build().workspace.credibility("good").is_provisional


def test_an_open_call_is_seen_without_grading_anything(tmp_path, monkeypatch):
    team = refreshed(tmp_path)
    team.workspace.record_call("open", "good", answer="no", confidence=0.7)
    with monkeypatch.context() as patched:
        patched.setattr(regrading, "next_overlay", None)
        pooled = team.workspace.pool("open")
    assert (pooled.answer, pooled.is_provisional) == ("no", True)
    team.workspace.record_call("open", "newcomer", answer="no")
    assert "newcomer" in team.workspace.agents()
    team.workspace.record_outcome("open", "no")
    assert team.workspace.credibility("newcomer", method="simple").score == 1


def market_team(root, settings):
    team, days = Team(root, now="2026-06-01", settings=settings), pd.bdate_range("2026-03-02", "2026-07-31")
    rng = random.Random(0)
    closes = [100 + rng.uniform(-5, 5) for _ in days]
    team.prices = pd.DataFrame({"date": days, "close": closes})
    team.take("calls", as_csv(yes_no_log(SKILLS, 150, start="2026-01-01")))
    team.take("prices", team.prices[:40].to_csv(index=False), symbol="ABC")
    for day in days[:55:2]:
        for agent in ("good", "fair"):
            answer = rng.choice(["up", "down"])
            team.workspace.record_call(None, agent, day, symbol="ABC", horizon_days=5, answer=answer)
    team.build()
    return team


def do_something(team, rng, step):
    """One random change, of any sort that bears on a score."""
    workspace, agent = team.workspace, rng.choice([*SKILLS, "newcomer"])
    old = rng.choice(sorted(team["questions"].query("symbol.isna()")["question"]))
    market = simulate_market(
        pd.Timestamp("2024-06-01").date(), pd.Timestamp("2026-05-29").date(), seed=0
    ).days
    actions = [
        lambda: workspace.record_outcome(old, rng.choice(["yes", "no", "void", "pending"])),
        lambda: workspace.record_call(f"g{step}", agent, correct=rng.random() < 0.5, variant="v2"),
        lambda: workspace.record_call(
            f"s{step}", agent, answer="yes", outcome="no", resolved_at=team.now + timedelta(days=2)
        ),
        lambda: workspace.record_call(f"n{step}", agent, estimate=5, outcome=rng.choice([5, 9])),
        lambda: workspace.record_call(old, agent, "2026-01-01", answer="no", sample=step),
        lambda: workspace.record_call(None, agent, "2026-03-11", symbol="ABC", horizon_days=5, answer="up"),
        lambda: team.take("prices", team.prices[: rng.randrange(41, 60)].to_csv(index=False), symbol="ABC"),
        lambda: workspace.record_review(old, agent, "overridden"),
        lambda: [
            team.take("market", market[["date", name]].to_csv(index=False), series=name)
            for name in MARKET_SERIES
        ],
        lambda: undo(
            team.ledger, team.take("calls", f"question,agent,correct\nu{step},{agent},1").receipt.entry_id
        ),
    ]
    rng.shuffle(actions)
    for action in actions[:4]:
        team.now = to_utc(team.now) + timedelta(hours=9)
        action()


@pytest.mark.parametrize(("seed", "settings"), [(0, ""), (1, AS_IF_LARGE), (2, AS_IF_LARGE)])
def test_after_any_records_the_scores_are_the_next_refreshs(tmp_path, seed, settings):
    team, rng = market_team(tmp_path, settings), random.Random(seed)

    def scores(workspace):
        return {
            (agent, method): workspace.credibility(agent, method=method)
            for agent in workspace.agents()
            for method in ("simple", "multi_factor", "adaptive")
        }

    for step in range(8):
        do_something(team, rng, step)
        followed = scores(team.workspace)
        if step % 4 < 3:
            continue
        at_once, final = scores(Workspace(team.folder, team.ledger.clock)), scores(team.build().workspace)
        assert final.keys() == followed.keys() == at_once.keys()
        for key, right in final.items():
            for found in (followed[key], at_once[key]):
                assert found.is_provisional and found.n == right.n
                margin = 0.03 if key[1] == "adaptive" else 1e-9
                assert (found.score, found.low) == pytest.approx((right.score, right.low), abs=margin), key


def test_a_few_outcomes_in_a_large_team_move_its_level_and_keep_its_priors(tmp_path):
    team = refreshed(tmp_path, 300, AS_IF_LARGE)
    before = team.workspace.credibility("good").score
    miss(team.workspace, "good", 12)
    provisional = team.workspace.credibility("good").score
    assert provisional < before - 0.05
    assert provisional == pytest.approx(team.build().workspace.credibility("good").score, abs=0.03)


def test_an_outcome_that_is_dated_ahead_counts_when_its_day_comes(tmp_path):
    team = refreshed(tmp_path)
    team.workspace.record_call("later", "good", answer="yes", outcome="yes", resolved_at="2026-12-10")
    count = team.build().workspace.credibility("good").n
    team.now = "2026-12-11"
    assert team.workspace.credibility("good").n == count + 1


@pytest.mark.parametrize("settings", ["", AS_IF_LARGE])
def test_what_was_undone_is_served_nowhere(tmp_path, settings):
    team = refreshed(tmp_path, settings=settings)
    team.take("calls", "question,agent,correct\nown,other,1")
    numbers_of(team.build())
    undo(team.ledger, team.imported.receipt.entry_id)
    workspace = team.workspace
    assert workspace.agents() == ["other"] and workspace.credibility("good").score is None
    pooled = workspace.pool(calls=[{"agent": agent, "answer": "yes"} for agent in SKILLS])
    assert pooled.weights == pytest.approx(dict.fromkeys(SKILLS, 1 / 3))
    assert workspace.table("agent_report")["agent"].tolist() == ["other"]
    assert workspace.table("pooled_forecasts").empty


def test_a_promotion_is_in_force_at_once(tmp_path):
    team = refreshed(tmp_path, settings=AS_IF_LARGE)
    at, values = "2026-12-01T00:00:00.000000Z", {"credibility.method": "simple"}
    promoted = {
        "model": "credibility",
        "version": 1,
        "at": at,
        "values": values,
        "searched_until": at,
        "run_id": "",
    }
    with team.ledger.write("promotion") as writer:
        writer.append(
            PROMOTION,
            [promoted | {"step": n, "event": each} for n, each in enumerate(["challenger", "champion"])],
        )
    team.now = "2026-12-02"
    assert team.workspace.credibility("good").method == "simple"


def test_with_too_much_new_the_snapshot_is_served_and_said_to_be_stale(tmp_path, caplog):
    team = refreshed(tmp_path, settings="serving.max_rows = 10")
    before = team.workspace.credibility("good")
    miss(team.workspace, "good", 8)
    team.now = "2026-12-04"
    with caplog.at_level(logging.WARNING, "kobo"):
        after = team.workspace.credibility("good")
    assert (after.n, after.is_provisional) == (before.n, False)
    assert "3 days old" in caplog.text and "too much" in caplog.text
    entry = team.take("calls", "question,agent,correct\nown,other,1").receipt.entry_id
    undo(team.ledger, entry)
    with pytest.raises(KoboError, match="taken back"):
        team.workspace.credibility("good")


def test_report_and_compare_work_straight_after_an_import(tmp_path):
    team = Team(tmp_path / "default")
    team.take("calls", as_csv(yes_no_log(SKILLS, 150, start="2026-01-01")))
    early = kobo(team, "report")
    assert "Use good" in early.stdout and "Provisional" in early.stderr
    assert json.loads(kobo(team, "compare", "good", "poor", "--format", "json").stdout)["is_provisional"]
    numbers_of(team.build())
    late = kobo(team, "report")
    assert (
        "Provisional" not in late.stderr
        and late.stdout.split("credibility")[0] == early.stdout.split("credibility")[0]
    )


@pytest.mark.slow
def test_a_report_refreshes_where_it_must_and_so_can_python(tmp_path):
    team = Team(tmp_path / "default", settings="serving.max_rows = 10")
    team.take("calls", as_csv(yes_no_log(SKILLS, 150, start="2026-01-01")))
    result = kobo(team, "report")
    assert "refreshes first" in result.stderr and "Use good" in result.stdout
    miss(team.workspace, "good", 1)
    said = []
    team.workspace.refresh(progress=said.append)
    assert "Grading calls..." in said and not Workspace(team.folder).credibility("good").is_provisional
    team.folder.settings_file.write_text("nonsense = 1")
    with pytest.raises(KoboError, match="no such setting"):
        team.workspace.refresh(progress=False)
