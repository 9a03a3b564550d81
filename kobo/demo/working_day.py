"""The demo's working day: councils that really sit, and scripted tasks that stand in for a model's."""

from collections.abc import Callable
from datetime import timedelta

from kobo.agents.council.convening import convene
from kobo.agents.council.members import Brief
from kobo.agents.messages import CheckedClaim, Evidence, Output
from kobo.agents.tasks.drafting import DraftedSubtask
from kobo.agents.tasks.planning import Subtask, TaskRouting
from kobo.agents.tasks.running import Work, submit
from kobo.base.clock import stamp
from kobo.importers.documents.importing import store_documents
from kobo.oversight.approvals import hand_in
from kobo.oversight.digests import write_digest, write_weekly_report
from kobo.oversight.reviews import review_task
from kobo.recording.check_and_store import record
from kobo.records.ledger_schema import ACTION, MODEL_CALL, TASK, TOOL_USE
from kobo.records.question_ids import market_question
from kobo.records.typed_records import Question
from kobo.session import Session

_POLICY = "No position may exceed 5% of the fund. A loss of 8% closes it."
_VIEWS = {
    "SIMT": {
        "sector_expert": ("up", 0.85),
        "overconfident": ("down", 0.95),
        "improver": ("up", 0.7),
        "coin_flipper": ("down", 0.52),
    },
    "SIME": {
        "bull_specialist": ("up", 0.8),
        "fixed_model": ("up", 0.75),
        "improver": ("up", 0.7),
        "often_overridden": ("down", 0.55),
    },
}
# Each task's goal and draft, and what became of it: approved as it was, edited to this, or still waiting.
_TASKS = [
    ("Write the note on position limits", f"Our limits are simple. {_POLICY}", True),
    (
        "Summarise last week for investors",
        "It was a wonderful week, and we kept to our limits.",
        "It was a quiet week, and we kept to our limits.",
    ),
    (
        "Announce the risk policy to the team",
        f"From Monday the risk policy applies to every session.\n\n{_POLICY}",
        None,
    ),
]


def simulate_working_day(session: Session) -> None:
    """Hold the demo's councils and tasks, with no model. It does nothing if the workspace has a task."""
    with session.ledger.read() as reader:
        if reader.subjects(TASK):
            return
    policy = {
        "document": "risk-policy",
        "title": "Risk policy (simulated)",
        "text": _POLICY,
        "created_at": stamp(session.now() - timedelta(days=90)),
    }
    store_documents(session.ledger, [policy])
    convene(session, "Where does the health sector go next?", symbol="SIMH", horizon_days=5)
    for symbol, views in _VIEWS.items():
        members = [_scripted_member(name, view) for name, view in views.items()]
        sector = "technology" if symbol == "SIMT" else "energy"
        convene(
            session,
            f"Where does {sector} go next?",
            symbol=symbol,
            horizon_days=5,
            members=members,
            context={"sector": sector},
        )
    _leave_a_question_for_the_sensor(session)
    for goal, draft, fate in _TASKS:
        name = submit(session.ledger, goal)
        _record_model_and_tool_use(session, name, wants_tools=fate is None)
        hand_in(session, {"task": name, "goal": goal}, _scripted_work(goal, draft), ["risk-policy"])
        if fate:
            review_task(
                session.ledger, name, True, "the demo", None if fate is True else str(fate), edit_seconds=40
            )
    write_weekly_report(session)
    write_digest(session)


def _leave_a_question_for_the_sensor(session: Session) -> None:
    """Mark a question, so that `kobo up` holds its council as a run that can be seen in Dagster."""
    name = market_question("SIMF", f"{session.now():%Y-%m-%d}", 10)
    asked = Question(
        question=name, text="Where does finance go next?", symbol="SIMF", horizon_days=10, convene=True
    )
    with session.ledger.write("simulated") as writer:
        record(writer, [asked])


def _scripted_member(name: str, view: tuple[str, float]) -> Callable[[Brief], object]:
    """A council member that always gives this answer and confidence, and cites a piece of evidence."""

    def member(brief: Brief) -> object:
        cited = brief.evidence[-4 if view[0] == "up" else -2]
        return {
            "answer": view[0],
            "confidence": view[1],
            "claims": [{"text": cited.text, "evidence": cited.label, "quote": cited.text}],
        }

    member.__name__ = name
    return member


def _scripted_work(goal: str, draft: str) -> Work:
    claim = CheckedClaim(text="No position may exceed 5% of the fund.", evidence="E1", is_verified=True)
    output = Output(
        answer=draft,
        claims=[claim],
        assumptions=["The policy has not changed since it was written."],
        confidence=0.8,
    )
    evidence = [Evidence(label="E1", doc_id="risk-policy", citation="risk-policy (simulated)", text=_POLICY)]
    part = DraftedSubtask(
        subtask=Subtask(id="1", goal=goal, agent="pm"),
        output=output,
        evidence=evidence,
        objections=[["It gives no limits."], []],
    )
    route = TaskRouting(task_type="general", complexity=0.3, stakes="low", tier="t2", agent="pm")
    return Work(route=route, variant="simulated", text=draft, confidence=0.8, parts=[part], documents_found=1)


def _record_model_and_tool_use(session: Session, task: str, wants_tools: bool) -> None:
    with session.ledger.write("simulated") as writer:
        now = stamp(writer.now)
        call = {
            "run": f"task:{task} (simulated)",
            "id": task,
            "request": task,
            "step": "draft",
            "model": "simulated",
            "status": "ok",
            "at": now,
        }
        writer.append(MODEL_CALL, [call | {"cost_usd": 0.0, "seconds": 0.0}])
        if wants_tools:
            use = {"task": task, "agent": "pm", "at": now}
            post = {"tool": "chat.post", "arguments": {"channel": "team", "text": _POLICY}}
            writer.append(ACTION, [use | post | {"action": f"post-{task[5:]}", "status": "proposed"}])
            writer.append(
                TOOL_USE,
                [use | {"tool": "bank.pay", "status": "refused", "result": "pm may not use bank.pay."}],
            )
