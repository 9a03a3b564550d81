import subprocess
import sys
import time
import uuid

import dagster as dg
import pytest
from pipeline import Team

from kobo.ledger.loss_detection import LedgerLost
from kobo.ledger.undo import undo
from kobo.settings.workspace import written_settings
from kobo.warehouse.loading import load_ledger
from kobo.warehouse.snapshot import publish
from kobo.warehouse.store import open_warehouse
from kobo_assets.resources.workspace import WorkspaceResource
from kobo_assets.runtime.instance import REFRESH_TAG, open_instance
from kobo_assets.runtime.run_ownership import claim_run, runs_under_way
from kobo_assets.sensors.inbox import inbox_sensor
from kobo_assets.sensors.ledger import ledger_sensor

CALLS = "question,agent,made_at,answer\nq1,a,2024-01-01,yes\n"


class Watched(Team):
    def __init__(self, root):
        super().__init__(root, "2024-06-01")
        self.instance = open_instance(self.folder)

    def tick(self, sensor=ledger_sensor):
        """Gives "run", or why there is none."""
        resources = {"workspace": WorkspaceResource(root=str(self.folder.root))}
        with dg.build_sensor_context(instance=self.instance, resources=resources) as context:
            answer = sensor(written_settings(self.folder).schedule)(context)
        return "run" if isinstance(answer, dg.RunRequest) else answer.skip_message

    def publish(self):
        with open_warehouse(self.folder) as warehouse:
            load_ledger(self.ledger, warehouse, written_settings(self.folder))
            publish(warehouse, self.folder, [], written_settings(self.folder))

    def add_run(self, status):
        run = dg.DagsterRun("daily_refresh", str(uuid.uuid4()), status=status, tags={REFRESH_TAG: "daily"})
        return self.instance.add_run(run)


@pytest.fixture
def team(tmp_path):
    team = Watched(tmp_path / "team")
    with team.instance:
        yield team


def test_whatever_changes_the_results_starts_a_refresh(team):
    assert team.tick() == "The results are up to date."
    changes = [
        lambda: team.take("calls", CALLS),
        lambda: team.workspace.record_outcome("q1", "yes"),
        lambda: team.take("prices", "date,close\n2024-01-02,100", symbol="SPY"),
        lambda: undo(team.ledger, 2),
        lambda: team.folder.settings_file.write_text("[elo]\nk_factor = 16"),
    ]
    for change in changes:
        change()
        assert team.tick() == "run"
        team.publish()
        assert team.tick() == "The results are up to date."


def test_damaged_results_start_a_refresh_and_a_lost_ledger_stops_every_sensor(team):
    team.take("calls", CALLS)
    team.publish()
    (team.folder.snapshots / "CURRENT").write_text("")
    assert team.tick() == "run"
    (waiting := team.folder.inbox / "calls.csv").write_text(CALLS)
    team.folder.ledger_file.unlink()
    for sensor in (ledger_sensor, inbox_sensor):
        with pytest.raises(LedgerLost):
            team.tick(sensor)
    assert waiting.exists() and not team.folder.ledger_file.exists()


def test_runs_do_not_pile_up(team):
    team.take("calls", CALLS)
    with claim_run(team.instance, team.add_run(dg.DagsterRunStatus.STARTED).run_id, team.folder):
        assert team.tick() == "A refresh is under way."


@pytest.mark.parametrize("host", ["", " here"])
def test_a_killed_run_does_not_hold_the_sensor_back(team, host):
    team.take("calls", CALLS)
    run = team.add_run(dg.DagsterRunStatus.STARTED)
    ended = subprocess.Popen([sys.executable, "-c", ""])
    ended.wait()
    team.instance.add_run_tags(run.run_id, {".dagster/kobo_process": f"{ended.pid} {time.time():.0f}{host}"})
    assert team.tick().startswith("The last refresh failed")
    assert not team.instance.get_run_by_id(run.run_id).is_finished
    with claim_run(team.instance, team.add_run(dg.DagsterRunStatus.STARTED).run_id, team.folder):
        assert team.instance.get_run_by_id(run.run_id).is_failure


def test_a_run_that_is_executed_again_does_not_inherit_the_death_of_the_first(team):
    tags = {".dagster/kobo_process": "1 0"}
    first = team.instance.add_run(dg.DagsterRun("council", status=dg.DagsterRunStatus.STARTED, tags=tags))
    lineage = {"parent_run_id": first.run_id, "root_run_id": first.run_id}
    again = team.instance.add_run(dg.DagsterRun("council", tags=tags, **lineage))
    assert [run.run_id for run in runs_under_way(team.instance, team.folder)] == [again.run_id]


def test_a_failure_is_tried_again_after_a_wait_that_doubles(team, monkeypatch):
    team.take("calls", CALLS)
    clock = time.time

    def tick_after(seconds):
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: clock() + seconds)
            return team.tick()

    for wait in (60, 120, 240):
        team.add_run(dg.DagsterRunStatus.FAILURE)
        assert tick_after(wait - 25).startswith("The last refresh failed")
        assert tick_after(wait + 5) == "run"
    team.add_run(dg.DagsterRunStatus.SUCCESS)
    assert team.tick() == "run"
