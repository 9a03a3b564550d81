"""Market questions that wait for prices: the table of those that are overdue, and which are settled."""

from contextlib import suppress
from datetime import datetime

import numpy as np
import pandas as pd

from kobo.base.folder import Folder
from kobo.results.expectations import Suite
from kobo.results.table import Column, Table
from kobo.scoring.running_sums import MOMENT
from kobo.warehouse.snapshot import SnapshotDamaged, open_snapshot

# The slack before a question is overdue, which allows for holidays and for the close to be published.
_GRACE_TRADING_DAYS, _HOLIDAY_SHARE = 2, 0.04

OVERDUE_QUESTIONS = Table(
    "overdue_questions",
    "Market questions that are overdue for want of a price, each with the date by which it was due.",
    [
        Column("question", "str", "The question's id."),
        Column("made_at", MOMENT, "When its latest open call was made."),
        Column("symbol", "str", "The ticker whose prices settle it."),
        Column("horizon_days", float, "Trading days from entry to exit."),
        Column("date", MOMENT, "The day by which prices should have settled it."),
    ],
    key=["question"],
    checks=Suite(required=["symbol", "date"]),
)


def find_overdue(calls: pd.DataFrame, questions: pd.DataFrame, now: datetime) -> pd.DataFrame:
    """Return the open market questions whose horizon should have ended by now."""
    called = calls[calls["state"] == "open"].groupby("question", as_index=False)["made_at"].max()
    asked = called.merge(questions[["question", "symbol", "horizon_days"]].dropna(), on="question")
    days = (
        np.ceil(asked["horizon_days"].to_numpy(float) * (1 + _HOLIDAY_SHARE)).astype(int)
        + _GRACE_TRADING_DAYS
    )
    due = np.busday_offset(asked["made_at"].to_numpy("datetime64[D]"), days, roll="forward")
    return asked.assign(date=due.astype("datetime64[us]"))[due < np.datetime64(now, "D")].reset_index(
        drop=True
    )


def settled_questions(folder: Folder) -> set[str]:
    """The questions that have an outcome in the last snapshot, and so need no more prices.

    A damaged snapshot counts as none, so that it cannot stop the refresh that will replace it.
    """
    with suppress(SnapshotDamaged):
        if snapshot := open_snapshot(folder):
            return set(snapshot.table("questions", ["question", "outcome"]).dropna()["question"])
    return set()
