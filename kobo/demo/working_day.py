"""The demo's working day: its councils, scripted tasks that stand in for a model's, and their reviews."""

from datetime import timedelta

from kobo.agents.messages import CheckedClaim, Evidence, Output
from kobo.agents.tasks.drafting import DraftedSubtask
from kobo.agents.tasks.planning import Subtask, TaskRouting
from kobo.agents.tasks.running import Work, submit
from kobo.base.clock import stamp
from kobo.demo.councils import hold_councils
from kobo.importers.documents.importing import store_documents
from kobo.oversight.approvals import hand_in
from kobo.oversight.digests import write_digest, write_weekly_report
from kobo.oversight.reviews import review_task
from kobo.records.ledger_schema import ACTION, MODEL_CALL, TASK, TOOL_USE
from kobo.session import Session

_POLICY = "No position may exceed 5% of the fund. A loss of 8% closes it."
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
    hold_councils(session)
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
