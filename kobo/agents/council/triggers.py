"""What starts a council without a command: a question marked `convene`, or a change of regime that holds."""

from datetime import timedelta

import pandas as pd

from kobo.base.clock import stamp
from kobo.ledger.store import Ledger
from kobo.recording.check_and_store import record
from kobo.recording.question_aliases import id_for_council
from kobo.records.ledger_schema import COUNCIL, DECISION, QUESTION
from kobo.records.question_ids import aliases_of, market_question
from kobo.records.typed_records import Question
from kobo.scoring.credibility.track_records import UNKNOWN_REGIME
from kobo.session import Session

# A change that took hold longer ago than this is history.
_NEWS_DAYS = timedelta(days=7)


def due_councils(ledger: Ledger) -> list[str]:
    """Marked questions that are still open, and whose council has not been held."""
    with ledger.read() as reader:
        marked = reader.subjects_with(QUESTION, "convene", True)
        closed = reader.resolved(marked) | {each["question"] for each in reader.current(DECISION, marked)}
        closed |= {
            each["question"]
            for each in reader.current(COUNCIL, marked - closed)
            if each["status"] != "no_quorum"
        }
        asked, now = reader.current(QUESTION, marked - closed), stamp(ledger.clock())
    return [each["question"] for each in asked if each.get("convene") and each.get("resolve_by", now) >= now]


def ask_about_regime_change(session: Session) -> list[str]:
    """Mark a question for each watched symbol and open market decision, once for each change."""
    if session.published is None:
        return []
    snapshot, now = session.published.snapshot, session.now()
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
    days_since = pd.date_range(since, now).strftime("%Y-%m-%d")
    asked = []
    with session.ledger.write("regime_change") as writer:
        for symbol, horizon in sorted(wanted):
            text = f"The regime is now {regime}. Where does {symbol} go from here?"
            own = f"{symbol} {horizon}d after {regime} took hold on {since:%Y-%m-%d}"
            earlier = [
                alias for day in days_since for alias in aliases_of(market_question(symbol, day, horizon))
            ]
            if any(each.get("text") == text for each in writer.current(QUESTION, [own, *earlier])):
                continue
            name = id_for_council(writer, market_question(symbol, f"{now:%Y-%m-%d}", horizon), text, own)
            asked.append(
                Question(
                    question=name, text=text, symbol=symbol, horizon_days=horizon, domain=symbol, convene=True
                )
            )
        record(writer, asked)
    return [each.question for each in asked]
