"""Building a result table as it once stood, with the pipeline's own models and steps on an earlier clock."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import cache

import duckdb
import pandas as pd

from kobo.base.errors import KoboError
from kobo.results.credibility.scorer import SCORER_TABLES, Scorer
from kobo.session import Session
from kobo.settings import Settings
from kobo.warehouse.compiled_models import CompiledNode, build_whole
from kobo.warehouse.loading import load_ledger
from kobo.warehouse.store import Warehouse
from kobo_assets.discovery import run_steps
from kobo_assets.table_steps import Inputs

# The models keep to what was known at their clock, but they also list what is dated after it.
_DATED_BY = {"calls": "made_at", "recorded_decisions": "decided_at"}


class Past:
    """The whole ledger, loaded into a warehouse in memory whose clock can be set back."""

    def __init__(
        self, store: Warehouse, session: Session, settings: Settings, nodes: Sequence[CompiledNode]
    ) -> None:
        self._store, self._session, self._settings, self._nodes = store, session, settings, nodes
        load_ledger(session.ledger, store, settings)
        self.loaded_at = store.now()

    def has_agents_by(self, moment: datetime) -> bool:
        first = "select known_at from raw_calls union all select known_at from raw_reviews"
        return not self._store.query(f"from ({first}) where known_at <= ? limit 1", moment).empty

    def table(self, name: str, moment: datetime) -> pd.DataFrame:
        """The table that a refresh at this moment would have built, under the settings then in force."""
        store, settings = self._store, self._settings.in_force_at(moment)
        store.connection.execute("update run_context set now = ?", [moment])
        scorer = cache(lambda: Scorer.of_frames(*map(store.read, SCORER_TABLES), settings))  # type: ignore[call-arg]
        inputs = Inputs(store, self._session, settings, store.read, scorer)
        built: dict[str, pd.DataFrame] = {}
        for node in self._nodes:
            run_steps(node.sources, inputs, built)
            if node.kind != "test":
                build_whole(store, node)
            elif not store.query(node.sql).empty:
                raise KoboError(f"The check {node.name} failed on the records as of {moment:%Y-%m-%d}.")
        for table, column in _DATED_BY.items():
            store.connection.execute(f"delete from {table} where {column} > ?", [moment])
        run_steps([name], inputs, built)
        return built[name]


@contextmanager
def open_past(session: Session, settings: Settings, nodes: Sequence[CompiledNode]) -> Iterator[Past]:
    with duckdb.connect(config={"temp_directory": str(session.folder.cache / "rewinding")}) as connection:
        connection.execute("attach ':memory:' as warehouse; use warehouse")
        yield Past(Warehouse(connection), session, settings, nodes)
