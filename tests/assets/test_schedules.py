"""Schedules fire, and a turn that was missed, killed or failed is caught up."""

import subprocess
import sys
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import dagster as dg
import pytest
from dagster._core.remote_origin import (
    RegisteredCodeLocationOrigin,
    RemoteInstigatorOrigin,
    RemoteRepositoryOrigin,
)
from dagster._core.scheduler.instigation import (
    InstigatorState,
    InstigatorStatus,
    InstigatorType,
    ScheduleInstigatorData,
    TickData,
    TickStatus,
)

from kobo.base.folder import Folder
from kobo.settings import ScheduleSettings
from kobo_assets.graph import build_definitions
from kobo_assets.jobs.schedules import SCHEDULED
from kobo_assets.runtime.instance import open_instance
from kobo_assets.sensors.catching_up import catch_up

SCHEDULE = ScheduleSettings(retry_seconds=1)
Status = dg.DagsterRunStatus


@pytest.fixture(scope="module")
def defs(tmp_path_factory):
    return build_definitions(Folder(tmp_path_factory.mktemp("home") / "default").create())


class History:
    """A workspace's runs, each made at a chosen moment."""

    def __init__(self, folder, instance):
        self.folder, self.instance = folder, instance

    def run(self, job, at, status=Status.SUCCESS, **tags):
        run = dg.DagsterRun(job_name=job, status=status, tags=tags)
        self.instance.run_storage.add_historical_run(run, datetime.fromisoformat(at).replace(tzinfo=UTC))

    def due(self, now, schedule=SCHEDULE):
        found = catch_up(
            self.instance, self.folder, schedule, datetime.fromisoformat(now).replace(tzinfo=UTC)
        )
        return (
            (found.job_name, found.partition_key) if isinstance(found, dg.RunRequest) else found.skip_message
        )

    def catch_up_fully(self, now, schedule=SCHEDULE):
        started = []
        while isinstance(found := self.due(now, schedule), tuple):
            started.append(found)
            self.run(found[0], now, **({"dagster/partition": found[1]} if found[1] else {}))
        return started

    def register(self, name, status, since):
        location = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin("kobo"), "__repository__")
        data = ScheduleInstigatorData(
            "0 7 * * 1", datetime.fromisoformat(since).replace(tzinfo=UTC).timestamp()
        )
        origin = RemoteInstigatorOrigin(location, name)
        return self.instance.add_instigator_state(
            InstigatorState(origin, InstigatorType.SCHEDULE, status, data)
        )


@pytest.fixture
def history(tmp_path):
    folder = Folder(tmp_path / "default").create()
    with open_instance(folder) as instance:
        yield History(folder, instance)


@pytest.fixture
def up_to_date(history):
    """On Sunday 8 March 2026 at noon, every schedule has had its turn."""
    history.run("daily_refresh", "2026-01-01")
    history.catch_up_fully("2026-03-08T12:00")
    return history


def fired(defs, name, at):
    context = dg.build_schedule_context(scheduled_execution_time=at, repository_def=defs.get_repository_def())
    return defs.resolve_schedule_def(name).evaluate_tick(context)


def test_every_schedule_fires_and_the_monthly_review_fills_the_last_month(defs):
    for each in SCHEDULED:
        (request,) = fired(defs, each.name, datetime(2026, 3, 1, 8, tzinfo=UTC)).run_requests
        assert request.partition_key == ("2026-02-01" if each.job.name == "monthly_review" else None)


def test_east_of_utc_a_month_is_reviewed_once_it_has_ended(defs, history):
    morning = datetime(2026, 3, 1, 8, tzinfo=ZoneInfo("Asia/Tokyo"))
    assert "has not ended" in fired(defs, "monthly_review_schedule", morning).skip_message
    tokyo, review = ScheduleSettings(time_zone="Asia/Tokyo"), ("monthly_review", "2026-02-01")
    history.run("daily_refresh", "2026-02-20")
    assert review not in history.catch_up_fully("2026-02-28T23:30", tokyo)
    assert history.catch_up_fully("2026-03-01T00:01", tokyo) == [review]


def test_missed_turns_are_caught_up_once_with_the_largest_refresh_alone(history):
    history.run("daily_refresh", "2026-01-01")
    assert history.catch_up_fully("2026-03-08T12:00") == [
        ("monthly_refresh", None),
        ("monthly_review", "2026-02-01"),
        *((job, None) for job in ("morning_digest", "monday_report", "nightly_evals", "refit")),
    ]


def test_a_new_workspace_has_missed_nothing(history):
    assert "no earlier run" in history.due("2026-03-08T12:00")
    history.run("daily_refresh", "2026-03-08T11:00")
    assert history.due("2026-03-08T12:00") == "Every schedule has had its last turn."


def test_a_killed_run_is_run_again_and_a_live_one_is_waited_for(up_to_date):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        owner = {".dagster/kobo_process": f"{process.pid} {datetime.now().timestamp():.0f}"}
        up_to_date.run("weekly_refresh", "2026-03-09T07:00:02", Status.STARTED, **owner)
        assert up_to_date.due("2026-03-09T07:30") == "Waiting for weekly_refresh to end."
        process.kill()
    assert up_to_date.due("2026-03-09T07:30") == ("weekly_refresh", None)


def test_a_job_that_keeps_failing_is_left_after_three_tries(up_to_date):
    for minute in range(3):
        assert up_to_date.due("2026-03-09T03:30") == ("nightly_evals", None)
        up_to_date.run("nightly_evals", f"2026-03-09T03:0{minute + 1}", Status.FAILURE)
    assert "nightly_evals failed 3 times" in up_to_date.due("2026-03-09T03:30")


def test_a_cancelled_run_and_a_stopped_schedule_are_respected(up_to_date):
    up_to_date.run("nightly_evals", "2026-03-09T03:01", Status.CANCELED)
    up_to_date.register("weekly_refresh_schedule", InstigatorStatus.STOPPED, "2026-01-01")
    assert up_to_date.catch_up_fully("2026-03-09T07:30") == [("daily_refresh", None)]


def test_dagsters_own_scheduler_goes_first(up_to_date):
    state = up_to_date.register("weekly_refresh_schedule", InstigatorStatus.DECLARED_IN_CODE, "2026-01-01")
    assert "about to start" in up_to_date.due("2026-03-09T07:00:01")
    at = datetime(2026, 3, 9, 7, tzinfo=UTC).timestamp()
    up_to_date.instance.create_tick(
        TickData(
            state.instigator_origin_id,
            state.instigator_name,
            InstigatorType.SCHEDULE,
            TickStatus.SKIPPED,
            at,
            selector_id=state.selector_id,
        )
    )
    assert up_to_date.due("2026-03-09T07:01") == ("weekly_refresh", None)
