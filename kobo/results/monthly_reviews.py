"""The table of each agent's score, verdict and credit as they were known at the end of each month."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta

import pandas as pd

from kobo.results.expectations import Suite
from kobo.results.table import Column, Table
from kobo.scoring.running_sums import MOMENT

MONTHLY_REVIEWS = Table(
    "monthly_reviews",
    "Each agent's score, verdict and credit as they were known at a month's end, in UTC.",
    [
        Column("month", MOMENT, "The month, as its first day.", is_promised=True),
        Column("agent", "str", "An agent that had made a call, or been reviewed, by then.", is_promised=True),
        Column("score", float, "Its credibility as of the last day. Empty if unrated.", is_promised=True),
        Column("low", float, "The lower end of the score's interval."),
        Column("high", float, "The upper end of the score's interval."),
        Column("n", int, "How many of its calls had a grade by then."),
        Column("verdict", "str", "What the report said: keep, drop, or cannot tell yet.", is_promised=True),
        Column("reason", "str", "Why it had that verdict."),
        Column("credit", float, "Its mean Shapley value in the skill game, up to then.", is_promised=True),
        Column("computed_at", MOMENT, "When this row was computed, from the ledger as it then stood."),
    ],
    key=["month", "agent"],
    checks=Suite(required=["month", "agent", "verdict"], shares=["score"], ordered=[("low", "high")]),
)


def last_ended_month(moment: datetime) -> date:
    return (moment.astimezone(UTC).date().replace(day=1) - timedelta(days=1)).replace(day=1)


def end_of(month: date) -> datetime:
    """The first moment of the next month, as a naive datetime in UTC."""
    return (pd.Timestamp(month) + pd.offsets.MonthBegin()).to_pydatetime()


def review_of(month: date, report_at_its_end: pd.DataFrame, now: datetime) -> pd.DataFrame:
    """A month's rows, from `agent_report` as it stood at the month's end."""
    rows = report_at_its_end.rename(columns={"credibility": "score"})
    return MONTHLY_REVIEWS.frame(rows.assign(month=pd.Timestamp(month), computed_at=now))


def with_months_replaced(stored: pd.DataFrame, months: Iterable[date], rows: pd.DataFrame) -> pd.DataFrame:
    kept = stored[~stored["month"].isin([pd.Timestamp(month) for month in months])]
    return pd.concat([kept, rows]).sort_values("month", kind="stable", ignore_index=True)
