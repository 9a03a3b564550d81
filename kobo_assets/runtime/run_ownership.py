"""Knowing which process executes a run, and failing the runs whose process has died."""

import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache

import dagster as dg
import psutil

from kobo.base.folder import Folder
from kobo.ledger.leases import Busy, is_leased, lease
from kobo.ledger.store import open_ledger
from kobo.settings.workspace import team_settings
from kobo_assets.runtime.broker import QUEUE_TAG, WAREHOUSE_QUEUE, waiting_in
from kobo_assets.runtime.instance import UNFINISHED

# Dagster's UI hides tags that begin with a dot and its own name.
_PROCESS_TAG = ".dagster/kobo_process"
_LEFT_QUEUE_TAG = ".dagster/kobo_left_queue_by"
_LAUNCH_SECONDS = 300
# From a worker's taking a run to its claim.
_HANDOVER_SECONDS = 60
_CLOCK_DRIFT_SECONDS = 60


@contextmanager
def claimed(instance: dg.DagsterInstance, run_id: str, folder: Folder) -> Iterator[None]:
    """Note that this process executes the run. Other machines cannot see a process, so they get a lease."""
    process = psutil.Process()
    with ExitStack() as held:
        if team_settings(folder).database_url:
            # A resource that another one contains is started twice.
            with suppress(Busy):
                # It outlasts this block, since Dagster records a run's end after closing its resources.
                held.enter_context(lease(open_ledger(folder), _lease_name(run_id), is_left_to_expire=True))
        tag = f"{process.pid} {process.create_time():.0f} {socket.gethostname()}"
        instance.add_run_tags(run_id, {_PROCESS_TAG: tag})
        yield


def fail_abandoned_runs(instance: dg.DagsterInstance, folder: Folder) -> None:
    """A killed run would count as running for ever, and hold back the sensor and the queue."""
    has_backlog = cache(lambda queue: waiting_in(folder, queue) > 0)
    for record in instance.get_run_records(dg.RunsFilter(statuses=UNFINISHED)):
        run, age = record.dagster_run, time.time() - record.update_timestamp.timestamp()
        if process := run.tags.get(_PROCESS_TAG):
            is_abandoned = not _is_alive(process, run.run_id, folder)
        elif run.status == dg.DagsterRunStatus.QUEUED:
            is_abandoned = False
        elif team_settings(folder).broker_url:
            queue = run.tags.get(QUEUE_TAG, WAREHOUSE_QUEUE)
            if left_at := run.tags.get(_LEFT_QUEUE_TAG):
                is_abandoned = time.time() - float(left_at) > _HANDOVER_SECONDS
            else:
                is_abandoned = False
                # Its age says nothing, since it may have waited long for a worker that has just taken it.
                if age > _HANDOVER_SECONDS and not has_backlog(queue):
                    instance.add_run_tags(run.run_id, {_LEFT_QUEUE_TAG: f"{time.time():.0f}"})
        else:
            is_abandoned = age > _LAUNCH_SECONDS
        # Read again, because a process also ends just after finishing its run.
        if is_abandoned and (run_now := instance.get_run_by_id(run.run_id)) and run_now == run:
            instance.report_run_failed(run_now, "The process that was executing this run is gone.")


def _lease_name(run_id: str) -> str:
    return f"run:{run_id}"


def _is_alive(process_tag: str, run_id: str, folder: Folder) -> bool:
    """Process ids are used again, so one is known by its start as well."""
    # Stored runs may name no host.
    pid, started_at, *host = process_tag.split(" ", 2)
    if host not in ([], [socket.gethostname()]) and team_settings(folder).database_url:
        return is_leased(open_ledger(folder), _lease_name(run_id))
    try:
        process = psutil.Process(int(pid))
        is_same = abs(process.create_time() - int(started_at)) < _CLOCK_DRIFT_SECONDS
        return is_same and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
