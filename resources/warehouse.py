"""One run's turn at the warehouse."""

from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg
from dagster_duckdb import DuckDBResource
from pydantic import PrivateAttr

from kobo.home import Folder
from kobo.learning.promotions import settings_in_force
from kobo.results.scorer import Scorer
from kobo.settings import Settings
from kobo.warehouse.repair import discard_if_damaged
from kobo.warehouse.store import Warehouse, warehouse_lock
from kobo_assets.claims import fail_abandoned_runs
from kobo_assets.resources.workspace import WorkspaceResource


class WarehouseResource(dg.ConfigurableResource):
    """Holds the warehouse lock from a run's first step to its last, which needs the in-process executor."""

    workspace: WorkspaceResource
    _settings: Settings = PrivateAttr()
    _scorer: Scorer | None = PrivateAttr(default=None)

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator["WarehouseResource"]:
        log = context.log
        assert log is not None
        if context.instance and context.run:
            fail_abandoned_runs(context.instance, self.folder)
        with warehouse_lock(self.folder.create(), lambda: log.warning("Waiting for another refresh to end.")):
            self._settings = settings_in_force(self.folder, self.workspace.ledger())
            # This also waits for an orphaned dbt. DuckDBResource would retry a damaged file for minutes.
            if discard_if_damaged(self.folder):
                log.warning("The warehouse was damaged, so it is rebuilt from the ledger.")
            try:
                yield self
            finally:
                self._scorer = None

    @property
    def folder(self) -> Folder:
        return self.workspace.folder

    @property
    def settings(self) -> Settings:
        """As they were when the run began, so that all its steps agree."""
        return self._settings

    @contextmanager
    def connect(self) -> Iterator[Warehouse]:
        database = DuckDBResource(database=str(self.folder.warehouse_file))
        # The second `with` closes the file after an exception, which DuckDBResource does not.
        with database.get_connection() as connection, connection:
            yield Warehouse(connection)

    def scorer(self, warehouse: Warehouse) -> Scorer:
        if self._scorer is None:
            self._scorer = Scorer.of_warehouse(warehouse, self._settings)
        return self._scorer
