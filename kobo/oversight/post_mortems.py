"""A decision that missed badly leaves a lesson, for the agent best placed to use it or else for a person."""

import json
from contextlib import suppress
from datetime import timedelta
from typing import Any

from kobo.agents.council.minutes import Minutes, read_minutes
from kobo.base.errors import KoboError
from kobo.importers.documents.importing import append_documents
from kobo.llm.replies import ReplyModel, brief
from kobo.memory.notes import note
from kobo.oversight.signals import raise_signal
from kobo.records.ledger_schema import COUNCIL, SIGNAL
from kobo.scoring.credibility.disagreements import lesson_owner
from kobo.session import Session

_RECENT = timedelta(days=14)
_SURE_CONSENSUS, _WORST_SHARE, _FEWEST_TO_RANK = 0.7, 0.1, 10


class Lesson(ReplyModel):
    lesson: str = brief(400)


def hold_post_mortems(session: Session) -> int:
    """Write a lesson for each decision that missed badly.

    That is a loss by a council that was sure, or one among the worst tenth of the team's results.
    """
    if session.published is None or "decision_outcomes" not in session.published.snapshot.files:
        return 0
    snapshot, held = session.published.snapshot, 0
    real = snapshot.table("decision_outcomes", is_paper=False).dropna(subset="resolved_at")
    if real.empty:
        return 0
    asked = snapshot.table("questions", ["question", "outcome", "context"]).set_index("question")
    worst = real.groupby("pnl_unit")["pnl"].transform(
        lambda pnl: pnl.quantile(_WORST_SHARE) if len(pnl) >= _FEWEST_TO_RANK else -float("inf")
    )
    recent = real.assign(is_worst=real["pnl"] < worst)[
        (real["resolved_at"] > session.now() - _RECENT) & (real["pnl"] < 0)
    ]
    for row in recent.join(asked, on="question").itertuples() if len(recent) else ():
        with session.ledger.read() as reader:
            minutes = next(iter(read_minutes(reader, [row.question])), None)
            is_done = reader.current(SIGNAL, [f"post_mortem:{row.question}"])
        if not is_done and (row.is_worst or (minutes and minutes.consensus >= _SURE_CONSENSUS)):
            _learn(session, row, minutes)
            held += 1
    return held


def _learn(session: Session, row: Any, minutes: Minutes | None) -> None:
    assert session.published
    calls = session.published.snapshot.table("graded_calls", ["agent", "grade"], question=row.question)
    calls = calls.groupby("agent", as_index=False, sort=False).mean()
    context = json.loads(row.context)
    rated = [session.published.scorer.credibility(agent, session.now(), context) for agent in calls["agent"]]
    owner, right = (
        lesson_owner(rated, session.settings.resolution),
        ", ".join(calls["agent"][calls["grade"] > 0.5]),
    )
    text = f'On "{row.question}" the team chose {row.action} and lost. ' + (
        f"It overruled {right}, who called it right." if right else "No member called it right."
    )
    gateway = session.gateway(f"post_mortem:{row.question}")
    with session.ledger.read() as reader:
        gateway.checkpoints.cite(
            name for each in reader.current(COUNCIL, [row.question]) for name in each["cites"]
        )
    if minutes and gateway.has_model:
        given = {
            "what_happened": text,
            "outcome": row.outcome,
            "evidence": minutes.model_dump(include={"summary", "dissent", "wrong_if"}),
        }
        with suppress(KoboError):
            text += (
                " "
                + gateway.ask(
                    "lesson", "In two sentences, say what to do differently next time.", given, Lesson
                ).value.lesson
            )
    with session.ledger.write("post_mortem") as writer:
        more = {
            "agent": owner and owner.agent,
            "caused_by": [f"decision:{row.question}"],
            "cites": sorted(gateway.checkpoints.cites),
        }
        append_documents(writer, [note(text, "lesson", "post-mortem", (), **more)])
        goes_to = (
            f"Its lesson goes to {owner.agent}."
            if owner
            else "No agent has the record to own its lesson, so it is yours."
        )
        raise_signal(
            writer,
            "post_mortem",
            row.question,
            f'The decision on "{row.question}" missed badly. {goes_to}',
            question=row.question,
        )
