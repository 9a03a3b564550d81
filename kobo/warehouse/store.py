"""Locking and opening the warehouse file, and reading and writing its tables as DataFrames."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime

import duckdb
import pandas as pd
import pyarrow as pa
from filelock import FileLock, Timeout
from tenacity import retry, retry_if_exception, stop_after_delay, wait_fixed

from kobo.base.folder import Folder

# How long to wait for the file. After a run is killed, its orphaned dbt process holds it for some seconds.
_ORPHAN_SECONDS = 120
_DATED = {
    **dict.fromkeys(("calls", "decisions"), ("known_at",)),
    **dict.fromkeys(("grades", "outcomes"), ("known_at", "resolved_at")),
}


@contextmanager
def warehouse_lock(folder: Folder, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Hold the warehouse's lock, calling `on_wait` first if something else has it.

    DuckDB allows one writing process, and no reader beside it. So a run holds this lock from start to end,
    including while dbt runs.
    """
    lock = FileLock(folder.warehouse_lock_file, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        on_wait()
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def is_refreshing(folder: Folder) -> bool:
    """Whether something holds the warehouse's lock."""
    try:
        with FileLock(folder.warehouse_lock_file, blocking=False):
            return False
    except Timeout:
        return True


def quoted(name: str) -> str:
    """Quote a table's or a column's name for use in SQL."""
    return '"' + name.replace('"', '""') + '"'


class Warehouse:
    """An open connection to the warehouse. Its timestamps are in UTC, with no zone attached."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.connection = connection

    def has(self, table: str) -> bool:
        # Listing the catalogue instead would make DuckDB resolve the query of every view.
        try:
            self.connection.table(quoted(table))
        except duckdb.CatalogException:
            return False
        return True

    def read(self, table: str, *columns: str) -> pd.DataFrame:
        return self.query(f"select {', '.join(map(quoted, columns)) or '*'} from {quoted(table)}")

    def query(self, sql: str, *parameters: object) -> pd.DataFrame:
        return self.connection.sql(sql, params=parameters).to_arrow_table().to_pandas(date_as_object=False)

    def count(self, table: str) -> int:
        return self.connection.execute(f"select count(*) from {quoted(table)}").fetchall()[0][0]

    def write(self, table: str, frame: pd.DataFrame) -> None:
        """Create the table from `frame`, replacing any table of that name."""
        self.connection.register("incoming", pa.Table.from_pandas(frame, preserve_index=False))
        try:
            self.connection.execute(f"create or replace table {quoted(table)} as select * from incoming")
        finally:
            self.connection.unregister("incoming")

    def coming_due(self) -> dict[str, datetime]:
        """The questions with a record that is dated after the load, each with the first such moment."""
        dated = " union all ".join(
            f"select question, {column} as moment from raw_{name}"
            for name, columns in _DATED.items()
            for column in columns
        )
        sql = f"select question, min(moment) from ({dated}) where moment > ? group by question"
        return dict(self.connection.execute(sql, [self.now()]).fetchall())

    def now(self) -> datetime:
        """Return the time at which the ledger was loaded. Every step of a run uses it as the present."""
        return self.connection.execute("select now from run_context").fetchall()[0][0]


def _is_held_elsewhere(error: BaseException) -> bool:
    return isinstance(error, duckdb.IOException) and "lock" in str(error).lower()


# A decorator that retries for as long as another process has the DuckDB file locked.
_retry_while_locked = retry(
    retry=retry_if_exception(_is_held_elsewhere),
    stop=stop_after_delay(_ORPHAN_SECONDS),
    wait=wait_fixed(0.25),
    reraise=True,
)


@contextmanager
def open_warehouse(folder: Folder) -> Iterator[Warehouse]:
    """Connect to the warehouse, creating it if needed. The caller must hold `warehouse_lock`."""
    with _retry_while_locked(duckdb.connect)(folder.warehouse_file) as connection:
        yield Warehouse(connection)


def delete_warehouse(folder: Folder) -> None:
    """Delete the warehouse, so that the next load reads the whole ledger.

    The caller must hold `warehouse_lock`.
    """
    folder.warehouse_file.with_suffix(".duckdb.wal").unlink(missing_ok=True)
    folder.warehouse_file.unlink(missing_ok=True)
