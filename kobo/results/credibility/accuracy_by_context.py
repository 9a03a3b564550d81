"""The table of each agent's accuracy in each regime, variant and context."""

import pandas as pd

from kobo.records.context import CONTEXT_DIMENSIONS
from kobo.results.credibility.track_records import tag_columns
from kobo.results.expectations import Suite
from kobo.results.table import Column, Highlights, Table
from kobo.scoring.intervals import wilson_interval
from kobo.settings import Settings

ACCURACY_BY_CONTEXT = Table(
    "accuracy_by_context",
    "Each agent's plain accuracy in each regime, variant and value of context.",
    [
        Column("agent", "str", "The agent's name."),
        Column("dimension", "str", "regime, variant, a dimension of context, or a tag."),
        Column("value", "str", "The value that these calls have for it."),
        Column("accuracy", float, "The mean grade of these calls."),
        Column("low", float, "The lower end of its interval."),
        Column("high", float, "The upper end of its interval."),
        Column("n", int, "How many graded calls there are."),
        Column("effective_n", float, "How many independent observations they are worth."),
    ],
    checks=Suite(
        required=["agent", "accuracy"], shares=["accuracy", "low", "high"], ordered=[("low", "high")]
    ),
    highlights=Highlights(order="n desc, agent"),
)


def accuracy_by_context(graded_calls: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    cuts = {name: graded_calls[name] for name in ("regime", "variant", *CONTEXT_DIMENSIONS)}
    cuts |= tag_columns(graded_calls["tags"])
    parts = [
        graded_calls.groupby(["agent", values.rename("value")])
        .agg(accuracy=("grade", "mean"), n=("grade", "size"), effective_n=("share", "sum"))
        .reset_index()
        .assign(dimension=dimension)
        for dimension, values in cuts.items()
        if dimension == "regime" or values.count()
    ]
    table = pd.concat(parts, ignore_index=True)
    low, high = wilson_interval(table["accuracy"], table["effective_n"], settings.credibility.interval_level)
    table = ACCURACY_BY_CONTEXT.frame(table.assign(low=low, high=high))
    return table.sort_values(["agent", "dimension", "value"], ignore_index=True)
