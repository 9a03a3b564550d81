"""What starts a council without a command: a question marked `convene`, or a change of regime that holds."""

from datetime import timedelta

import pandas as pd

from kobo.base.clock import stamp
from kobo.ledger.reading import Reader
from kobo.ledger.store import Ledger
from kobo.market.hours import ONE_DAY
from kobo.recording.check_and_store import record
from kobo.recording.market_questions import MarketRecord, market_questions
from kobo.recording.question_aliases import id_for_council
from kobo.records.ledger_schema import COUNCIL, DECISION, QUESTION
from kobo.records.question_ids import aliases_of, market_question
from kobo.records.typed_records import Fields, Question
from kobo.scoring.credibility.track_records import UNKNOWN_REGIME
from kobo.session import Session
from kobo.warehouse.snapshot import sound_snapshot

# A change that took hold longer ago than this is history.
_NEWS_DAYS = timedelta(days=7)


def marked_questions(ledger: Ledger) -> list[Fields]:
    """The questions marked `convene` that have no outcome, no decision and no council yet."""
    with ledger.read() as reader:
        marked = reader.subjects_with(QUESTION, "convene", True)
        closed = reader.resolved(marked) | {each["question"] for each in reader.current(DECISION, marked)}
        closed |= {
            each["question"]
            for each in reader.current(COUNCIL, marked - closed)
            if each["status"] != "no_quorum"
        }
        return [each for each in reader.current(QUESTION, marked - closed) if each.get("convene")]


def is_late(asked: Fields, ledger: Ledger) -> bool:
    """Whether a question is past its `resolve_by`, and so gets no council without a command."""
    now = stamp(ledger.clock())
    return bool(asked.get("resolve_by", now) < now)


def ask_about_regime_change(session: Session) -> list[Question]:
    """Record the questions that a change of regime raises, and return them."""
    with session.ledger.write("regime_change") as writer:
        record(writer, asked := regime_change_questions(session, writer))
    return asked


def regime_change_questions(session: Session, reader: Reader) -> list[Question]:
    """A marked question for each watched symbol and open market decision, unless this change has one."""
    snapshot, now = sound_snapshot(session.folder), session.now()
    if snapshot is None:
        return []
    days = snapshot.table("market_regimes")
    held = days[
        (days["held_days"] == snapshot.settings.regimes.hold_days) & (days["regime"] != UNKNOWN_REGIME)
    ]
    changes = held[held["regime"] != held["regime"].shift()].iloc[1:]
    if (
        changes.empty
        or now - changes["date"].iloc[-1] > _NEWS_DAYS
        or changes["regime"].iloc[-1] != days["regime"].iloc[-1]
    ):
        return []
    regime, since = changes["regime"].iloc[-1], changes["date"].iloc[-1]
    questions = snapshot.table("questions", ["question", "symbol", "horizon_days", "outcome"]).dropna(
        subset=["symbol", "horizon_days"]
    )
    decided = snapshot.table("recorded_decisions").merge(
        questions[questions["outcome"].isna()], on="question"
    )
    ends = decided["decided_at"] + pd.to_timedelta(decided["horizon_days"].astype(float) * 7 / 5 + 3, "D")
    still_open = decided[(ends > now) & (decided["decided_at"] < changes["known_at"].iloc[-1])]
    watched = {symbol.upper(): horizon for symbol, horizon in session.settings.council.watch.items()}
    wanted = {*watched.items(), *zip(still_open["symbol"], map(int, still_open["horizon_days"]), strict=True)}
    days_since = pd.date_range(since, now + ONE_DAY).strftime("%Y-%m-%d")
    asked = []
    for symbol, horizon in sorted(wanted):
        text = f"The regime is now {regime}. Where does {symbol} go from here?"
        own = f"{symbol} {horizon}d after {regime} took hold on {since:%Y-%m-%d}"
        earlier = [alias for day in days_since for alias in aliases_of(market_question(symbol, day, horizon))]
        if any(each.get("text") == text for each in reader.current(QUESTION, [own, *earlier])):
            continue
        call = MarketRecord(symbol, horizon, stamp(now))
        (shared,) = market_questions(reader, [call], session.settings.market.exchanges)
        name = id_for_council(reader, shared, text, own)
        asked.append(
            Question(
                question=name, text=text, symbol=symbol, horizon_days=horizon, domain=symbol, convene=True
            )
        )
    return asked
