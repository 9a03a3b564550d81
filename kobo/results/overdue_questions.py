"""Market questions that wait for prices: the table of those that are overdue, and which are settled."""

from contextlib import suppress

from kobo.base.folder import Folder
from kobo.results.expectations import Suite
from kobo.results.table import Column, Table
from kobo.scoring.credibility.running_sums import MOMENT
from kobo.warehouse.snapshot import SnapshotDamaged, open_snapshot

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


def settled_questions(folder: Folder) -> set[str]:
    """The questions that have an outcome in the last snapshot, and so need no more prices.

    A damaged snapshot counts as none, so that it cannot stop the refresh that will replace it.
    """
    with suppress(SnapshotDamaged):
        if snapshot := open_snapshot(folder):
            return set(snapshot.table("questions", ["question", "outcome"]).dropna()["question"])
    return set()
