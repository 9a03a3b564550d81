"""Recording which process executes a run, and telling live runs from those whose process has died."""

import socket
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from enum import Enum, auto
from functools import cache

import dagster as dg
import psutil

from kobo.base.folder import Folder
from kobo.ledger.leases import LeaseHeld, is_leased, lease
from kobo.session import Session
from kobo.settings.workspace import team_settings
from kobo_assets.runtime.broker import NO_WORKER_TAG, QUEUE_TAG, WAREHOUSE_QUEUE, count_waiting
from kobo_assets.runtime.instance import UNFINISHED

# Dagster's UI hides tags that begin with a dot and its own name.
_PROCESS_TAG = ".dagster/kobo_process"
_LEFT_QUEUE_TAG = ".dagster/kobo_left_queue_by"
# The longest that a run may take to be claimed when there are no workers.
_LAUNCH_SECONDS = 300
# The longest that a worker may take to claim a run after taking it from the queue.
_HANDOVER_SECONDS = 60
_CLOCK_DRIFT_SECONDS = 60


class _Standing(Enum):
    ALIVE = auto()
    # It is in no queue, and no worker has claimed it. It may have waited long for one that has just taken it.
    LEFT_QUEUE = auto()
    # The same after so long that its work is asked for again. Should it start after all, a lock or a lease
    # keeps the two runs apart.
    LIKELY_LOST = auto()
    ABANDONED = auto()


@contextmanager
def claim_run(instance: dg.DagsterInstance, run_id: str, folder: Folder) -> Iterator[None]:
    """Tag the run with this process. In team mode, also hold a ledger lease that other machines can see.

    Each run that starts also fails those that were abandoned, since a sensor may not.
    """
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
        fail_abandoned_runs(instance, folder)
        yield


def runs_under_way(
    instance: dg.DagsterInstance,
    folder: Folder,
    job_name: str | None = None,
    tags: Mapping[str, str | Sequence[str]] | None = None,
) -> list[dg.DagsterRun]:
    """The unfinished runs, newest first, without those whose process is gone. It changes nothing."""
    unfinished = dg.RunsFilter(job_name=job_name, tags=tags, statuses=UNFINISHED)
    return [
        run
        for run, standing in _standings(instance, folder, unfinished)
        if standing in (_Standing.ALIVE, _Standing.LEFT_QUEUE)
    ]


def fail_abandoned_runs(instance: dg.DagsterInstance, folder: Folder) -> None:
    """Mark as failed each unfinished run whose process is gone or never started.

    Otherwise a killed run would show as running for ever, and keep its place in Dagster's queue. This
    writes, so it is not for a sensor, which asks `runs_under_way`.
    """
    for run, standing in _standings(instance, folder, dg.RunsFilter(statuses=UNFINISHED)):
        if standing in (_Standing.LEFT_QUEUE, _Standing.LIKELY_LOST):
            instance.add_run_tags(run.run_id, {_LEFT_QUEUE_TAG: f"{time.time():.0f}"})
        # Read again, because a process also ends just after finishing its run.
        elif standing == _Standing.ABANDONED and instance.get_run_by_id(run.run_id) == run:
            instance.report_run_failed(run, "The process that was executing this run is gone.")


def _standings(
    instance: dg.DagsterInstance, folder: Folder, unfinished: dg.RunsFilter
) -> Iterator[tuple[dg.DagsterRun, _Standing]]:
    has_backlog = cache(lambda queue: count_waiting(folder, queue) > 0)

    def standing_of(run: dg.DagsterRun, age: float) -> _Standing:
        if process := _own_tag(instance, run, _PROCESS_TAG):
            is_abandoned = not _is_alive(process, run.run_id, folder)
        elif run.status == dg.DagsterRunStatus.QUEUED:
            is_abandoned = False
        elif NO_WORKER_TAG in run.tags or not team_settings(folder).broker_url:
            is_abandoned = age > _LAUNCH_SECONDS
        elif left_at := _own_tag(instance, run, _LEFT_QUEUE_TAG):
            is_abandoned = time.time() - float(left_at) > _HANDOVER_SECONDS
        elif age > _HANDOVER_SECONDS and not has_backlog(run.tags.get(QUEUE_TAG, WAREHOUSE_QUEUE)):
            return _Standing.LIKELY_LOST if age > _LAUNCH_SECONDS else _Standing.LEFT_QUEUE
        else:
            is_abandoned = False
        return _Standing.ABANDONED if is_abandoned else _Standing.ALIVE

    for record in instance.get_run_records(unfinished):
        run = record.dagster_run
        yield run, standing_of(run, time.time() - record.update_timestamp.timestamp())


def _own_tag(instance: dg.DagsterInstance, run: dg.DagsterRun, tag: str) -> str | None:
    """A tag's value, unless the run only inherited it from the run that it executes again."""
    parent = instance.get_run_by_id(run.parent_run_id) if run.parent_run_id else None
    return None if parent and parent.tags.get(tag) == run.tags.get(tag) else run.tags.get(tag)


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
