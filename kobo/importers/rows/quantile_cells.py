"""Gathering a row's quantiles, which may stand in several cells, into the one field of its call."""

from collections.abc import Iterable, Mapping
from typing import Any

from kobo.importers.cells.levels import level_named
from kobo.records.forecast_values import (
    MEDIAN,
    by_level,
    check_quantiles,
    first_crossing,
    range_levels,
    stored_quantiles,
)
from kobo.records.refusals import BadValue, FieldRefusal
from kobo.records.typed_records import Fields

_OF_A_RANGE = ("lower", "upper", "level")


def quantile_fields(fields: Iterable[str]) -> list[str]:
    """Those of a row's fields that `gather_quantiles` replaces."""
    return [field for field in fields if field in (*_OF_A_RANGE, "value") or level_named(field)]


def gather_quantiles(values: Fields, fields: Iterable[str]) -> None:
    """Replace these fields of a row with `quantiles`, or raise `FieldRefusal` for the one at fault."""
    cells = {field: values.pop(field) for field in fields if field in values}
    levels = _levels_of(cells)
    quantiles = by_level(values.get("quantiles", {}))
    for field, level in levels.items():
        if quantiles.setdefault(level, cells[field]) != cells[field]:
            raise FieldRefusal(field, cells[field], f"is a second value at level {level:g}")
    if not levels:
        return
    field_at = {MEDIAN: "estimate"} if "estimate" in values and MEDIAN not in quantiles else {}
    field_at |= {level: field for field, level in levels.items()}
    field = next(iter(levels))
    try:
        values["quantiles"] = stored_quantiles(quantiles)
        whole = by_level(values["quantiles"], values.get("estimate"))
        if crossed := first_crossing(whole):
            low, high = crossed
            field = field_at.get(high, "quantiles")
            below = "estimate" if field_at.get(low) == "estimate" else f"value at level {low:g}"
            raise BadValue(f"is below the {below}, {whole[low]:g}, so the quantiles are crossed")
        check_quantiles(whole)
    except BadValue as error:
        raise FieldRefusal(field, cells.get(field, values.get(field)), str(error)) from None


def _levels_of(cells: Mapping[str, Any]) -> dict[str, float]:
    levels = {field: level for field in cells if (level := level_named(field))}
    if needing := [field for field in ("lower", "upper", "value") if field in cells]:
        if "level" not in cells:
            raise FieldRefusal(needing[0], cells[needing[0]], "needs its level, such as level=0.8")
        try:
            ends = dict(zip(_OF_A_RANGE, range_levels(cells["level"]), strict=False))
        except BadValue as error:
            raise FieldRefusal("level", cells["level"], str(error)) from None
        levels |= {field: ends.get(field, cells["level"]) for field in needing}
    return levels
