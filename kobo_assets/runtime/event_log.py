"""Dagster's SQLite event log, in the same files, at a fraction of the cost for each event."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dagster._core.storage.event_log import SqliteEventLogStorage
from sqlalchemy import Connection, Engine, StaticPool, create_engine, event

_BUSY_SECONDS = 30


def kept_open_storage(home: Path) -> dict[str, Any]:
    """The instance's settings that swap it in."""
    named = {"module": __name__, "class": KeptOpenEventLog.__name__}
    return {"event_log_storage": named | {"config": {"base_dir": str(home / "history" / "runs")}}}


class KeptOpenEventLog(SqliteEventLogStorage):
    """Dagster's own opens, syncs and closes a database for every statement, which is a third of a refresh.

    This one keeps each database open until it is disposed of, so it suits a process of one run.
    """

    def __init__(self, base_dir: str, inst_data: Any = None) -> None:
        self._engines: dict[str, Engine] = {}
        super().__init__(base_dir, inst_data)

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> "KeptOpenEventLog":
        return cls(config_value["base_dir"], inst_data)

    def dispose(self) -> None:
        super().dispose()
        while self._engines:
            self._engines.popitem()[1].dispose()

    @contextmanager
    def _connect(self, shard: str) -> Iterator[Connection]:
        if shard not in self._engines:
            # Dagster creates the tables.
            with super()._connect(shard):
                self._engines[shard] = self._open(shard)
        with self._db_lock, self._engines[shard].begin() as connection:
            yield connection

    def _open(self, shard: str) -> Engine:
        options = {"timeout": _BUSY_SECONDS, "check_same_thread": False}
        engine = create_engine(self.conn_string_for_shard(shard), poolclass=StaticPool, connect_args=options)
        # With a write-ahead log, a power cut can then lose the last events but cannot damage the file.
        event.listen(
            engine, "connect", lambda connection, _: connection.execute("pragma synchronous = normal")
        )
        return engine
