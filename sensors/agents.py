"""The sensors that start councils and tasks, watch the market regime and raise signals.

The ledger says what is due, so each piece of work is done once, and a failed run is tried again.
"""

from collections.abc import Iterable

import dagster as dg

from kobo.agents.council.triggers import ask_about_regime_change, due_councils
from kobo.base.folder import Folder
from kobo.ledger.leases import hashed_name
from kobo.oversight.approvals import due_work
from kobo.oversight.digests import deliver, watch
from kobo.settings import ScheduleSettings
from kobo_assets.jobs.agents import COUNCIL_JOB, TASK_JOB
from kobo_assets.resources.workspace import WorkspaceResource
from kobo_assets.runtime.instance import WORK_TAG
from kobo_assets.runtime.run_ownership import runs_under_way
from kobo_assets.sensors.retrying import seconds_until_retry


def _run_requests(
    instance: dg.DagsterInstance, folder: Folder, step: str, names: Iterable[str], schedule: ScheduleSettings
) -> list[dg.RunRequest]:
    """Request a run of `step` for each name that is neither under way nor waiting to be retried.

    The requests have no run keys, because Dagster never repeats a key, even after a failure.
    """
    under_way = {run.tags.get(WORK_TAG) for run in runs_under_way(instance, folder)}
    requests = []
    for key in map(hashed_name, names):
        tags = {WORK_TAG: f"{step} {key}"}
        if (
            tags[WORK_TAG] not in under_way
            and seconds_until_retry(instance, dg.RunsFilter(tags=tags), schedule) <= 0
        ):
            requests.append(dg.RunRequest(run_config={"ops": {step: {"config": {"key": key}}}}, tags=tags))
    return requests


def agent_sensors(schedule: ScheduleSettings) -> list[dg.SensorDefinition]:
    running = dg.DefaultSensorStatus.RUNNING

    @dg.sensor(job=COUNCIL_JOB, minimum_interval_seconds=schedule.sensor_seconds, default_status=running)
    def convene_councils(
        context: dg.SensorEvaluationContext, workspace: WorkspaceResource
    ) -> list[dg.RunRequest]:
        """Starts a council for each open question marked `convene`."""
        due = due_councils(workspace.ledger()) if workspace.folder.exists() else []
        return _run_requests(context.instance, workspace.folder, "council_decisions", due, schedule)

    @dg.sensor(minimum_interval_seconds=schedule.watch_seconds, default_status=running)
    def watch_regime(workspace: WorkspaceResource) -> dg.SkipReason:
        """Once a new regime has held, marks a question for each watched symbol and open market decision."""
        asked = ask_about_regime_change(workspace.session()) if workspace.folder.exists() else []
        return dg.SkipReason(f"Questions marked for a council: {len(asked)}.")

    @dg.sensor(job=TASK_JOB, minimum_interval_seconds=schedule.sensor_seconds, default_status=running)
    def run_tasks(context: dg.SensorEvaluationContext, workspace: WorkspaceResource) -> list[dg.RunRequest]:
        """Starts each queued task, each window that has ended and each write that was approved."""
        due = due_work(workspace.session()) if workspace.folder.exists() else []
        return _run_requests(context.instance, workspace.folder, "task_drafts", due, schedule)

    @dg.sensor(minimum_interval_seconds=schedule.signal_seconds, default_status=running)
    def raise_signals(workspace: WorkspaceResource) -> dg.SkipReason:
        """Raises the signals that time brings, and posts the urgent ones to the webhook."""
        if not workspace.folder.exists():
            return dg.SkipReason("The workspace does not exist yet.")
        watch(session := workspace.session())
        return dg.SkipReason(deliver(session) or "Checked.")

    return [convene_councils, watch_regime, run_tasks, raise_signals]
