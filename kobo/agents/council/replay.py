"""Having members call past dates, with only what was known then."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import pandas as pd

from kobo.agents.council import analysts
from kobo.agents.council.convening import brief_for
from kobo.agents.council.deliberation import Deliberation
from kobo.agents.council.members import MemberSpec, choose_members
from kobo.agents.council.recording import call_of
from kobo.agents.verification.verifier import Verifier
from kobo.base.errors import KoboError
from kobo.ledger.checkpoints import Checkpoints
from kobo.ledger.leases import lease
from kobo.llm.budget import Budget, OverBudget
from kobo.llm.gateway import Gateway
from kobo.recording.check_and_store import record
from kobo.recording.question_aliases import stored_id
from kobo.recording.stored_calls import calls_on
from kobo.records.ledger_schema import QUESTION
from kobo.records.question_ids import market_question
from kobo.records.typed_records import Question
from kobo.serving.market_history import MarketHistory
from kobo.session import Session

# Each step's dates, and its length in trading days.
STEPS = {"day": ("B", 1), "week": ("W-MON", 5), "month": ("BMS", 21), "quarter": ("BQS", 63)}
MAY_REMEMBER = (
    "Warning: a model may have been trained on these dates, and remember how they went. Calls by a "
    "model or by your own "
    "function are recorded, but count only if credibility.count_replays is set."
)


@dataclass
class Replayed:
    questions: int = 0
    calls: int = 0
    cost_usd: float = 0.0
    # Why it ended early.
    stopped: str = ""


class _Unrecorded(Checkpoints):
    """Checkpoints that are not saved, for rule-based members, which cost nothing to run again."""

    def once(self, step: str, shape: Any, work: Any) -> Any:
        return work()


def replay(
    session: Session,
    symbols: Sequence[str],
    start: datetime,
    end: datetime,
    every: str,
    horizon_days: int,
    named: Sequence[MemberSpec] = (),
    budget_usd: float | None = None,
) -> Replayed:
    """Have the members call each past date in the range, skipping calls that are already recorded."""
    history, models = MarketHistory(session.ledger, session.settings), session.settings.models
    for symbol in symbols:
        history.require(symbol)
    dates = pd.date_range(start.date(), min(end, session.now()).date(), freq=STEPS[every][0]).to_pydatetime()
    if not len(dates):
        raise KoboError(f"No {every} starts between --from and --to in the past.")
    named, scope = (
        named or list(analysts.ANALYSTS),
        f"replay:{','.join(symbols)} {start:%F} {end:%F} {every} {horizon_days}",
    )
    budget = Budget(
        session.ledger,
        scope,
        models.run_budget_usd if budget_usd is None else budget_usd,
        models.month_budget_usd,
    )
    team, done = choose_members(session, "", "market", named, True), Replayed()
    is_free = all(member.is_rule_based for member in team)
    if any(member.persona for member in team):
        session.gateway(scope).require_model()
    if not is_free:
        session.say(MAY_REMEMBER)
    free = Gateway(_Unrecorded(session.ledger, scope), models.model_copy(update={"enabled": False}))
    with lease(session.ledger, scope):
        for day in dates:
            if day.month == 1 and day.day <= 3:
                session.say(f"Replaying {day.year}...")
            questions, calls = [], []
            for symbol in symbols:
                with session.ledger.read() as reader:
                    name = stored_id(reader, market_question(symbol, f"{day:%Y-%m-%d}", horizon_days))
                    called = {
                        call["agent"] for call in calls_on(reader, name) if call.get("status") != "failed"
                    }
                    known = next(iter(reader.current(QUESTION, [name])), {})
                members = [
                    each
                    for each in (team if is_free else choose_members(session, name, "market", named, True))
                    if each.name not in called
                ]
                if not members or history.at(symbol, day).closes.empty:
                    continue
                asked = {
                    "question": name,
                    "symbol": symbol,
                    "horizon_days": horizon_days,
                    "domain": known.get("domain", symbol),
                }
                gateway = free if is_free else session.gateway(name, budget)
                brief = brief_for(session, gateway.checkpoints, asked, day, history, reads_memory=not is_free)
                try:
                    positions = Deliberation(Verifier(session, gateway, day), members, brief).positions()
                except OverBudget as error:
                    done.stopped = f"Stopped at {day:%Y-%m-%d}. {error}"
                    break
                if all(each.status == "failed" for each in positions):
                    done.stopped = (
                        f"Stopped at {day:%Y-%m-%d}, where every member failed. {positions[0].error}"
                    )
                    break
                questions.append(Question.from_fields(asked))
                calls += [
                    call_of(name, each, day, "replay", member.is_rule_based)
                    for member, each in zip(members, positions, strict=True)
                ]
            with session.ledger.write("replay") as writer:
                record(writer, [*questions, *calls])
            done.questions, done.calls = done.questions + len(questions), done.calls + len(calls)
            if done.stopped:
                break
    done.cost_usd = budget.spent_usd()
    return done
