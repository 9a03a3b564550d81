"""The declaration of a result table: its name, description, columns, key and checks.

Each table is declared once, beside the function that builds it. Its typed frame, its Great Expectations
suite, its Dagster asset's description and schema, and its entry in docs/reference.md all come from that.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from kobo.results.expectations import Suite
from kobo.results.frames import typed_frame
from kobo.scoring.running_sums import MOMENT

_SQL_TYPES: dict[object, str] = {
    "str": "VARCHAR",
    float: "DOUBLE",
    int: "BIGINT",
    bool: "BOOLEAN",
    MOMENT: "TIMESTAMP",
    list: "DOUBLE[]",
}


@dataclass(frozen=True)
class Column:
    name: str
    # "str", float, int, bool, MOMENT, or list for a list of numbers.
    type: object
    description: str
    # A promised column is listed in docs/reference.md, and must stay in every later release.
    is_promised: bool = False

    @property
    def sql_type(self) -> str:
        return _SQL_TYPES[self.type]


@dataclass(frozen=True)
class Highlights:
    """What a person sees first of a table: a few rows, and figures that are plotted from run to run.

    All are SQL over the table's columns. In them, `$method` is the credibility method in force.
    """

    # The order of the preview, such as "date desc".
    order: str = ""
    # Which rows the preview and the figures take in.
    rows: str = "true"
    # An aggregate for each figure, by its name.
    figures: Mapping[str, str] = field(default_factory=dict)
    # A figure for each previewed row: its name and its value.
    figure_by_row: tuple[str, str] | None = None
    # Columns such as `reason` are not previewed, since users' prose may be in them. These hold KOBO's own.
    own_prose: Sequence[str] = ()


@dataclass(frozen=True)
class Table:
    name: str
    description: str
    columns: Sequence[Column]
    # The columns whose values together are checked to be unique.
    key: Sequence[str] = ()
    checks: Suite = field(default_factory=Suite)
    highlights: Highlights = field(default_factory=Highlights)

    def __post_init__(self) -> None:
        if not self.suite.columns:
            raise ValueError(f"Give {self.name} a key or some checks. No table is published unchecked.")
        if unknown := [name for name in self.suite.columns if name not in self.column_names]:
            raise ValueError(f"The key or checks of {self.name} name no column of it: {', '.join(unknown)}.")

    @property
    def column_names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def suite(self) -> Suite:
        """The checks, with the uniqueness of the key among them."""
        return replace(self.checks, unique=self.key)

    def frame(self, rows: Any) -> pd.DataFrame:
        """A frame with exactly these columns and types, from anything that `pd.DataFrame` accepts."""
        types = {each.name: object if each.type is list else each.type for each in self.columns}
        return typed_frame(rows, types)

    def require_columns(self, frame: pd.DataFrame) -> None:
        """Raise ValueError unless the frame has the declared columns, in their order."""
        if list(frame.columns) != self.column_names:
            raise ValueError(
                f"{self.name} was built with the columns {', '.join(frame.columns)}, "
                f"but is declared with {', '.join(self.column_names)}."
            )
