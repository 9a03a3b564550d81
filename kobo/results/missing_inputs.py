"""Sentences for the end of a refresh that say what data a workspace lacks, and how to add it."""

from collections.abc import Iterator

import pandas as pd

from kobo.market.exchanges import how_to_state_exchange
from kobo.market.hours import MOST_CLOSED_SHARE
from kobo.records.ledger_schema import MARKET_SERIES
from kobo.scoring.credibility.track_records import UNKNOWN_REGIME
from kobo.warehouse.store import Warehouse

_NAMES_LISTED = 8


def what_is_missing(warehouse: Warehouse) -> list[str]:
    return [
        *_about_calls(warehouse),
        *_about_prices(warehouse),
        *_about_exchanges(warehouse),
        *_about_the_market(warehouse),
    ]


def not_computed_yet(tables: list[str]) -> list[str]:
    """A sentence about the weekly tables that a snapshot lacks, if it lacks any."""
    return [f"Not computed yet: {', '.join(tables)}. `kobo refresh weekly` adds them."] if tables else []


def _about_calls(warehouse: Warehouse) -> Iterator[str]:
    states = dict(warehouse.connection.execute("select state, count(*) from calls group by all").fetchall())
    if not states:
        yield "There are no calls yet. Add some with `kobo import calls FILE`."
        return
    if len(warehouse.query("select distinct agent from calls limit 2")) == 1:
        yield "There is only one agent, so there is nobody to compare it with or to share credit with."
    if "graded" not in states and "open" in states:
        yield (
            "There are no outcomes yet for these calls, so every agent is unrated. "
            "Add them with `kobo import outcomes FILE`."
        )
    elif "graded" not in states:
        yield "No call has a grade, so every agent is unrated. The `state` in `kobo show calls` says why."
    if late := states.get("late"):
        yield f"Late calls, made after their question closed and so not counted: {late:,}."
    if replays := states.get("replay"):
        yield f"Replayed calls, counted only if credibility.count_replays is set: {replays:,}."


def _about_prices(warehouse: Warehouse) -> Iterator[str]:
    waiting = warehouse.query(
        "select symbol, count(*) as questions from questions "
        "where symbol is not null and horizon_days is not null "
        "and question in (select question from calls where state = 'open') "
        "group by all order by questions desc, symbol"
    )
    if len(waiting):
        yield (
            f"Questions waiting for prices: {waiting['questions'].sum():,} ({_listed(waiting['symbol'])}). "
            "Once their horizon has passed, settle them with `kobo import prices FILE`."
        )
    overdue = warehouse.query("select advice from overdue_questions order by date, question")["advice"]
    if len(overdue):
        yield (
            f"Overdue among them: {len(overdue):,}. `kobo show overdue_questions` says what to do. "
            f"For the oldest: {overdue[0]}"
        )


def _about_exchanges(warehouse: Warehouse) -> Iterator[str]:
    unknown = warehouse.query(
        "select symbol from symbol_listings where exchange is null "
        "and symbol in (select symbol from questions where outcome is null) order by all"
    )["symbol"]
    if len(unknown):
        yield (
            f"Symbols whose hours are unknown, so that prices settle nothing: {_listed(unknown)}. "
            + how_to_state_exchange(unknown[0])
        )
    misdated = warehouse.query(
        "select prices.symbol from raw_prices as prices "
        "join symbol_listings as listings on listings.symbol = prices.symbol "
        "join trading_hours as hours on hours.exchange = listings.exchange and hours.date = prices.date "
        "group by prices.symbol having count_if(not is_open) > greatest(1, ? * count(*)) order by 1",
        MOST_CLOSED_SHARE,
    )["symbol"]
    if len(misdated):
        yield (
            f"Symbols with many prices on days when their exchange is closed: {_listed(misdated)}. "
            "If the dates are a day early, `kobo undo` the import and run it again. "
            "Otherwise the exchange is wrong. " + how_to_state_exchange(misdated[0])
        )


def _listed(symbols: pd.Series) -> str:
    return ", ".join(symbols[:_NAMES_LISTED]) + ", ..." * (len(symbols) > _NAMES_LISTED)


def _about_the_market(warehouse: Warehouse) -> Iterator[str]:
    present = set(warehouse.query("select distinct series from raw_market_values")["series"])
    absent = [series for series in MARKET_SERIES if series not in present]
    remedy = "Set FRED_API_KEY, or use `kobo import market --series NAME FILE`."
    if absent:
        which = f" for {' or '.join(absent)}" if present else ""
        yield f"There is no market data{which}, so the regime is unknown. {remedy}"
        return
    last = warehouse.query(
        "select * from market_regimes where regime <> ? order by date desc limit 1", UNKNOWN_REGIME
    )
    if last.empty:
        yield f"The regime is unknown: it needs vix and fed_funds, and a year of sp500 before them. {remedy}"
    elif last["expires_at"][0] <= warehouse.now():
        day = f"{last['date'][0]:%Y-%m-%d}"
        yield f"Today's regime is unknown: the last day with enough data is {day}. {remedy}"
