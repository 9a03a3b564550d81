"""The resource that gives one run at a time the use of the warehouse."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import dagster as dg
import pandas as pd
from dagster_duckdb import DuckDBResource
from pydantic import PrivateAttr

from kobo.base.folder import Folder
from kobo.results.credibility.scorer import SCORER_TABLES, Scorer
from kobo.settings import Settings
from kobo.warehouse.lost_files import lost_files_notice, note_own_files
from kobo.warehouse.lost_settings import lost_settings_notice
from kobo.warehouse.repair import discard_if_damaged
from kobo.warehouse.store import Warehouse, warehouse_lock
from kobo_assets.resources.workspace import WorkspaceResource

# These are cached for the run, which is safe because it writes each before any step reads it.
_READ_BY_MANY = ("calls", "questions", "graded_calls", "graded_call_versions")
_SMALL_BYTES = 50_000_000


class WarehouseResource(dg.ConfigurableResource):
    """Holds the warehouse lock from a run's first step to its last, which needs the in-process executor."""

    workspace: WorkspaceResource
    _settings: Settings = PrivateAttr()
    _scorer: Scorer | None = PrivateAttr(default=None)
    _kept: ExitStack = PrivateAttr(default_factory=ExitStack)
    _shared: dict[str, pd.DataFrame] = PrivateAttr(default_factory=dict)

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator["WarehouseResource"]:
        log = context.log
        assert log is not None
        with warehouse_lock(self.folder.create(), lambda: log.warning("Waiting for another refresh to end.")):
            self._settings = self.workspace.session().settings
            for notice in (lost_settings_notice(self.folder, self._settings), lost_files_notice(self.folder)):
                if notice:
                    log.warning(notice)
            note_own_files(self.folder)
            # This also waits for an orphaned dbt. DuckDBResource would retry a damaged file for minutes.
            if discard_if_damaged(self.folder):
                log.warning("The warehouse was damaged, so it is rebuilt from the ledger.")
            try:
                yield self
            finally:
                self._kept.close()
                self._scorer, self._shared = None, {}

    @property
    def folder(self) -> Folder:
        return self.workspace.folder

    @property
    def settings(self) -> Settings:
        """The settings in force when the run began, so that all its steps use the same ones."""
        return self._settings

    @contextmanager
    def connect(self) -> Iterator[Warehouse]:
        database = DuckDBResource(database=str(self.folder.warehouse_file))
        # The second `with` closes the file after an exception, which DuckDBResource does not.
        with database.get_connection() as connection, connection:
            yield Warehouse(connection)

    def keep_open_if_small(self) -> None:
        """Once dbt is done with the file, spare each later step from opening and closing it.

        A large one is still closed after each, since that is what frees DuckDB's memory.
        """
        if self.folder.warehouse_file.stat().st_size < _SMALL_BYTES:
            self._kept.enter_context(self.connect())

    def read(self, warehouse: Warehouse, table: str) -> pd.DataFrame:
        if table not in _READ_BY_MANY:
            return warehouse.read(table)
        if table not in self._shared:
            self._shared[table] = warehouse.read(table)
        return self._shared[table].copy(deep=False)

    def scorer(self, warehouse: Warehouse) -> Scorer:
        if self._scorer is None:
            calls, reviews, regimes, teams = (self.read(warehouse, table) for table in SCORER_TABLES)
            self._scorer = Scorer.of_frames(calls, reviews, regimes, teams, self._settings)
        return self._scorer
