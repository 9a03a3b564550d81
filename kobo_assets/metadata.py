"""What a person sees of an asset in Dagster: its columns, size, key figures, a few rows and a plot."""

import base64
import math
from collections.abc import Iterable, Sequence
from typing import Any

import dagster as dg

from kobo.results.table import Column, Highlights
from kobo.settings import Settings
from kobo.warehouse.raw_columns import RawColumn
from kobo.warehouse.store import Warehouse, quoted

Metadata = dict[str, Any]

PREVIEW_ROWS = 10
_CELL_CHARACTERS = 160
# Dagster's log outlives an erasure from the ledger, so it gets ids and figures and no prose.
_PROSE_COLUMNS = (
    *("text", "prompt", "response", "draft", "final", "final_text", "reason", "rationale", "evidence"),
    *("reviewer", "decided_by"),
)
_AS_THEY_ARE = ("DOUBLE", "BIGINT", "INTEGER", "BOOLEAN")


def schema_metadata(columns: Iterable[Column | RawColumn]) -> Metadata:
    """The declared columns, which Dagster shows even before the table is first built."""
    shown = [dg.TableColumn(each.name, each.sql_type, each.description) for each in columns]
    return {"dagster/column_schema": dg.TableSchema(shown)}


def table_metadata(warehouse: Warehouse, table: str, highlights: Highlights, settings: Settings) -> Metadata:
    """The row count, key figures and preview of a warehouse table, without its columns of free text."""

    def select(expressions: Iterable[str], ending: str = "") -> list[tuple]:
        sql = f"select {', '.join(expressions)} from {quoted(table)} where {highlights.rows} {ending}"
        method = {"method": settings.credibility.method} if "$method" in sql else {}
        return warehouse.connection.execute(sql, method).fetchall()

    whole = warehouse.connection.table(table)
    types = {
        name: str(type_)
        for name, type_ in zip(whole.columns, whole.types, strict=True)
        if name not in _PROSE_COLUMNS or name in highlights.own_prose
    }
    # DuckDB turns moments into text, since Python cannot hold an infinite one.
    cells = [quoted(name) + ("" if type_ in _AS_THEY_ARE else "::VARCHAR") for name, type_ in types.items()]
    order = highlights.order and f"order by {highlights.order}"
    rows = select([*cells, *(highlights.figure_by_row or ())], f"{order} limit {PREVIEW_ROWS}")
    figures: dict[str, float | None] = {}
    if highlights.figures:
        figures |= dict(zip(highlights.figures, select(highlights.figures.values())[0], strict=True))
    if highlights.figure_by_row:
        figures |= {row[-2]: row[-1] for row in rows if row[-1] is not None}
    known = {name: value for name, value in figures.items() if value is not None and math.isfinite(value)}
    return known | {
        "dagster/row_count": warehouse.count(table),
        "preview": table_value(types, [row[: len(types)] for row in rows]),
    }


def rows_metadata(count: int, columns: Sequence[str], first_rows: Iterable[Sequence[object]]) -> Metadata:
    """A row count and a preview, for an asset that is no table of the warehouse."""
    return {"dagster/row_count": count, "preview": small_table(columns, list(first_rows))}


def small_table(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> dg.MetadataValue:
    """Rows under these columns, whose types are taken from their values."""
    return table_value({name: _type_of([row[n] for row in rows]) for n, name in enumerate(columns)}, rows)


def table_value(types: dict[str, str], rows: Iterable[Sequence[object]]) -> dg.MetadataValue:
    """Rows under columns of these types. Dagster draws cells as plain text, so markup does nothing."""
    records = [dg.TableRecord(dict(zip(types, map(_cell, row), strict=True))) for row in rows]
    return dg.MetadataValue.table(records, dg.TableSchema([dg.TableColumn(*each) for each in types.items()]))


def plot_metadata(png: bytes | None) -> Metadata:
    if png is None:
        return {}
    return {"plot": dg.MetadataValue.md(f"![plot](data:image/png;base64,{base64.b64encode(png).decode()})")}


def _type_of(values: Sequence[object]) -> str:
    for kind, name in ((bool, "BOOLEAN"), (int, "BIGINT"), (float, "DOUBLE")):
        if any(isinstance(value, kind) for value in values):
            return name
    return "VARCHAR"


def _cell(value: object) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    text = f"{value:.6g}" if isinstance(value, float) else str(value)
    # The middle goes, since a path ends in its file's name.
    half = _CELL_CHARACTERS // 2
    return text if len(text) <= _CELL_CHARACTERS else f"{text[:half]}…{text[-half:]}"
