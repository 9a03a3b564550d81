"""Creating and opening the workspace's MLflow store."""

import importlib
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock
from sqlalchemy import URL, Engine, NullPool, create_engine, event

from kobo.base.folder import Folder
from kobo.base.sqlite_files import is_unreadable, with_side_files
from kobo.settings.database import schema_of

if TYPE_CHECKING:
    from mlflow import MlflowClient

log = logging.getLogger("kobo")
# Without this in a link, MLflow's UI shows its pages for traces instead of those for runs.
RUN_PAGES = "workflowType=machine_learning"


@dataclass(frozen=True)
class LoggedRun:
    experiment_id: str
    run_id: str
    metrics: dict[str, float]

    def link(self, address: str) -> str:
        return f"{address}/#/experiments/{self.experiment_id}/runs/{self.run_id}?{RUN_PAGES}"


def tracking_uri(folder: Folder) -> str:
    schema = schema_of(folder, "mlflow")
    return schema.url.render_as_string() if schema else f"sqlite:///{_store_file(folder)}"


def artifact_root(folder: Folder) -> Path:
    return folder.mlflow_home / "artifacts"


def prepare_store(folder: Folder) -> None:
    """Create the store if it is missing or damaged, atomically, since MLflow cannot resume a migration."""
    folder.mlflow_home.mkdir(parents=True, exist_ok=True)
    if schema := schema_of(folder, "mlflow"):
        schema.build_once(_create_tables)
        return
    store, draft = _store_file(folder), folder.mlflow_home / "draft.db"
    if not is_unreadable(store):
        return
    was_used = any(folder.mlflow_home.iterdir())
    with FileLock(folder.mlflow_home / "store.lock"):
        if not is_unreadable(store):
            return
        if store.exists():
            folder.move_aside(aside := folder.new_aside(), *with_side_files(store))
            log.warning(f"MLflow's run history could not be read, so it starts anew. The old is in {aside}.")
        elif was_used and not draft.exists():
            log.warning(f"MLflow's run history, {store}, was missing, so it starts anew.")
        for leftover in (draft, *with_side_files(store)):
            leftover.unlink(missing_ok=True)
        _create_tables(_draft_engine(draft))
        draft.replace(store)


def warm_up(folder: Folder) -> None:
    """Do the slow part of the first `open_client` early, while the caller waits for something else."""
    importlib.import_module("mlflow.store.tracking.sqlalchemy_store")
    prepare_store(folder)


def open_client(folder: Folder) -> "MlflowClient":
    from mlflow import MlflowClient

    prepare_store(folder)
    return MlflowClient(tracking_uri(folder), registry_uri=tracking_uri(folder))


def _store_file(folder: Folder) -> Path:
    return folder.mlflow_home / "mlflow.db"


def _draft_engine(path: Path) -> Engine:
    engine = create_engine(URL.create("sqlite", database=str(path)), poolclass=NullPool)
    # A draft that is cut short is thrown away, so its hundreds of small steps need no journal file.
    event.listen(engine, "connect", lambda connection, _: connection.execute("pragma journal_mode = memory"))
    return engine


def _create_tables(engine: Engine) -> None:
    from mlflow.store.db import utils

    logging.getLogger(utils.__name__).setLevel(logging.WARNING)
    # MLflow's public client takes no engine, keeps the database open, and writes a lock file in /tmp.
    utils._initialize_tables(engine)  # noqa: SLF001
