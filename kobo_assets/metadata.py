"""What a person sees of an asset in Dagster: its columns, its size, its first rows and a plot."""

import base64
import math
from collections.abc import Iterable, Sequence
from typing import Any

import dagster as dg

from kobo.results.table import Table
from kobo.warehouse.store import Warehouse, quoted

Metadata = dict[str, Any]

PREVIEW_ROWS = 10
_CELL_CHARACTERS = 40
# Dagster's log outlives an erasure from the ledger, so it gets ids and figures and no prose.
_PROSE_COLUMNS = ("text", "final_text", "reason", "rationale", "prompt", "draft", "reviewer", "decided_by")


def schema_metadata(table: Table) -> Metadata:
    """The declared columns, which Dagster shows even before the table is first built."""
    columns = [dg.TableColumn(each.name, each.sql_type, each.description) for each in table.columns]
    return {"dagster/column_schema": dg.TableSchema(columns)}


def table_metadata(warehouse: Warehouse, table: str) -> Metadata:
    """The row count and a preview of a warehouse table, without its columns of free text."""
    whole = warehouse.connection.table(table)
    types = {name: str(type_) for name, type_ in zip(whole.columns, whole.types, strict=True)}
    columns = [name for name in types if name not in _PROSE_COLUMNS]
    # DuckDB turns all but floats into text, since Python cannot hold an infinite date.
    cells = [quoted(name) + ("" if types[name] == "DOUBLE" else "::VARCHAR") for name in columns]
    rows = whole.limit(PREVIEW_ROWS).project(", ".join(cells)).fetchall()
    return rows_metadata(warehouse.count(table), columns, rows)


def rows_metadata(count: int, columns: Sequence[str], first_rows: Iterable[Sequence[object]]) -> Metadata:
    """A row count and a preview. Dagster draws the cells as plain text, so markup in them does nothing."""
    records = [dg.TableRecord(dict(zip(columns, map(_cell, row), strict=True))) for row in first_rows]
    schema = dg.TableSchema([dg.TableColumn(name) for name in columns])
    return {"dagster/row_count": count, "preview": dg.MetadataValue.table(records, schema)}


def plot_metadata(png: bytes | None) -> Metadata:
    if png is None:
        return {}
    return {"plot": dg.MetadataValue.md(f"![plot](data:image/png;base64,{base64.b64encode(png).decode()})")}


def _cell(value: object) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    text = f"{value:.6g}" if isinstance(value, float) else str(value)
    return text if len(text) <= _CELL_CHARACTERS else text[:_CELL_CHARACTERS] + "…"
