"""Adding derived columns to a table: nested fields, joined columns, `--set` values and tags."""

from contextlib import suppress
from typing import Any

import orjson

from kobo.base.errors import unknown_name
from kobo.importers.files.cell_text import cell_text
from kobo.importers.files.json_rows import decode
from kobo.importers.options import ImportOptions
from kobo.importers.tables.header import folded, is_derived
from kobo.importers.tables.schemas import Schema
from kobo.importers.tables.table import Table
from kobo.records.context import dimension_name
from kobo.records.refusals import Refusal

_DEEPEST_PATH = 3
_ROWS_SEARCHED = 20


def add_named_columns(table: Table, schema: Schema, options: ImportOptions) -> None:
    """Add the columns that `--set`, `--map` and `--tag` ask for, and assign them to their fields."""
    header, tags = set(map(folded, table.names)), {folded(name) for name in options.tags}
    for field, value in options.values.items():
        if field not in schema.columns and folded(field) not in tags:
            raise Refusal(f"--set takes FIELD=VALUE. {unknown_name('field', field, schema.columns)}")
        place = table.add(field, [value] * len(table))
        if field in schema.columns:
            table.places[field] = place
            table.given.add(field)
    for name, field in options.mapping.items():
        if field and field not in table.given and is_derived(name) and folded(name) not in header:
            table.places[field] = table.add(name, column_named(table, name))
    for name in options.tags:
        found = _place_of(table, name)
        place = table.add(name, column_named(table, name)) if found is None else found
        if dimension := dimension_name(name):
            table.places[dimension] = place
        else:
            table.tags[name] = place


def column_named(table: Table, name: str) -> list[str]:
    """Return the cells of a column, of a field nested in one, or of several columns joined by +."""
    if (place := _place_of(table, name)) is not None:
        return table.columns[place]
    if name == "#1":
        return table.columns[0]
    if "+" in name:
        parts = [column_named(table, part.strip()) for part in name.split("+")]
        return ["/".join(cells) if all(map(str.strip, cells)) else "" for cells in zip(*parts, strict=True)]
    steps = name.split(".")
    for length in range(len(steps) - 1, 0, -1):
        if (place := _place_of(table, ".".join(steps[:length]))) is not None:
            inner = {cell: _nested(cell, steps[length:]) for cell in set(table.columns[place])}
            if any(inner.values()):
                return [inner[cell] for cell in table.columns[place]]
    raise Refusal(
        f"{table.path}: {unknown_name('column', name, [*filter(None, table.names), *nested_names(table)])}"
    )


def nested_names(table: Table) -> list[str]:
    """Return the dotted names, as `--map` takes them, of the scalars inside cells that hold JSON objects."""
    names: dict[str, None] = {}

    def search(name: str, value: Any, depth: int) -> None:
        if isinstance(value, dict) and depth < _DEEPEST_PATH:
            for key, inner in value.items():
                search(f"{name}.{key}", inner, depth + 1)
        elif depth and not isinstance(value, dict | list):
            names[name] = None

    for name, cells in zip(table.names, table.columns, strict=True):
        for cell in cells[:_ROWS_SEARCHED]:
            search(name, _parsed_if_nested(cell), 0)
    return list(names)


def _place_of(table: Table, name: str) -> int | None:
    # The last column of a name wins, so that a value from --set overrides the file's own column.
    places = {folded(each): place for place, each in enumerate(table.names) if each}
    return places.get(folded(name))


def _nested(cell: str, steps: list[str]) -> str:
    value: Any = cell
    for step in steps:
        value = _parsed_if_nested(value)
        if isinstance(value, list):
            value = dict(zip(map(str, range(len(value))), value, strict=True))
        value = value.get(step) if isinstance(value, dict) else None
    return orjson.dumps(value).decode() if isinstance(value, dict | list) else cell_text(value)


def _parsed_if_nested(value: Any) -> Any:
    """Parse a cell that holds a JSON object or list. Return any other value as it is."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return decode(value)
    return value
