import os
import threading

import dagster as dg
import pytest
import storage
from crew import Crew
from simulated import as_csv, yes_no_log

from kobo.llm.budget import month_spending_usd
from kobo.tracking.store import open_client
from kobo.tuning.trials import TrialSpec, contest_of, score_here
from kobo.warehouse.snapshot import open_snapshot
from kobo_assets.runtime import run_ownership
from kobo_assets.runtime.broker import QUEUE_TAG
from kobo_assets.runtime.environment import replaced_environment
from kobo_assets.runtime.trial_workers import trial_scorer

pytestmark = pytest.mark.team


@pytest.fixture
def crew(team_servers, kobo_home, monkeypatch):
    monkeypatch.setattr(storage, "servers", None)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-secret")
    with Crew(kobo_home, team_servers) as crew:
        yield crew


def test_workers_hold_councils_through_a_kill_then_refresh_and_tune(crew, team_servers, tmp_path):
    assert "No worker takes it" in crew.run("doctor", status=1).stdout
    reviewing, killed = threading.Event(), threading.Event()
    crew.server.script = lambda asked: (
        "steelman" in asked.fields and (reviewing.set() or killed.wait(120)) and None
    )
    (tmp_path / "calls.csv").write_text(as_csv(yes_no_log({"a": 0.8, "b": 0.6}, 300)))
    crew.run("import", "calls", tmp_path / "calls.csv")
    (crew.folder.inbox / "memo.md").write_text("Lunch is at noon.")
    crew.ask(*(questions := [f"Ship {number}?" for number in range(4)]))
    (first,) = crew.start_workers("agents")
    crew.start_daemon()
    crew.wait_for(reviewing.is_set)
    # The only worker is busy, and an import does not wait for it.
    crew.wait_for((crew.folder.inbox / "imported" / "memo.md").exists)
    crew.kill(first)
    killed.set()

    crew.start_workers("agents")
    crew.wait_for(lambda: len(crew.rows("decision")) >= len(questions))
    assert crew.rows("decision") == crew.rows("council") == questions
    calls = [call for call in crew.stored("call") if call["question"] in questions]
    assert sum(asked.is_position for asked in crew.server.requests) == len(calls)
    assert crew.instance.get_runs_count(dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE])) == 1
    # The calls that were cut off stand at their ceiling.
    assert month_spending_usd(crew.ledger) > sum(call["cost_usd"] for call in crew.stored("model_call"))

    assert open_snapshot(crew.folder) is None
    crew.start_workers("warehouse")
    refreshed = dg.RunsFilter(job_name="daily_refresh", statuses=[dg.DagsterRunStatus.SUCCESS])
    crew.wait_for(lambda: crew.instance.get_runs_count(refreshed))
    assert crew.workspace.credibility("a").score > crew.workspace.credibility("b").score

    (tmp_path / "mine.yaml").write_text(
        "model: credibility\nsearch: {adaptive.caution: [1, 2, 3, 5, 6, 7, 9]}"
    )
    with replaced_environment(dict(os.environ)):
        crew.run("tune", tmp_path / "mine.yaml", "--no-promote")
    client = open_client(crew.folder)
    assert len(client.search_runs([client.get_experiment_by_name("tuning").experiment_id])) >= 8
    assert not list(crew.folder.root.rglob("*.db")) and not crew.folder.ledger_file.exists()
    assert storage.places_holding(crew.folder, team_servers.password) == []
    crew.run("verify")

    # With this process slowed down, a worker scores a trial, and gets what it would have got here.
    published = crew.workspace.session().results()
    contest = contest_of(published)
    entries = [TrialSpec("credibility", {"adaptive.caution": value}, contest.cutoff()) for value in (1, 9)]
    expected, scored_here = list(score_here(contest, entries)), []

    def slowly(contest, entry):
        crew.wait_for(lambda: crew.logs().count("{'metrics'") > done)
        scored_here.append(entry)
        return expected[entries.index(entry)]

    done = crew.logs().count("{'metrics'")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("kobo_assets.runtime.trial_workers.score", slowly)
        scores = trial_scorer(crew.folder, published.snapshot)(contest, entries)
    assert [each.metrics for each in scores] == [each.metrics for each in expected]
    assert entries[0] not in scored_here


def test_a_run_on_another_machine_lives_by_its_lease_and_a_lost_message_fails_its_run(crew, monkeypatch):
    def run(status, **tags):
        return crew.instance.add_run(dg.DagsterRun("council", status=status, tags=tags)).run_id

    def failed():
        run_ownership.fail_abandoned_runs(crew.instance, crew.folder)
        return set(crew.instance.get_run_ids(dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE])))

    started, lost = (
        run(dg.DagsterRunStatus.STARTED),
        run(dg.DagsterRunStatus.STARTING, **{QUEUE_TAG: "agents"}),
    )
    with monkeypatch.context() as patch:
        patch.setattr("socket.gethostname", lambda: "elsewhere")
        with run_ownership.claim_run(crew.instance, started, crew.folder):
            pass
    assert failed() == set()
    now = run_ownership.time.time()
    monkeypatch.setattr("time.time", lambda: now + 61)
    # The other has left its queue, but a worker may have taken it this instant.
    assert failed() == {started}
    monkeypatch.setattr("time.time", lambda: now + 123)
    assert failed() == {started, lost}
