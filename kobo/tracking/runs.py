"""Logging runs to the workspace's own MLflow store, whatever MLFLOW_TRACKING_URI says."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from kobo.base.folder import Folder
from kobo.tracking.experiments import experiment_id
from kobo.tracking.store import LoggedRun, open_client

if TYPE_CHECKING:
    from mlflow import MlflowClient


@dataclass
class Run:
    folder: Folder
    client: "MlflowClient"
    experiment_id: str
    run_id: str
    tags: dict[str, str]
    metrics: dict[str, float] = field(default_factory=dict)

    def log(self, parameters: Mapping[str, object], metrics: Mapping[str, float]) -> None:
        from mlflow.entities import Metric, Param

        logged_at = int(time.time() * 1000)
        self.client.log_batch(
            self.run_id,
            metrics=[Metric(name, value, logged_at, 0) for name, value in metrics.items()],
            params=[Param(name, str(value)) for name, value in parameters.items()],
        )
        self.metrics.update(metrics)

    def attach(self, name: str, content: bytes) -> None:
        self.folder.cache.mkdir(exist_ok=True)
        with TemporaryDirectory(dir=self.folder.cache) as scratch:
            (path := Path(scratch) / name).write_bytes(content)
            self.client.log_artifact(self.run_id, str(path))

    def child(self, name: str) -> AbstractContextManager["Run"]:
        tags = self.tags | {"mlflow.parentRunId": self.run_id}
        return _running(self.folder, self.client, self.experiment_id, name, tags)

    def logged(self) -> LoggedRun:
        return LoggedRun(self.experiment_id, self.run_id, self.metrics)


def open_run(
    folder: Folder, experiment: str, name: str, tags: Mapping[str, str]
) -> AbstractContextManager[Run]:
    """Start a run, which is marked as finished or failed when the `with` block ends."""
    from mlflow.exceptions import MlflowException

    client, tags = open_client(folder), dict(tags)
    # `mlflow run` names its own run, which is in this store only if it was pointed here.
    if launcher := os.environ.get("MLFLOW_RUN_ID"):
        with suppress(MlflowException):
            tags["launched_by"] = client.get_run(launcher).info.run_id
    return _running(folder, client, experiment_id(folder, experiment), name, tags)


@contextmanager
def _running(
    folder: Folder, client: "MlflowClient", experiment: str, name: str, tags: dict[str, str]
) -> Iterator[Run]:
    run_id = client.create_run(experiment, tags=tags, run_name=name).info.run_id
    status = "FAILED"
    try:
        yield Run(folder, client, experiment, run_id, tags)
        status = "FINISHED"
    finally:
        client.set_terminated(run_id, status)
