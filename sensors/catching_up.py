"""Running a scheduled job whose last turn was missed, killed or failed, without waiting for the next."""

from datetime import UTC, datetime

import dagster as dg
from dagster._core.scheduler.instigation import (
    InstigatorState,
    InstigatorStatus,
    ScheduleInstigatorData,
    TickStatus,
)

from kobo.base.clock import system_clock
from kobo.base.folder import Folder
from kobo.settings import ScheduleSettings
from kobo_assets.jobs.refresh import REFRESH_JOBS
from kobo_assets.jobs.schedules import SCHEDULED, Scheduled
from kobo_assets.resources.workspace import WorkspaceResource
from kobo_assets.runtime.run_ownership import runs_under_way
from kobo_assets.sensors.looking import running_sensor
from kobo_assets.sensors.retrying import seconds_until_retry
from kobo_assets.timetable import last_tick

CAUGHT_UP_TAG = "kobo/was_due_at"
# What has failed this often will not succeed by waiting, so it is left to its next turn.
_MOST_TRIES = 3
# From the smallest to the largest.
_REFRESHES = [job.name for job in REFRESH_JOBS.values()]


def catch_up_sensor(schedule: ScheduleSettings) -> dg.SensorDefinition:
    @running_sensor(*(each.job for each in SCHEDULED), every_seconds=schedule.signal_seconds)
    def catch_up_schedules(
        context: dg.SensorEvaluationContext, workspace: WorkspaceResource
    ) -> dg.RunRequest | dg.SkipReason:
        """Runs a scheduled job whose last turn was missed, killed or failed, up to three times."""
        return catch_up(context.instance, workspace.folder, schedule, system_clock())

    return catch_up_schedules


def catch_up(
    instance: dg.DagsterInstance, folder: Folder, schedule: ScheduleSettings, now: datetime
) -> dg.RunRequest | dg.SkipReason:
    first_run = instance.get_run_records(limit=1, ascending=True)
    if not first_run or not folder.exists():
        return dg.SkipReason("Dagster has no earlier run here, so no turn was missed.")
    under_way = {run.job_name for run in runs_under_way(instance, folder)}
    if busy := under_way.intersection(each.job.name for each in SCHEDULED):
        return dg.SkipReason(f"Waiting for {', '.join(sorted(busy))} to end.")
    states = {state.instigator_name: state for state in instance.all_instigator_state()}
    waiting = []
    for each in SCHEDULED:
        tick, state = last_tick(schedule, each.setting, now), states.get(each.name)
        turn = each.turn_at(tick)
        if turn.due_at > now or _is_done(instance, each, tick, turn.partition_key):
            continue
        tries = _runs_since(each.job.name, tick, turn.partition_key)
        count = instance.get_runs_count(tries)
        # A turn from before the workspace's first run was not missed.
        if not count and tick.timestamp() < first_run[0].create_timestamp.timestamp():
            continue
        if state and state.status == InstigatorStatus.STOPPED:
            continue
        if state and _is_about_to_fire(instance, state, tick):
            return dg.SkipReason(f"{each.name} is about to start its run.")
        if count >= _MOST_TRIES:
            waiting.append(f"{each.job.name} failed {count} times, and waits for its next turn.")
        elif (seconds := seconds_until_retry(instance, tries, schedule)) > 0:
            waiting.append(f"{each.job.name} failed. The next try is in {seconds:.0f} s.")
        else:
            return dg.RunRequest(
                job_name=each.job.name,
                partition_key=turn.partition_key,
                tags={CAUGHT_UP_TAG: f"{tick:%Y-%m-%d %H:%M}"},
            )
    return dg.SkipReason(" ".join(waiting) or "Every schedule has had its last turn.")


def _is_done(
    instance: dg.DagsterInstance, scheduled: Scheduled, tick: datetime, partition: str | None
) -> bool:
    """Whether a run since the tick has done the work, or was cancelled by a person, who then wants none."""
    name = scheduled.job.name
    does_the_work = _REFRESHES[_REFRESHES.index(name) :] if name in _REFRESHES else [name]
    return any(
        (run.status == dg.DagsterRunStatus.CANCELED and job == name) or run.is_success
        for job in does_the_work
        for run in instance.get_runs(_runs_since(job, tick, partition))
    )


def _runs_since(job_name: str, tick: datetime, partition: str | None) -> dg.RunsFilter:
    tags = {"dagster/partition": partition} if partition else None
    return dg.RunsFilter(job_name=job_name, created_after=tick.astimezone(UTC), tags=tags)


def _is_about_to_fire(instance: dg.DagsterInstance, state: InstigatorState, tick: datetime) -> bool:
    """Whether Dagster's scheduler has yet to reach this tick. It runs the last one missed since it began."""
    data = state.instigator_data
    assert isinstance(data, ScheduleInstigatorData)
    if max(data.start_timestamp or 0, data.last_iteration_timestamp or 0) > tick.timestamp():
        return False
    latest = instance.get_ticks(state.instigator_origin_id, state.selector_id, limit=1)
    return not latest or latest[0].timestamp < tick.timestamp() or latest[0].status == TickStatus.STARTED
