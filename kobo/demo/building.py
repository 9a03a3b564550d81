"""Simulating the demo's records and importing them as a user's files would be."""

import json
from dataclasses import dataclass
from datetime import date, datetime, timedelta

import pandas as pd

from kobo.base.clock import naive_utc
from kobo.base.errors import KoboError
from kobo.base.folder import Folder
from kobo.demo.market import SECTORS, Market, simulate_market
from kobo.demo.team import YEARS, ask_questions, make_calls, make_decisions, make_reviews, with_transcripts
from kobo.importers.importing import ImportOptions, import_file
from kobo.ledger.store import Ledger
from kobo.records.ledger_schema import MARKET_SERIES
from kobo.settings.workspace import written_settings

SEED = 0
# The market is simulated past today, since a simulated agent answers by looking at the result.
_LOOK_AHEAD = timedelta(days=14)
# Only the latest calls have a prompt and a response, which is enough for a small dataset.
_TRANSCRIBED = timedelta(days=60)
_CALL_COLUMNS = [
    "question", "agent", "variant", "made_at", "answer", "confidence", "status",
    "symbol", "horizon_days", "domain", "sector",
]  # fmt: skip


@dataclass(frozen=True)
class Simulation:
    """The simulated market and records, up to the moment `now`."""

    now: datetime
    market: Market
    calls: pd.DataFrame
    reviews: pd.DataFrame
    decisions: pd.DataFrame


def simulate(now: datetime, start: date | None = None, seed: int = SEED) -> Simulation:
    now = naive_utc(now)
    market = simulate_market(start or _usual_start(now), (now + _LOOK_AHEAD).date(), seed)
    calls = make_calls(ask_questions(market), seed)
    reviews, decisions = make_reviews(calls, seed), make_decisions(calls)
    has_closed = market.days["closed_at"] <= now
    return Simulation(
        now=now,
        market=Market(market.days[has_closed], market.closes[has_closed]),
        calls=calls[calls["made_at"] <= now].sort_values(["made_at", "agent"], ignore_index=True),
        reviews=reviews[reviews["reviewed_at"] <= now],
        decisions=decisions[decisions["decided_at"] <= now],
    )


def build_demo(folder: Folder, ledger: Ledger, seed: int = SEED) -> Simulation:
    """Fill the workspace. Run again later, it adds the days since and keeps what the user has added."""
    now = ledger.clock()
    start, transcripts_start = _remembered_starts(folder, ledger, now)
    simulation = simulate(now, start, seed)
    days = simulation.market.days

    def import_rows(kind: str, name: str, rows: pd.DataFrame, options: ImportOptions) -> None:
        path = folder.simulated / f"{name}.csv"
        rows.to_csv(path, index=False)
        import_file(ledger, kind, path, options, written_settings(folder))

    for series in MARKET_SERIES:
        # A day's rate is published on the next.
        known = days.iloc[:-1] if series == "fed_funds" else days
        import_rows(
            "market", series, known[["date"]].assign(value=known[series]), ImportOptions(series=series)
        )
    for symbol in SECTORS:
        prices = days[["date"]].assign(close=simulation.market.closes[symbol])
        import_rows("prices", symbol, prices, ImportOptions(symbol=symbol))
    calls = simulation.calls[_CALL_COLUMNS]
    if transcripts_start:
        calls = with_transcripts(calls, transcripts_start)
    import_rows("calls", "calls", calls, ImportOptions())
    import_rows("decisions", "decisions", simulation.decisions, ImportOptions())
    import_rows("reviews", "reviews", simulation.reviews, ImportOptions())
    return simulation


def _usual_start(now: datetime) -> date:
    return (pd.Timestamp(now) - pd.DateOffset(years=YEARS)).date()


def _remembered_starts(folder: Folder, ledger: Ledger, now: datetime) -> tuple[date, date | None]:
    """The first days of the simulation and of its transcripts, which are saved so that later runs agree.

    A demo from an earlier release has no transcripts, since adding them would correct its calls.
    """
    note = folder.simulated / "start.json"
    if not note.exists():
        with ledger.read() as reader:
            if reader.head():
                raise KoboError(
                    f"The workspace {folder.name!r} holds records that are not simulated. "
                    f"Rename its folder, {folder.root}, and run the demo again."
                )
        note.parent.mkdir(exist_ok=True)
        with folder.settings_file.open("a", encoding="utf-8") as settings:
            settings.write('\n# So that the demo downloads nothing.\n[memory]\nembeddings = "none"\n')
        days = {"start": _usual_start(now), "transcripts_start": (now - _TRANSCRIBED).date()}
        note.write_text(json.dumps(days, default=str), encoding="utf-8")
    try:
        saved = dict(json.loads(note.read_text(encoding="utf-8")))
        starts = {name: date.fromisoformat(day) for name, day in saved.items()}
        return starts["start"], starts.get("transcripts_start")
    except (ValueError, KeyError, TypeError):
        raise KoboError(f"{note} is damaged. Delete {folder.root}, and run the demo again.") from None
