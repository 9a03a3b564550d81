"""The table of how often people overrule each agent, and whether they were right to."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from kobo.records.context import CONTEXT_DIMENSIONS
from kobo.results.credibility.scorer import Scorer
from kobo.results.expectations import Suite
from kobo.results.table import Column, Highlights, Table
from kobo.scoring.credibility.overrides import count_overrides
from kobo.scoring.credibility.track_records import Reviews
from kobo.scoring.running_sums import MOMENT, days
from kobo.settings import OverrideSettings

_MONTH_DAYS = 30

OVERRIDE_RATES = Table(
    "override_rates",
    "How often people overrule each agent, and how often they were right to.",
    [
        Column("agent", "str", "The agent's name."),
        Column("reviews", int, "Its reviews in the last `overrides.window_days` days."),
        Column("overrides", int, "How many of them overruled it."),
        Column("rate", float, "Overrides as a share of reviews."),
        Column("factor", float, "What the multi_factor method multiplies its score by."),
        Column("overrides_checked", int, "How many overrides have an outcome."),
        Column("person_right_rate", float, "The share of those in which the person was right."),
        Column("is_persistent", bool, "Whether the rate was high in each of the last few months."),
        Column("concentrated_in", "str", "The contexts in which the overrides cluster, as name=value."),
    ],
    key=["agent"],
    checks=Suite(shares=["rate", "factor", "person_right_rate"], ordered=[("overrides", "reviews")]),
    highlights=Highlights(order="rate desc", figure_by_row=("'override rate of ' || agent", "rate")),
)


def override_rates(scorer: Scorer, review_versions: pd.DataFrame, now: datetime) -> pd.DataFrame:
    settings = scorer.settings.overrides
    is_recent = review_versions["reviewed_at"] > now - timedelta(days=settings.window_days)
    rows = []
    for agent, reviews in review_versions[is_recent & review_versions["counts_until"].isna()].groupby(
        "agent"
    ):
        counted = count_overrides(scorer.reviews(agent), np.array([now], MOMENT), settings)
        overrides = reviews[reviews["verdict"] == "overridden"]
        rows.append(
            {
                "agent": agent,
                "reviews": counted.reviews[0],
                "overrides": len(overrides),
                "rate": counted.rate[0],
                "factor": counted.factor[0],
                "overrides_checked": overrides["person_grade"].count(),
                "person_right_rate": overrides["person_grade"].mean(),
                "is_persistent": _is_persistent(scorer.reviews(agent), now, settings),
                "concentrated_in": _concentration(reviews, overrides, settings),
            }
        )
    return OVERRIDE_RATES.frame(rows).sort_values("rate", ascending=False, ignore_index=True)


def _is_persistent(reviews: Reviews, now: datetime, settings: OverrideSettings) -> bool:
    """Whether the override rate was above the flagging rate in each of the last few months."""
    month_ends = np.datetime64(now, "us") - days(_MONTH_DAYS) * np.arange(settings.flag_months)[::-1]
    months = count_overrides(reviews, month_ends, settings, _MONTH_DAYS)
    return bool(months.reviews.sum() >= settings.min_reviews and (months.rate > settings.flag_rate).all())


def _concentration(reviews: pd.DataFrame, overrides: pd.DataFrame, settings: OverrideSettings) -> str | None:
    """The contexts that hold an outsized share of the overrides, as name=value, or None."""
    if len(reviews) < settings.min_reviews or len(overrides) < settings.flag_context_overrides:
        return None
    found = []
    for dimension in CONTEXT_DIMENSIONS:
        for value, count in overrides[dimension].value_counts().items():
            share = count / len(overrides)
            # A context with as large a share of all the reviews is merely where the agent works.
            if share >= settings.flag_context_share and share > (reviews[dimension] == value).mean():
                found.append(f"{dimension}={value}")
    return ", ".join(found) or None
