"""A dagster-celery worker for one workspace."""

import gc
import importlib
import os
import socket
from collections.abc import Sequence
from typing import Any

from dagster_celery.tasks import create_execute_job_task

from kobo.base.folder import Folder
from kobo_assets.runtime.broker import celery_app, count_waiting
from kobo_assets.runtime.instance import open_instance
from kobo_assets.runtime.trial_workers import TRIAL_TASK, score_on_worker

# Each run is forked from this process, and would otherwise spend seconds on loading these.
_SLOW_IMPORTS = ("anthropic", "openai", "matplotlib.figure", "scipy.optimize")


def work(folder: Folder, queues: Sequence[str], concurrency: int) -> None:
    """Run a worker until a signal ends it. The environment must name the workspace and its Dagster home."""
    count_waiting(folder, queues[0])
    open_instance(folder).dispose()
    for module in _SLOW_IMPORTS:
        importlib.import_module(module)
    importlib.import_module("kobo_assets.definitions").defs.get_repository_def().load_all_definitions()
    app = celery_app(folder)
    create_execute_job_task(app)

    @app.task(name=TRIAL_TASK)
    def score_trial(*trial: Any) -> dict[str, Any] | None:
        return score_on_worker(folder, *trial)

    gc.freeze()
    app.worker_main(
        [
            "worker",
            f"--queues={','.join(queues)}",
            f"--concurrency={concurrency}",
            f"--hostname=kobo-{os.getpid()}@{socket.gethostname()}",
            "--loglevel=INFO",
            "--without-gossip",
        ]
    )
