"""A subclass of Dagster's SQLite event log that keeps its connections open. It uses the same files."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from dagster._core.storage.event_log import SqliteEventLogStorage
from dagster._core.storage.event_log.sqlite.sqlite_event_log import INDEX_SHARD_NAME
from sqlalchemy import Connection, Engine, StaticPool, create_engine, event

_BUSY_SECONDS = 30


def kept_open_storage(home: Path) -> dict[str, Any]:
    """The instance settings that make Dagster use `KeptOpenEventLog`."""
    named = {"module": __name__, "class": KeptOpenEventLog.__name__}
    return {"event_log_storage": named | {"config": {"base_dir": str(home / "history" / "runs")}}}


class KeptOpenEventLog(SqliteEventLogStorage):
    """Keeps each database open until it is disposed of, which suits a process that executes one run.

    Dagster's own class opens, syncs and closes a database for every statement. This one replaces only
    `run_connection` and `index_connection`, the two methods that every SQL event log must supply.
    """

    def __init__(self, base_dir: str, inst_data: Any = None) -> None:
        self._engines: dict[str, Engine] = {}
        self._engines_lock = threading.Lock()
        super().__init__(base_dir, inst_data)

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> "KeptOpenEventLog":
        return cls(config_value["base_dir"], inst_data)

    def run_connection(self, run_id: str | None = None) -> AbstractContextManager[Connection]:
        assert run_id is not None
        return self._transaction(run_id)

    def index_connection(self) -> AbstractContextManager[Connection]:
        return self._transaction(INDEX_SHARD_NAME)

    def dispose(self) -> None:
        super().dispose()
        while self._engines:
            self._engines.popitem()[1].dispose()

    @contextmanager
    def _transaction(self, shard: str) -> Iterator[Connection]:
        with self._engines_lock:
            if shard not in self._engines:
                # Dagster creates a database's tables on its own first connection to it.
                with super().run_connection(shard):
                    self._engines[shard] = self._open(shard)
            with self._engines[shard].begin() as connection:
                yield connection

    def _open(self, shard: str) -> Engine:
        options = {"timeout": _BUSY_SECONDS, "check_same_thread": False}
        engine = create_engine(self.conn_string_for_shard(shard), poolclass=StaticPool, connect_args=options)
        # With a write-ahead log, a power cut can then lose the last events but cannot damage the file.
        event.listen(
            engine, "connect", lambda connection, _: connection.execute("pragma synchronous = normal")
        )
        return engine
