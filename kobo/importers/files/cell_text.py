"""Converting typed values to the text that a CSV file would hold, so that one parser serves every format."""

import json
from collections.abc import Iterator, Mapping
from datetime import date, time
from decimal import Decimal
from enum import Enum

import numpy as np

from kobo.records.refusals import BadValue

# Each row's number in its file, and its cells.
Rows = Iterator[tuple[int, list[str]]]


class UnstoredFormula(str):
    """The text of a workbook's formula whose value was never computed and saved."""


def cell_text(value: object) -> str:
    """Return a value as the text of a CSV cell. Lists and mappings become JSON."""
    if isinstance(value, Enum):
        return cell_text(value.value)
    if isinstance(value, str):
        return str(value)
    # pandas' NA and NaT are recognised by their type's name, to avoid importing pandas.
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, int | float | Decimal | np.number):
        return str(value).removesuffix(".0")
    if isinstance(value, np.datetime64):
        return "" if np.isnat(value) else str(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Mapping):
        return json.dumps({cell_text(k): cell_text(v) for k, v in value.items()}, ensure_ascii=False)
    if isinstance(value, np.ndarray):
        return cell_text(value.tolist())
    if isinstance(value, list | tuple):
        return json.dumps([cell_text(each) for each in value], ensure_ascii=False)
    raise BadValue(f"is a {type(value).__name__}, which a record cannot hold")
