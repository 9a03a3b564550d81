"""Writing the "Tables" section of docs/reference.md from the columns that are declared as promised.

Run `python -m kobo_assets.table_reference docs/reference.md` after promising a column or changing its
description. A dbt mart promises a column with `config: {meta: {is_promised: true}}` in its .yml file.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import yaml

from kobo.results.monthly_reviews import MONTHLY_REVIEWS
from kobo_assets import dbt_project
from kobo_assets.discovery import table_steps

_SECTION = re.compile(r"^## Tables\n.*?(?=^## |\Z)", re.MULTILINE | re.DOTALL)
_OPENING = """## Tables

<!-- Do not edit this section. `python -m kobo_assets.table_reference docs/reference.md` writes it. -->

These columns are promised. The tables have more, which their assets describe in Dagster, and `kobo show`
lists the other tables. Moments are UTC.
"""


class Promise(NamedTuple):
    table: str
    description: str
    # Each promised column's description, by its name.
    columns: dict[str, str]


def promises() -> list[Promise]:
    """Every table that has a promised column, in order of name."""
    return sorted(each for each in (*_of_python_tables(), *_of_marts()) if each.columns)


def with_current_tables(page: str) -> str:
    """The page with its "Tables" section written afresh."""
    section = "\n".join([_OPENING, *map(_entry, promises())])
    return _SECTION.sub(lambda found: section + "\n" * (found.end() < len(page)), page)


def _of_python_tables() -> Iterator[Promise]:
    for table in [*(table for step in table_steps() for table in step.tables), MONTHLY_REVIEWS]:
        columns = {column.name: column.description for column in table.columns if column.is_promised}
        yield Promise(table.name, table.description, columns)


def _of_marts() -> Iterator[Promise]:
    for path in (Path(dbt_project.__path__[0]) / "models" / "marts").glob("*.yml"):
        for model in yaml.safe_load(path.read_text(encoding="utf-8"))["models"]:
            columns = {
                column["name"]: column["description"]
                for column in model["columns"]
                if column.get("config", {}).get("meta", {}).get("is_promised")
            }
            yield Promise(model["name"], model["description"], columns)


def _entry(promise: Promise) -> str:
    cells = {name: description.replace("|", r"\|") for name, description in promise.columns.items()}
    rows = "".join(f"| `{name}` | {cell} |\n" for name, cell in cells.items())
    return f"### `{promise.table}`\n\n{promise.description}\n\n| Column | Meaning |\n|---|---|\n{rows}"


if __name__ == "__main__":
    reference = Path(sys.argv[1])
    reference.write_text(with_current_tables(reference.read_text(encoding="utf-8")), encoding="utf-8")
