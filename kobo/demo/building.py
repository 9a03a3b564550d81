"""Simulating the demo's records and importing them as a user's files would be."""

import json
from dataclasses import asdict, dataclass
from datetime import date, datetime, timedelta

import pandas as pd

from kobo.base.clock import naive_utc
from kobo.base.errors import KoboError
from kobo.base.folder import Folder
from kobo.demo.councils import MEMBER_SPECS
from kobo.demo.events import with_events
from kobo.demo.forecasters import known_outcomes, make_forecasts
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
_STORY_YEARS = 2
# What only the simulation knows. KOBO is never shown these columns.
_TRUTHS = ["year", "regime", "rises", "true_skill", "orders", "known_at"]
_SETTINGS = """
# So that the demo downloads nothing.
[memory]
embeddings = "none"

# Scripted stand-ins for the simulated analysts.
[council.members]
market = {members}
"""


@dataclass(frozen=True)
class Starts:
    """The first days of the simulation and of its parts, which are saved so that later runs agree.

    A demo from an earlier release lacks the later parts, since adding them would correct its calls.
    """

    start: date
    transcripts_start: date | None = None
    story_start: date | None = None


@dataclass(frozen=True)
class Simulation:
    """The simulated market and records, up to the moment `now`."""

    now: datetime
    market: Market
    calls: pd.DataFrame
    reviews: pd.DataFrame
    decisions: pd.DataFrame
    # None in a demo without the story.
    forecasts: pd.DataFrame | None


def _simulate(now: datetime, starts: Starts, seed: int) -> Simulation:
    market = simulate_market(starts.start, (now + _LOOK_AHEAD).date(), seed)
    calls = make_calls(questions := ask_questions(market), seed)
    reviews, decisions, forecasts = make_reviews(calls, seed), make_decisions(calls), None
    if starts.story_start:
        calls = with_events(calls, questions, starts.story_start, seed)
        forecasts = make_forecasts(starts.story_start, now, seed)
    has_closed = market.days["closed_at"] <= now
    return Simulation(
        now=now,
        market=Market(market.days[has_closed], market.closes[has_closed]),
        calls=calls[calls["made_at"] <= now].sort_values(["made_at", "agent"], ignore_index=True),
        reviews=reviews[reviews["reviewed_at"] <= now],
        decisions=decisions[decisions["decided_at"] <= now],
        forecasts=forecasts,
    )


def build_demo(folder: Folder, ledger: Ledger, seed: int = SEED, has_story: bool = True) -> Simulation:
    """Fill the workspace. Run again later, it adds the days since and keeps what the user has added."""
    now = ledger.clock()
    starts = _remembered_starts(folder, ledger, now, has_story)
    simulation = _simulate(naive_utc(now), starts, seed)
    days = simulation.market.days

    def import_rows(kind: str, name: str, rows: pd.DataFrame, options: ImportOptions) -> None:
        path = folder.simulated / f"{name}.csv"
        rows.drop(columns=_TRUTHS, errors="ignore").to_csv(path, index=False)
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
    calls = simulation.calls
    if starts.transcripts_start:
        calls = with_transcripts(calls, starts.transcripts_start)
    import_rows("calls", "calls", calls, ImportOptions())
    import_rows("decisions", "decisions", simulation.decisions, ImportOptions())
    import_rows("reviews", "reviews", simulation.reviews, ImportOptions())
    if (forecasts := simulation.forecasts) is not None:
        import_rows("calls", "forecasts", forecasts, ImportOptions())
        import_rows("outcomes", "orders", known_outcomes(forecasts, simulation.now), ImportOptions())
    return simulation


def _years_before(now: datetime, years: int) -> date:
    return (pd.Timestamp(now) - pd.DateOffset(years=years)).date()


def _remembered_starts(folder: Folder, ledger: Ledger, now: datetime, has_story: bool) -> Starts:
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
            settings.write(_SETTINGS.format(members=json.dumps(MEMBER_SPECS)))
        story_start = _years_before(now, _STORY_YEARS) if has_story else None
        starts = Starts(_years_before(now, YEARS), (now - _TRANSCRIBED).date(), story_start)
        note.write_text(json.dumps(asdict(starts), default=str), encoding="utf-8")
    try:
        saved = dict(json.loads(note.read_text(encoding="utf-8")))
        return Starts(**{name: date.fromisoformat(day) for name, day in saved.items() if day})
    except (ValueError, TypeError):
        raise KoboError(f"{note} is damaged. Delete {folder.root}, and run the demo again.") from None
