"""Printing data on stdout as a table, JSON or CSV, and everything else on stderr."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kobo.base.errors import KoboError
from kobo.cli.options import aimed_at_workspace

if TYPE_CHECKING:
    import pandas as pd
    from pydantic import BaseModel

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """A user's text with its control characters spelled out, so that it cannot drive the terminal."""
    return _CONTROL_CHARACTERS.sub(lambda match: repr(match[0])[1:-1], text)


def say(message: str) -> None:
    """Print progress, a warning or advice on stderr."""
    click.echo(printable(aimed_at_workspace(message)), err=True)


def print_frame(frame: "pd.DataFrame", output_format: str) -> None:
    if output_format == "json":
        click.echo(json.dumps(_json_rows(frame), indent=2, ensure_ascii=False))
    elif output_format == "csv":
        click.echo(frame.map(_csv_cell).to_csv(index=False, lineterminator="\n"), nl=False)
    else:
        click.echo(as_table(frame))


def print_record(record: "BaseModel", output_format: str) -> None:
    """Print one record: its readable text for the table format, and otherwise all of its fields."""
    import pandas as pd

    if output_format == "table":
        click.echo(printable(str(record)))
    elif output_format == "json":
        click.echo(record.model_dump_json(indent=2))
    else:
        print_frame(pd.DataFrame([record.model_dump(mode="json")]), output_format)


def write_new_csv(frame: "pd.DataFrame", path: Path) -> None:
    """Write a file for a spreadsheet. It never replaces a file, which someone may have filled in."""
    try:
        with path.open("x", encoding="utf-8-sig", newline="") as file:
            frame.map(_csv_cell).to_csv(file, index=False)
    except OSError as error:
        raise KoboError(f"Cannot write {path}: {error.strerror}.") from None


def as_table(frame: "pd.DataFrame") -> str:
    from pandas.api.types import is_numeric_dtype
    from tabulate import tabulate

    rows = [[_table_cell(value) for value in row] for row in frame.itertuples(index=False)]
    sides = ["right" if is_numeric_dtype(dtype) else "left" for dtype in frame.dtypes] if rows else None
    # Number parsing is off so that an agent named 007 keeps its name.
    return tabulate(rows, headers=list(frame.columns), disable_numparse=True, colalign=sides)


def _plain(value: Any) -> Any:
    """A cell as a JSON value. A timestamp with a zone becomes ISO 8601 in UTC, and one without a date."""
    import pandas as pd

    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 1:
        return [_plain(each) for each in value]
    if pd.isna(value):
        return None
    if isinstance(value, pd.Timestamp):
        return value.isoformat().replace("+00:00", "Z") if value.tzinfo else value.date().isoformat()
    return value.item() if hasattr(value, "item") else value


def _json_rows(frame: "pd.DataFrame") -> list[dict[str, Any]]:
    return [dict(zip(frame.columns, map(_plain, row), strict=True)) for row in frame.itertuples(index=False)]


def _csv_cell(value: Any) -> str:
    value = _plain(value)
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, str) and value.startswith(_FORMULA_STARTS):
        # A spreadsheet would run it as a formula.
        return f"'{value}"
    return "" if value is None else str(value)


def _table_cell(value: Any) -> str:
    if getattr(value, "tzinfo", None):
        return value.strftime("%Y-%m-%d %H:%M")
    value = _plain(value)
    if isinstance(value, float):
        return f"{value:,.1f}" if abs(value) >= 100 else f"{value:.4f}"
    return "" if value is None else printable(str(value)).replace("\n", " ")
