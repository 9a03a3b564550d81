"""The workspace's Dagster instance, and the runs in it whose process has died."""

import shutil
import time

import dagster as dg
import psutil
import yaml
from dagster._core.instance.ref import InstanceRef
from filelock import FileLock

from kobo.home import Folder
from kobo_assets.event_log import kept_open_storage

LOCATION = "kobo"
# On the runs of the refresh jobs.
REFRESH_TAG = "kobo/refresh"
# On the runs of councils and tasks.
WORK_TAG = "kobo/work"
UNFINISHED = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]
# Dagster's UI hides tags that begin with a dot and its own name.
_PROCESS_TAG = ".dagster/kobo_process"
_LAUNCH_SECONDS = 300
_CLOCK_DRIFT_SECONDS = 60
_INSTANCE_SETTINGS = {
    "telemetry": {"enabled": False},
    "nux": {"enabled": False},
    # Capturing each step's output starts two more processes a step, and steps log through Dagster.
    "compute_logs": {
        "module": "dagster._core.storage.noop_compute_log_manager",
        "class": "NoOpComputeLogManager",
    },
    "retention": {"sensor": {"purge_after_days": {"skipped": 1}}},
}


def open_instance(folder: Folder) -> dg.DagsterInstance:
    home = folder.dagster_home
    with FileLock(folder.root / "dagster.lock"):
        if not (home / "dagster.yaml").exists():
            _create_home(folder)
        chosen = yaml.safe_load((home / "dagster.yaml").read_text(encoding="utf-8")) or {}
        has_own_storage = {"storage", "event_log_storage"} & chosen.keys()
        overrides = None if has_own_storage else kept_open_storage(home)
        return dg.DagsterInstance.from_ref(InstanceRef.from_dir(str(home), overrides=overrides))


def _create_home(folder: Folder) -> None:
    """Built aside and renamed, since Dagster does not finish creating tables that it once began."""
    is_new = not folder.dagster_home.exists()
    draft = folder.cache / "dagster-draft"
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    (draft / "dagster.yaml").write_text(yaml.safe_dump(_INSTANCE_SETTINGS), encoding="utf-8")
    if is_new:
        dg.DagsterInstance.from_config(str(draft)).dispose()
        draft.rename(folder.dagster_home)
    else:
        (draft / "dagster.yaml").rename(folder.dagster_home / "dagster.yaml")


def claim_run(instance: dg.DagsterInstance, run_id: str) -> None:
    """Note that this process executes the run."""
    process = psutil.Process()
    instance.add_run_tags(run_id, {_PROCESS_TAG: f"{process.pid} {process.create_time():.0f}"})


def fail_abandoned_runs(instance: dg.DagsterInstance) -> None:
    """A killed run would count as running for ever, and hold back the sensor and the queue."""
    for record in instance.get_run_records(dg.RunsFilter(statuses=UNFINISHED)):
        run = record.dagster_run
        if process := run.tags.get(_PROCESS_TAG):
            is_abandoned = not _is_alive(process)
        else:
            is_launching = run.status == dg.DagsterRunStatus.STARTING or REFRESH_TAG in run.tags
            is_abandoned = (
                is_launching
                and run.status != dg.DagsterRunStatus.QUEUED
                and time.time() - record.update_timestamp.timestamp() > _LAUNCH_SECONDS
            )
        # Read again, because a process also ends just after finishing its run.
        if is_abandoned and (run_now := instance.get_run_by_id(run.run_id)) and not run_now.is_finished:
            instance.report_run_failed(run_now, "The process that was executing this run is gone.")


def _is_alive(process_tag: str) -> bool:
    """Process ids are used again, so one is known by its start as well."""
    pid, started_at = map(int, process_tag.split())
    try:
        process = psutil.Process(pid)
        is_same = abs(process.create_time() - started_at) < _CLOCK_DRIFT_SECONDS
        return is_same and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
