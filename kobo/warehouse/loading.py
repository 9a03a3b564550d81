"""Copying what is new in the ledger into the warehouse's raw tables, one for each type of record."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import pandas as pd
import pyarrow as pa

from kobo.base.clock import naive_utc
from kobo.ledger.audit_chain import GENESIS_HASH, RowSet
from kobo.ledger.reading import ERASE, IMPORT, UNDO, Reader
from kobo.ledger.store import Ledger
from kobo.records.ledger_schema import WAREHOUSE_TYPES
from kobo.settings import Settings
from kobo.warehouse.lookup_tables import (
    describe_new_options,
    link_aliases,
    spell_new_answers,
    spelling_version,
)
from kobo.warehouse.market_tables import list_symbols, time_market_values
from kobo.warehouse.raw_columns import RAW_TABLES, SQL_TYPES, raw_table
from kobo.warehouse.store import Warehouse, quoted

_BATCH_SCHEMA = pa.schema(
    [
        ("row_id", pa.int64()),
        ("entry_id", pa.int64()),
        ("kind", pa.string()),
        ("known_at", pa.string()),
        ("is_correction", pa.bool_()),
        ("body", pa.large_string()),
    ]
)


@dataclass(frozen=True)
class Loaded:
    entry_id: int
    new_rows: int
    is_rebuilt: bool


def load_ledger(ledger: Ledger, warehouse: Warehouse, settings: Settings, models: str = "") -> Loaded:
    """Bring the raw tables up to the ledger's newest entry, in one transaction.

    The warehouse must be new, or have had all of dbt's models built since its last load. `models` names
    their version.
    """
    connection = warehouse.connection
    with ledger.read() as reader:
        head = reader.head()
        # Taken after the read began, so that nothing read was recorded later than `now`.
        now = naive_utc(ledger.clock())
        connection.begin()
        try:
            last_entry, last_row = _resume_point(reader, warehouse)
            load_rows(
                reader, warehouse, reader.batches(last_row), settings, now, models, last_entry, last_row
            )
            connection.commit()
        except BaseException:
            connection.rollback()
            raise
    return Loaded(
        entry_id=head.id if head else 0,
        new_rows=(head.next_row - 1 if head else 0) - last_row,
        is_rebuilt=not last_entry,
    )


def load_rows(
    reader: Reader,
    warehouse: Warehouse,
    batches: Iterable[Sequence[Any]],
    settings: Settings,
    now: datetime,
    models: str = "",
    last_entry: int = 0,
    last_row: int = 0,
) -> None:
    """Add these rows to raw tables that hold the ledger up to this entry and row, or else to new ones."""
    if not last_entry:
        _create_tables(warehouse)
    for batch in batches:
        _insert(warehouse, batch)
    _note_imports(reader, warehouse, last_entry)
    spell_new_answers(warehouse, last_row)
    describe_new_options(warehouse, last_row)
    has_lost_rows = _delete_removed(reader, warehouse, last_entry)
    has_parted_ids = link_aliases(warehouse)
    time_market_values(warehouse, last_row)
    has_other_hours = list_symbols(warehouse, settings.market)
    rules = {
        "count_replays": settings.credibility.count_replays,
        "max_gap_days": settings.market.max_gap_days,
        "unit_jump": float(settings.market.unit_jump),
        "default_tolerance": settings.numbers.tolerance,
    }
    before = warehouse.read("run_context").iloc[0].to_dict() if last_entry else {"now": now}
    do_grades_stand = not (has_lost_rows or has_parted_ids or has_other_hours) and before["now"] <= now
    do_grades_stand &= rules.items() <= before.items()
    head = reader.head()
    context = {
        "now": now,
        "entry_id": head.id if head else 0,
        "entry_hash": head.hash if head else GENESIS_HASH,
        "layout": _layout(),
        "models": models,
        # dbt grades again only what has changed since, or everything if the row is 0.
        "graded_through_row": last_row if do_grades_stand else 0,
        "graded_at": before["now"],
        **rules,
    }
    warehouse.write("run_context", pd.DataFrame([context]))


def _layout() -> str:
    return json.dumps(
        [{name: record_type.fields for name, record_type in WAREHOUSE_TYPES.items()}, spelling_version()]
    )


def _resume_point(reader: Reader, warehouse: Warehouse) -> tuple[int, int]:
    """The last entry and row loaded, or zeros when the warehouse does not continue this ledger."""
    if not warehouse.has("run_context"):
        return 0, 0
    context = warehouse.read("run_context").iloc[0]
    entry = reader.entry(int(context["entry_id"]))
    if entry is None or entry.hash != context["entry_hash"] or context["layout"] != _layout():
        return 0, 0
    return entry.id, entry.next_row - 1


def _create_tables(warehouse: Warehouse) -> None:
    warehouse.connection.execute("create or replace table raw_imports (entry_id BIGINT)")
    for record_type in WAREHOUSE_TYPES.values():
        name = raw_table(record_type)
        columns = ", ".join(f"{quoted(each.name)} {each.sql_type}" for each in RAW_TABLES[name].columns)
        warehouse.connection.execute(f"create or replace table {name} ({columns})")


def _insert(warehouse: Warehouse, rows: Sequence[Sequence[Any]]) -> None:
    batch = pa.table(list(zip(*rows, strict=True)), schema=_BATCH_SCHEMA)
    warehouse.connection.register("batch", batch)
    for name in batch["kind"].unique().to_pylist():
        if record_type := WAREHOUSE_TYPES.get(name):
            shape = json.dumps({field: SQL_TYPES[type_] for field, type_ in record_type.fields.items()})
            warehouse.connection.execute(
                f"insert into {raw_table(record_type)} "
                "select row_id, entry_id, known_at::TIMESTAMP, is_correction, "
                f"unnest(from_json(body, '{shape}')) from batch where kind = ? and body is not null",
                [name],
            )
    warehouse.connection.unregister("batch")


def _note_imports(reader: Reader, warehouse: Warehouse, last_entry: int) -> None:
    imports = [entry.id for entry in reader.entries(IMPORT, after=last_entry)]
    warehouse.connection.execute("insert into raw_imports select unnest(?::BIGINT[])", [imports])
    # A call's origin goes by its entry, which for a restated one is an undo or an erasure.
    removals = reader.entries(UNDO, ERASE, after=last_entry)
    if restated := RowSet(span for entry in removals for span in entry.details.get("imported", ())).ranges:
        warehouse.connection.execute(
            "update raw_calls set origin = 'imported' where origin is null and row_id in (select unnest(?))",
            [list(RowSet(restated).ids())],
        )


def _delete_removed(reader: Reader, warehouse: Warehouse, last_entry: int) -> bool:
    removed = reader.removed_rows(after=last_entry)
    if not removed.ranges:
        return False
    warehouse.connection.register("removed", pa.table({"row_id": pa.array(removed.ids(), pa.int64())}))
    for record_type in WAREHOUSE_TYPES.values():
        warehouse.connection.execute(f"delete from {raw_table(record_type)} where row_id in (from removed)")
    warehouse.connection.unregister("removed")
    return True
