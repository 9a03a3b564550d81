"""The library's one way to reach the Dagster pipeline in `kobo_assets`.

Each function imports what it needs when it is called, because Dagster takes seconds to load.
"""

import os
import sys
from collections.abc import Callable, Sequence
from subprocess import DEVNULL, PIPE, Popen
from typing import TYPE_CHECKING

from kobo.base.errors import KoboError, unknown_name

if TYPE_CHECKING:
    from kobo.base.folder import Folder
    from kobo.tuning.trials import TrialScorer
    from kobo.warehouse.compiled_models import CompiledNode
    from kobo.warehouse.snapshot import Snapshot
    from kobo_assets.runtime.broker import QueueStatus
    from kobo_assets.table_steps import TableStep

# Each refresh's name, and the cadence of the job that it runs. The monthly job has every asset.
REFRESHES = {"daily": "daily", "weekly": "weekly", "monthly": "monthly", "all": "monthly"}


def refresh(folder: "Folder", name: str, say: Callable[[str], None], force: bool = False) -> None:
    """Run one of `REFRESHES` in this process, passing progress to `say`. A failed run raises KoboError."""
    from kobo_assets.runtime.refresh_startup import load_and_refresh

    if name not in REFRESHES:
        raise unknown_name("refresh", name, REFRESHES)
    load_and_refresh(folder, REFRESHES[name], say, force)


def refresh_apart(folder: "Folder", name: str, say: Callable[[str], None], force: bool) -> None:
    """The same in a process of its own.

    A refresh sets environment variables, signal handlers and an event loop, and loads large libraries.
    None of that belongs in a user's script, thread or notebook.
    """
    if name not in REFRESHES:
        raise unknown_name("refresh", name, REFRESHES)
    command = [sys.executable, "-P", "-m", "kobo.cli", "refresh", name, "--workspace", folder.name]
    command += ["--force"] * force
    variables = {"KOBO_HOME": str(folder.root.parent), "PYTHONIOENCODING": "utf-8"}
    failure: list[str] = []
    with Popen(command, env=os.environ | variables, stdin=DEVNULL, stderr=PIPE, encoding="utf-8") as process:
        for line in process.stderr or ():
            if failure or line.startswith(("Error: ", "Traceback ")):
                failure.append(line.removeprefix("Error: "))
            else:
                say(line.rstrip())
    if process.returncode:
        raise KoboError("".join(failure).strip() or f"The refresh ended with status {process.returncode}.")


def compiled_models(folder: "Folder") -> "list[CompiledNode]":
    """dbt's SQL for every model, in order. It is kept in the workspace, and compiled first if it is not."""
    from kobo_assets.runtime import dbt_manifest

    return dbt_manifest.compiled_models(folder)


def serving_steps() -> "list[TableStep]":
    """The pipeline's own steps for the tables that serving may compute in memory."""
    from kobo_assets import discovery

    return discovery.serving_steps()


def serve_uis(folder: "Folder", say: Callable[[str], None], on_ready: Callable[[str, str], None]) -> None:
    """Serve Dagster, MLflow and the app until interrupted, then end all their processes.

    `on_ready` is given each UI's name and link once it answers, and then the links to the main results.
    """
    from kobo_assets.runtime.kobo_up import serve

    serve(folder, say, on_ready)


def run_worker(folder: "Folder", queues: Sequence[str], concurrency: int) -> None:
    """Execute the runs and tuning trials that arrive on these queues, until interrupted."""
    from kobo_assets.runtime.environment import server_environment

    # The worker's module loads libraries that read the environment as they are imported.
    os.environ.update(server_environment(folder))
    from kobo_assets.runtime.worker import work

    work(folder, queues, concurrency)


def library_environment(folder: "Folder") -> dict[str, str]:
    """The variables that keep MLflow and matplotlib offline and in the workspace. Set them before import."""
    from kobo_assets.runtime import environment

    return environment.library_environment(folder)


def trial_scorer(folder: "Folder", snapshot: "Snapshot") -> "TrialScorer":
    """The function that scores a search's trials: with the workers if there are any, else in this process."""
    from kobo_assets.runtime import trial_workers

    return trial_workers.trial_scorer(folder, snapshot)


def queue_statuses(folder: "Folder") -> "list[QueueStatus]":
    """The state of each of the workers' queues. A broker that cannot be reached raises KoboError."""
    from kobo_assets.runtime import broker

    return broker.queue_statuses(folder)


def ui_address(folder: "Folder", name: str) -> str:
    """The address at which `kobo up` last served this UI, or else its usual one."""
    from kobo_assets.runtime.addresses import address_of

    return address_of(folder, name)


def usual_ui_ports() -> dict[str, tuple[str, int]]:
    """The host and port that `kobo up` tries first for each UI."""
    from kobo_assets.runtime.addresses import HOST, USUAL_PORTS

    return {name: (HOST, port) for name, port in USUAL_PORTS.items()}
