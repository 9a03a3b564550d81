"""The environment that keeps every library quiet, offline and inside the workspace."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from kobo.base.folder import Folder
from kobo.settings.workspace import dagster_home
from kobo_assets.runtime.broker import broker_environment

_NO_TELEMETRY = {
    "DAGSTER_DISABLE_TELEMETRY": "true",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "DO_NOT_TRACK": "true",
    "GX_ANALYTICS_ENABLED": "false",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
}


def library_environment(folder: Folder) -> dict[str, str]:
    """The variables to set before MLflow, Great Expectations or matplotlib reads them on import."""
    # Stopping MLflow's background writer of traces takes two seconds, which only hundreds of calls repay.
    own = {"MPLCONFIGDIR": str(folder.cache / "matplotlib"), "MLFLOW_ENABLE_ASYNC_TRACE_LOGGING": "false"}
    return _NO_TELEMETRY | own | broker_environment(folder)


def server_environment(folder: Folder) -> dict[str, str]:
    """The variables for a process that loads `kobo_assets.definitions` or opens Dagster's instance itself."""
    names = {"KOBO_HOME": str(folder.root.parent), "KOBO_WORKSPACE": folder.name}
    return library_environment(folder) | names | {"DAGSTER_HOME": str(dagster_home(folder))}


def dbt_environment(folder: Folder) -> dict[str, str]:
    """The whole environment for a dbt process, without DBT_ variables meant for a user's own projects."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("DBT_")}
    return inherited | _NO_TELEMETRY | {"KOBO_WAREHOUSE": str(folder.warehouse_file)}


@contextmanager
def replaced_environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = dict(os.environ)
    _set_environment(variables)
    try:
        yield
    finally:
        _set_environment(before)


def _set_environment(variables: Mapping[str, str]) -> None:
    for name in os.environ.keys() - variables.keys():
        del os.environ[name]
    os.environ.update(variables)
