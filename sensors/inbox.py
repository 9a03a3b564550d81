"""Noticing the files in the workspace's inbox that are ready to be imported."""

import dagster as dg

from kobo.base.plurals_and_lists import counted
from kobo.importers.inbox_files import InboxFile, LastReading, has_stopped_changing, unread_files
from kobo.ledger.store import has_ledger
from kobo.session import Session
from kobo.settings import ScheduleSettings
from kobo_assets.assets.inbox import without_forgotten_names
from kobo_assets.jobs.watching import INBOX_JOB
from kobo_assets.resources.workspace import WorkspaceResource
from kobo_assets.run_reports import FILE_TAG, REFUSED, RESULT_TAG, one_line
from kobo_assets.runtime.instance import WORK_TAG
from kobo_assets.runtime.run_ownership import runs_under_way
from kobo_assets.sensors.looking import running_sensor, skip_with
from kobo_assets.sensors.retrying import seconds_until_retry

# Each run is a process that takes seconds to start, and they take turns at the inbox.
_RUNS_AT_ONCE = 4
# More files than this, such as a folder of documents, share a run.
_MOST_SINGLE_FILES = 12
_MOST_IN_ONE_RUN = 1000
_SHARED_RUN = "inbox_imports of many"


def inbox_sensor(schedule: ScheduleSettings) -> dg.SensorDefinition:
    @running_sensor(INBOX_JOB, every_seconds=schedule.sensor_seconds)
    def import_inbox_files(
        context: dg.SensorEvaluationContext, workspace: WorkspaceResource
    ) -> list[dg.RunRequest] | dg.SkipReason:
        """Starts a run for each file in the workspace's `inbox/` that has stopped changing.

        More than a dozen files at once share one run. A growing log is read again when it has changed.
        """
        session, instance = workspace.session(), context.instance
        # Asked before the inbox is read, or a run that ended in between would be repeated.
        if runs_under_way(instance, session.folder, INBOX_JOB.name):
            return dg.SkipReason("An import is under way.")
        if not (files := unread_files(session.folder)):
            return dg.SkipReason("The inbox holds nothing new.")
        shown = without_forgotten_names(session) if has_ledger(session.folder) else str
        ready, waits = [], []
        for file in files[:_MOST_IN_ONE_RUN]:
            if wait := _why_wait(instance, session, file):
                waits.append(f"{one_line(shown(file.name))} {wait}.")
            else:
                ready.append(file)
        # After a shared run has broken off, single runs get past the file that broke it.
        if len(ready) > _MOST_SINGLE_FILES and _retry_wait(instance, session, _SHARED_RUN) <= 0:
            return [_request(ready, counted(len(ready), "file"), _SHARED_RUN)]
        requests = [_request([file], shown(file.name), _identity(file)) for file in ready[:_RUNS_AT_ONCE]]
        return requests or skip_with(waits, "")

    return import_inbox_files


def _request(files: list[InboxFile], label: str, identity: str) -> dg.RunRequest:
    config = {"ops": {"inbox_imports": {"config": {"keys": [file.key for file in files]}}}}
    return dg.RunRequest(run_config=config, tags={FILE_TAG: one_line(label), WORK_TAG: identity})


def _identity(file: InboxFile) -> str:
    return f"inbox_imports {file.key}"


def _why_wait(instance: dg.DagsterInstance, session: Session, file: InboxFile) -> str:
    if not has_stopped_changing(file, session.settings):
        return "is still being written"
    if file.mapping:
        last_reading = LastReading(session.folder, file)
        if (seconds := session.settings.schedule.growing_log_seconds - last_reading.seconds_ago) > 0:
            return f"has changed, and is read again in {seconds:.0f} s"
        runs = dg.RunsFilter(tags={WORK_TAG: _identity(file)})
        seconds = seconds_until_retry(instance, runs, session.settings.schedule)
        if seconds > 0 and last_reading.has_only_grown_since_refusal():
            return (
                f"was refused and has only grown since. It is read again in {seconds:.0f} s, or when mended"
            )
    if (seconds := _retry_wait(instance, session, _identity(file))) > 0:
        return f"could not be imported, and is tried again in {seconds:.0f} s"
    return ""


def _retry_wait(instance: dg.DagsterInstance, session: Session, identity: str) -> float:
    """The wait after runs that broke off. A refusal is an answer, and needs none."""
    return seconds_until_retry(
        instance,
        dg.RunsFilter(tags={WORK_TAG: identity}),
        session.settings.schedule,
        is_counted=lambda run: run.tags.get(RESULT_TAG) != REFUSED,
    )
