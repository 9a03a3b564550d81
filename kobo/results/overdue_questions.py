"""Market questions that wait for prices: the table of those that are overdue, and which are settled."""

from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from kobo.base.folder import Folder
from kobo.market.exchanges import how_to_state_exchange
from kobo.results.expectations import Suite
from kobo.results.table import Column, Table
from kobo.scoring.running_sums import MOMENT
from kobo.warehouse.snapshot import SnapshotDamaged, open_snapshot

# The slack before a question is overdue, which allows for holidays and for the close to be published.
_GRACE_TRADING_DAYS, _HOLIDAY_SHARE = 2, 0.04

OVERDUE_QUESTIONS = Table(
    "overdue_questions",
    "Market questions that are overdue for want of a price, each with when it was due and what to do.",
    [
        Column("question", "str", "The question's id."),
        Column("made_at", MOMENT, "When its latest open call was made."),
        Column("symbol", "str", "The ticker whose prices settle it."),
        Column("horizon_days", float, "Trading days from entry to exit."),
        Column("date", MOMENT, "The day by which prices should have settled it."),
        Column("last_price_date", MOMENT, "The day of the symbol's last price."),
        Column("advice", "str", "Why prices have not settled it, and what will."),
    ],
    key=["question"],
    checks=Suite(required=["symbol", "date"]),
)


def find_overdue(
    calls: pd.DataFrame, questions: pd.DataFrame, symbol_listings: pd.DataFrame, now: datetime
) -> pd.DataFrame:
    """Return the open market questions whose horizon should have ended by now."""
    called = calls[calls["state"] == "open"].groupby("question", as_index=False)["made_at"].max()
    asked = called.merge(questions[["question", "symbol", "horizon_days"]].dropna(), on="question")
    days = (
        np.ceil(asked["horizon_days"].to_numpy(float) * (1 + _HOLIDAY_SHARE)).astype(int)
        + _GRACE_TRADING_DAYS
    )
    due = np.busday_offset(asked["made_at"].to_numpy("datetime64[D]"), days, roll="forward")
    overdue = asked.assign(date=due.astype(MOMENT))[due < np.datetime64(now, "D")].merge(
        symbol_listings[["symbol", "exchange", "last_price_date"]], on="symbol"
    )
    return OVERDUE_QUESTIONS.frame(overdue.assign(advice=list(map(_advice, overdue.itertuples()))))


def _advice(asked: Any) -> str:
    by_hand = "give the question an outcome of up, down or void with `kobo import outcomes FILE`"
    if pd.isna(asked.exchange):
        return f"The hours of {asked.symbol} are unknown. {how_to_state_exchange(asked.symbol)}"
    if pd.isna(asked.last_price_date):
        return (
            f"{asked.symbol} has no prices. Add them with `kobo import prices FILE`. "
            f"If it is misspelled or was delisted, {by_hand}."
        )
    if asked.horizon_days == 0 and asked.last_price_date > asked.made_at:
        return (
            "A horizon of 0 needs a call before the open, and that day's open and close in one unit. "
            f"If prices of {asked.symbol} cannot give that, {by_hand}."
        )
    window_end = np.busday_offset(asked.date.date(), -_GRACE_TRADING_DAYS)
    if asked.last_price_date.date() < window_end:
        return (
            f"The prices of {asked.symbol} end on {asked.last_price_date:%Y-%m-%d}. Import newer ones. "
            f"If it was renamed, import the new symbol's with `--symbol {asked.symbol}`. "
            f"If it was delisted, {by_hand}."
        )
    return (
        f"The prices of {asked.symbol} miss part of the window, or change adjustment or unit within it, "
        "as from pence to pounds. "
        f"Import one file that covers all of it, or {by_hand}."
    )


def settled_questions(folder: Folder) -> set[str]:
    """The questions that have an outcome in the last snapshot, and so need no more prices.

    A damaged snapshot counts as none, so that it cannot stop the refresh that will replace it.
    """
    with suppress(SnapshotDamaged):
        if snapshot := open_snapshot(folder):
            return set(snapshot.table("questions", ["question", "outcome"]).dropna()["question"])
    return set()
