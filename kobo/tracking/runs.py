"""Logging runs to the workspace's own MLflow store, whatever MLFLOW_TRACKING_URI says."""

import hashlib
import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from kobo.base.folder import Folder
from kobo.tracking.experiments import experiment_id
from kobo.tracking.store import LoggedRun, open_client

if TYPE_CHECKING:
    from mlflow import MlflowClient

# Setting this tag renames a run.
RUN_NAME = "mlflow.runName"
_NAME_CHARACTERS = 250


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

    def tag(self, tags: Mapping[str, str]) -> None:
        set_tags(self.client, self.run_id, tags)

    def log_dataset(self, use: str, counts: Mapping[str, int], first: datetime, last: datetime) -> None:
        """Record what the run read for this use, as an MLflow dataset of counts and dates with no rows."""
        from mlflow.entities import Dataset, DatasetInput, InputTag

        dates = {"first": f"{first:%Y-%m-%d}", "last": f"{last:%Y-%m-%d}"}
        sizes = ", ".join(f"{count:,} {what}" for what, count in counts.items())
        name = f"{sizes}, {dates['first']} to {dates['last']}"
        # These tags name the ledger entry that the data was read at.
        source = json.dumps(
            {"tags": {key: value for key, value in self.tags.items() if key.startswith("data.")}}
        )
        digest = hashlib.sha256((name + source).encode()).hexdigest()[:8]
        # The UI shows num_rows as the dataset's size.
        profile = json.dumps({"num_rows": max(counts.values()), **counts, **dates})
        dataset = Dataset(name, digest, "code", source, profile=profile)
        self.client.log_inputs(self.run_id, [DatasetInput(dataset, [InputTag("mlflow.data.context", use)])])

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


def set_tags(client: "MlflowClient", run_id: str, tags: Mapping[str, str]) -> None:
    from mlflow.entities import RunTag

    fitted = {key: value[:_NAME_CHARACTERS] if key == RUN_NAME else value for key, value in tags.items()}
    client.log_batch(run_id, tags=[RunTag(key, value) for key, value in fitted.items()])


@contextmanager
def _running(
    folder: Folder, client: "MlflowClient", experiment: str, name: str, tags: dict[str, str]
) -> Iterator[Run]:
    run_id = client.create_run(experiment, tags=tags, run_name=name[:_NAME_CHARACTERS]).info.run_id
    status = "FAILED"
    try:
        yield Run(folder, client, experiment, run_id, tags)
        status = "FINISHED"
    finally:
        client.set_terminated(run_id, status)
