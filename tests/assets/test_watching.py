"""Every sensor only looks, and what it sees is done by a run."""

import os
from datetime import UTC, datetime, timedelta

import dagster as dg
import numpy as np
import pandas as pd
import pytest
from daemon import Daemon, later
from forecasts_of import forecasts_of
from pipeline import Team
from results_of import results_of
from webhook import webhook

from kobo.agents.tasks.running import submit
from kobo.base.folder import Folder
from kobo.warehouse.snapshot import Snapshot
from kobo_assets.runtime.instance import open_instance

pytestmark = pytest.mark.slow

CALLS = (
    "question,agent,made_at,answer,confidence,outcome,resolved_at\nq1,pm,2024-01-01,up,0.7,up,2024-01-05\n"
)


def drop(folder):
    (path := folder.inbox / "calls.csv").write_text(CALLS.replace("q1", "dropped"))
    os.utime(path, (1e9, 1e9))


def stall_a_task(office, goal="Write the plan"):
    then = Team(office.folder.root, office.ledger.clock() - timedelta(days=4), office.settings)
    return submit(then.ledger, goal)


def publish_a_new_regime(office):
    """Results in which the VIX has been high for just long enough."""
    office.configure("council.watch = { sim = 21 }", 'council.members.market = ["finance", "pm"]')
    team = Team(office.folder.root, office.ledger.clock(), office.settings)
    days = pd.bdate_range(end=team.now.date() - timedelta(days=2), periods=400)

    def series(values, column="close"):
        return pd.DataFrame({"date": days, column: values}).to_csv(index=False)

    team.take("calls", CALLS)
    team.take("prices", series(100 + np.random.default_rng(0).normal(size=400).cumsum()), symbol="SIM")
    team.take("market", series(4000), series="sp500")
    team.take("market", series(4.0, "value"), series="fed_funds")
    team.take("market", series([15] * 395 + [40] * 5), series="vix")
    team.build()
    forecasts_of(team, **team.compute("autonomy_scores", "team_preferences"), **vars(results_of(team)))


def everything(folder, instance):
    """The files, the ledger among them, and Dagster's runs with their statuses, tags and events."""
    files = {
        path: path.is_file() and hash(path.read_bytes())
        for path in folder.root.rglob("*")
        # Dagster's files of runs change even when they are only read, so the runs themselves are compared.
        if folder.root / "dagster" / "history" not in path.parents
    }
    return files, [(run, len(instance.all_logs(run.run_id))) for run in instance.get_runs()]


def test_previewing_any_sensor_writes_nothing_though_each_has_work(office, monkeypatch):
    stall_a_task(office)
    publish_a_new_regime(office)
    office.run("task", "Sign the lease", "--stakes", "high")
    office.workspace.record_question("Ship?", options="yes|no", convene=True)
    drop(office.folder)
    with open_instance(office.folder) as instance, webhook(monkeypatch) as hook:
        daemon, asked = Daemon(office.folder, instance), len(office.server.requests)
        # Since this run, the schedules have missed their turns.
        old = dg.DagsterRun("daily_refresh", status=dg.DagsterRunStatus.SUCCESS)
        instance.run_storage.add_historical_run(old, datetime.now(UTC) - timedelta(days=3))
        killed = {".dagster/kobo_process": "1 0"}
        instance.add_run(dg.DagsterRun("council", status=dg.DagsterRunStatus.STARTED, tags=killed))
        before = everything(office.folder, instance)
        for sensor in daemon.definitions.sensors:
            assert daemon.preview(sensor.name).run_requests, f"Give {sensor.name} some work in this test."
            assert everything(office.folder, instance) == before, sensor.name
            assert sensor.description
    assert (hook.received, len(office.server.requests)) == ([], asked)


def test_previewing_creates_no_workspace_and_no_ledger(kobo_home):
    folder = Folder(kobo_home / "default")
    daemon = Daemon(folder)

    def with_work():
        before = everything(folder, daemon.instance)
        names = [each.name for each in daemon.definitions.sensors if daemon.preview(each.name).run_requests]
        assert everything(folder, daemon.instance) == before
        return names

    assert with_work() == [] and not folder.root.exists()
    drop(folder.create())
    assert with_work() == ["import_inbox_files"]
    assert daemon.tick("import_inbox_files")[0].is_success and folder.ledger_file.exists()


def test_a_regime_change_starts_a_council_and_each_run_reads_only_what_it_declares(office, monkeypatch):
    publish_a_new_regime(office)
    daemon, read, arrow = Daemon(office.folder), set(), Snapshot.arrow
    monkeypatch.setattr(Snapshot, "arrow", lambda *given: read.add(given[1]) or arrow(*given))

    def one_run(sensor, asset):
        read.clear()
        (run,) = daemon.tick(sensor)
        assert run.is_success, run.error
        declared = {
            each.asset_key.path[0]
            for each in daemon.definitions.resolve_assets_def(asset).get_asset_spec().deps
        }
        assert read and read <= declared
        return run.materialized[0]

    assert daemon.why_not("convene_councils") == "No open question is marked to convene a council."
    (asked,) = one_run("watch_regime", "regime_questions")["asked"]
    council = one_run("convene_councils", "council_decisions")
    assert council["question"] == "The regime is now high_volatility. Where does SIM go from here?"
    assert [(each["question"], each["action"]) for each in office.stored("decision")] == [
        (asked["id"], council["answer"])
    ]
    assert office.server.requests and council["cost_usd"] > 0
    assert daemon.tick("watch_regime") == daemon.tick("convene_councils") == []
    office.run("task", "Write the plan", "--queue")
    one_run("run_tasks", "task_drafts")


def test_a_signal_is_raised_and_posted_by_runs_and_a_failed_post_is_tried_again(office, monkeypatch):
    daemon = Daemon(office.folder)
    assert daemon.why_not("raise_signals") == "No signal is due to be raised or posted."
    first = stall_a_task(office)
    with webhook(monkeypatch) as hook:
        hook.status = 503
        (raised,), (posted,) = daemon.tick("raise_signals"), daemon.tick("raise_signals")
        assert raised.is_success and "The webhook failed (HTTP 503)" in posted.error
        assert daemon.why_not("raise_signals").startswith("The last run of webhook failed")
        second = stall_a_task(office, "Write the budget")
        assert [run.is_success for run in daemon.tick("raise_signals")] == [True]
        hook.status = 204
        with later(61):
            assert [run.is_success for run in daemon.tick("raise_signals")] == [True]
    assert hook.received == [f"stalled_task:{name}" for name in (first, first, second)]
    assert daemon.tick("raise_signals") == [] and "/secret" not in daemon.history()
    monkeypatch.setenv("KOBO_WEBHOOK_URL", "hooks")
    assert "not an http or https address" in daemon.why_not("raise_signals")
