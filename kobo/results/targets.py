"""Tables that compare figures with their targets. With too little data a figure neither passes nor fails."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from kobo.results.expectations import Suite
from kobo.results.table import Column, Highlights, Table

PASS, FAIL, NOT_ENOUGH_DATA = "pass", "fail", "not enough data"
# There are enough cases, but the figure's interval reaches both sides of its target.
TOO_CLOSE = "too close to call"
_COLUMNS = [
    Column("check", "str", "The figure that is checked."),
    Column(
        "status", "str", "pass, fail, too close to call (the interval spans the limit), or not enough data."
    ),
    Column("value", float, "The figure's value."),
    Column("low", float, "The lower end of its interval, if it has one."),
    Column("high", float, "The upper end of its interval, if it has one."),
    Column("rule", "str", "How the value should compare with the limit, such as at most."),
    Column("limit", float, "The target."),
    Column("n", int, "How many cases the value rests on."),
]


def target_table(name: str, description: str) -> Table:
    """Declare a table that has a row for each figure and its target."""
    missed_first = Highlights(order=f"status <> '{FAIL}', n desc", figure_by_row=('"check"', "value"))
    return Table(name, description, _COLUMNS, ["check"], Suite(required=["status", "limit"]), missed_first)


def against_target(
    check: str,
    value: float,
    n: int,
    least_n: int,
    *,
    at_least: float | None = None,
    at_most: float | None = None,
) -> dict[str, object]:
    """The row for one figure. It needs `least_n` cases to pass or fail."""
    is_met = (at_least is None or value >= at_least) and (at_most is None or value <= at_most)
    rule, limit = ("at most", at_most) if at_least is None else ("at least", at_least)
    status = NOT_ENOUGH_DATA if n < least_n else PASS if is_met else FAIL
    return {"check": check, "status": status, "value": value, "rule": rule, "limit": limit, "n": n}


def describe_target(row: Mapping[Any, Any]) -> str:
    """One row of such a table as a sentence."""
    has_interval = pd.notna(row.get("low")) and pd.notna(row.get("high"))
    interval = f" ({row['low']:.3g} to {row['high']:.3g})" if has_interval else ""
    cases = f"{row['n']:,} case{'s' * (row['n'] != 1)}"
    doubt = "" if row["status"] in (PASS, FAIL) else f"{row['status'].capitalize()}: "
    return (
        f"{doubt}{row['check']} is {row['value']:.3g}{interval} over {cases}, "
        f"and should be {row['rule']} {row['limit']:g}."
    )
