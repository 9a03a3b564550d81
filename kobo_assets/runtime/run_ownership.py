"""Recording which process executes a run, and failing the runs whose process has died."""

import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache

import dagster as dg
import psutil

from kobo.base.folder import Folder
from kobo.ledger.leases import LeaseHeld, is_leased, lease
from kobo.session import Session
from kobo.settings.workspace import team_settings
from kobo_assets.runtime.broker import QUEUE_TAG, WAREHOUSE_QUEUE, count_waiting
from kobo_assets.runtime.instance import UNFINISHED

# Dagster's UI hides tags that begin with a dot and its own name.
_PROCESS_TAG = ".dagster/kobo_process"
_LEFT_QUEUE_TAG = ".dagster/kobo_left_queue_by"
# The longest that a run may take to be claimed when there are no workers.
_LAUNCH_SECONDS = 300
# The longest that a worker may take to claim a run after taking it from the queue.
_HANDOVER_SECONDS = 60
_CLOCK_DRIFT_SECONDS = 60


@contextmanager
def claim_run(instance: dg.DagsterInstance, run_id: str, folder: Folder) -> Iterator[None]:
    """Tag the run with this process. In team mode, also hold a ledger lease that other machines can see."""
    process = psutil.Process()
    with ExitStack() as held:
        if team_settings(folder).database_url:
            # Dagster starts a nested resource twice, and the second start finds the lease held.
            with suppress(LeaseHeld):
                # The lease outlasts this block, as Dagster records a run's end after closing its resources.
                ledger = Session(folder).ledger
                held.enter_context(lease(ledger, _lease_name(run_id), is_left_to_expire=True))
        tag = f"{process.pid} {process.create_time():.0f} {socket.gethostname()}"
        instance.add_run_tags(run_id, {_PROCESS_TAG: tag})
        yield


def fail_abandoned_runs(instance: dg.DagsterInstance, folder: Folder) -> None:
    """Mark as failed each unfinished run whose process is gone or never started.

    Otherwise a killed run would count as running for ever, and hold back the sensors and the queue.
    """
    has_backlog = cache(lambda queue: count_waiting(folder, queue) > 0)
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
    """Whether the tagged process is running. Its start time is compared too, since process ids are reused."""
    # The tags of some stored runs have no host name.
    pid, started_at, *host = process_tag.split(" ", 2)
    if host not in ([], [socket.gethostname()]) and team_settings(folder).database_url:
        return is_leased(Session(folder).ledger, _lease_name(run_id))
    try:
        process = psutil.Process(int(pid))
        is_same = abs(process.create_time() - int(started_at)) < _CLOCK_DRIFT_SECONDS
        return is_same and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
