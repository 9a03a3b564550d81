"""Queueing a task or a council, for a sensor, a command or the app to run later."""

from collections.abc import Sequence

from kobo.agents.council.convening import pose, require_members
from kobo.agents.tasks.running import submit
from kobo.importers.python_arguments import record
from kobo.session import Session


def queue_task(session: Session, goal: str, stakes: str = "low", task_type: str | None = None) -> str:
    """Queue a task and return its id. Without a model to do the work, it is refused."""
    session.gateway("check").require_model()
    return submit(session.ledger, goal, stakes, task_type)


def queue_council(
    session: Session, text: str, options: Sequence[str], symbol: str | None, horizon_days: int | None
) -> str:
    """Record a question that asks for a council, and return its id. One that could not meet is refused."""
    require_members(session, text, symbol)
    question = pose(session, text, options, symbol, horizon_days)
    record(session.ledger, "questions", {"question": question, "convene": True})
    return question


def call_off_council(session: Session, question: str) -> None:
    record(session.ledger, "questions", {"question": question, "convene": False})
