"""Grading some rows of the ledger in a DuckDB that lives in memory, by dbt's own SQL. It takes no lock."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import duckdb
import pyarrow as pa

from kobo.ledger.reading import Reader
from kobo.settings import Settings
from kobo.warehouse.compiled_models import CompiledNode, build_whole
from kobo.warehouse.loading import load_rows
from kobo.warehouse.store import Warehouse


@contextmanager
def loaded_in_memory(
    reader: Reader, rows: Sequence[Any], settings: Settings, now: datetime
) -> Iterator[Warehouse]:
    """A warehouse whose raw tables hold these rows alone, which are as `Reader.batches` gives them."""
    # On so few rows, handing work to other threads takes longer than doing it.
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.execute("attach ':memory:' as warehouse; use warehouse")
        warehouse = Warehouse(connection)
        load_rows(reader, warehouse, [rows] if rows else [], settings, now)
        yield warehouse


def build_marts(
    warehouse: Warehouse, models: Iterable[CompiledNode], regime_versions: pa.Table, marts: Iterable[str]
) -> dict[str, pa.Table]:
    """Build every model, and return these."""
    warehouse.connection.from_arrow(regime_versions).create("regime_versions")
    for model in models:
        build_whole(warehouse, model)
    return {name: warehouse.connection.table(name).to_arrow_table() for name in marts}
