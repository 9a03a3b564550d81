"""The workspace's Dagster instance: in its folder, or for a team in PostgreSQL."""

import shutil
from typing import Any

import dagster as dg
import yaml
from dagster._core.instance.ref import InstanceRef
from filelock import FileLock
from sqlalchemy import Engine

from kobo.base.folder import Folder
from kobo.base.postgres import Schema
from kobo.settings.database import schema_of
from kobo.settings.workspace import dagster_home, team_settings
from kobo_assets.runtime.broker import BROKER_VARIABLE, WAREHOUSE_QUEUE, celery_settings
from kobo_assets.runtime.event_log import kept_open_storage
from kobo_assets.runtime.instance_repair import set_aside_history, set_aside_settings

LOCATION = "kobo"
# The tag on each run of a refresh job. Its value is the cadence.
REFRESH_TAG = "kobo/refresh"
# The tag on each run of a council, a task or an import. Its value is a hash, so Dagster's UI is to hide it.
WORK_TAG = ".dagster/kobo_work"
UNFINISHED = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]
_OWN_STORAGE = {"storage", "event_log_storage", "run_storage", "schedule_storage", "local_artifact_storage"}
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
    """Open the instance, creating it if it is missing and replacing any of its files that are damaged."""
    home = dagster_home(folder)
    with FileLock(folder.root / "dagster.lock"):
        if schema := schema_of(folder, "dagster"):
            return _open_team_instance(folder, schema)
        set_aside_settings(folder, yaml.safe_dump(_INSTANCE_SETTINGS))
        if not (home / "dagster.yaml").exists():
            _complete_home(folder)
        chosen = yaml.safe_load((home / "dagster.yaml").read_text(encoding="utf-8")) or {}
        if not _OWN_STORAGE & chosen.keys():
            set_aside_history(folder)
            if not all((home / part).exists() for part in ("history", "schedules")):
                _complete_home(folder)
        has_own_events = {"storage", "event_log_storage"} & chosen.keys()
        overrides = None if has_own_events else kept_open_storage(home)
        return dg.DagsterInstance.from_ref(InstanceRef.from_dir(str(home), overrides=overrides))


def _complete_home(folder: Folder) -> None:
    """Create the parts that Dagster's home folder lacks.

    They are built elsewhere and then renamed, because Dagster never completes half-created tables.
    """
    draft = folder.cache / "dagster-draft"
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    (draft / "dagster.yaml").write_text(yaml.safe_dump(_INSTANCE_SETTINGS), encoding="utf-8")
    dg.DagsterInstance.from_config(str(draft)).dispose()
    dagster_home(folder).mkdir(exist_ok=True)
    for part in draft.iterdir():
        if not (dagster_home(folder) / part.name).exists():
            part.rename(dagster_home(folder) / part.name)
    shutil.rmtree(draft)


def _open_team_instance(folder: Folder, schema: Schema) -> dg.DagsterInstance:
    schema.build_once(_create_team_tables)
    settings: dict[str, Any] = {"storage": {"postgres": {"postgres_url": schema.url.render_as_string()}}}
    if team_settings(folder).broker_url:
        broker = {"env": BROKER_VARIABLE}
        launcher = {"broker": broker, "backend": broker, "default_queue": WAREHOUSE_QUEUE}
        settings["run_launcher"] = {
            "module": "kobo_assets.runtime.team_launcher",
            "class": "TeamLauncher",
            "config": launcher | {"config_source": celery_settings(folder)},
        }
        # The workers' slots are the limit. One here would make a refresh wait behind councils.
        settings["run_queue"] = {"max_concurrent_runs": -1}
    text = "# Written from kobo.toml at each start.\n" + yaml.safe_dump(_INSTANCE_SETTINGS | settings)
    (home := dagster_home(folder)).mkdir(exist_ok=True)
    (home / "draft.yaml").write_text(text, encoding="utf-8")
    (home / "draft.yaml").replace(home / "dagster.yaml")
    return dg.DagsterInstance.from_config(str(home))


def _create_team_tables(engine: Engine) -> None:
    from dagster_postgres import PostgresEventLogStorage, PostgresRunStorage, PostgresScheduleStorage

    for storage in (PostgresRunStorage, PostgresEventLogStorage, PostgresScheduleStorage):
        storage(engine.url.render_as_string()).dispose()


def keep_connections(instance: dg.DagsterInstance) -> None:
    """Make the instance pool its PostgreSQL connections. By default, it connects anew for each event."""
    instance.optimize_for_webserver(statement_timeout=0, pool_recycle=3600, max_overflow=20)
