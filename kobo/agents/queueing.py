"""Queueing a task or a council, for a sensor or a command to run later."""

from collections.abc import Sequence

from kobo.agents.council.convening import pose
from kobo.agents.tasks.running import submit, tasks_with
from kobo.importers.python_arguments import record
from kobo.session import Session


def queue_task(session: Session, goal: str, stakes: str = "low", task_type: str | None = None) -> str:
    """Queue a new task and return its id. Without a model to do the work, it is refused."""
    session.gateway("check").require_model()
    return submit(session.ledger, goal, stakes, task_type)


def find_or_queue_task(session: Session, goal: str, stakes: str, task_type: str | None) -> str:
    """The id of the oldest task with this goal that has no draft yet, or else of a newly queued one."""
    session.gateway("check").require_model()
    with session.ledger.read() as reader:
        unfinished = [each["task"] for each in tasks_with(reader, "queued") if each["goal"] == goal.strip()]
    return unfinished[0] if unfinished else submit(session.ledger, goal, stakes, task_type)


def queue_council(
    session: Session, text: str, options: Sequence[str], symbol: str | None, horizon_days: int | None
) -> str:
    """Record a question that asks for a council, and return its id."""
    # The rule-based analysts answer a market question, and members named in the settings may be functions.
    if not (symbol or session.settings.council.members):
        session.gateway("check").require_model()
    question = pose(session, text, options, symbol, horizon_days)
    record(session.ledger, "questions", {"question": question, "convene": True})
    return question
