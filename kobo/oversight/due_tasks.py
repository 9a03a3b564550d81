"""Moving on every task and write that is due, as the pipeline does without a command."""

from collections.abc import Iterator
from dataclasses import dataclass

from kobo.agents.obstacles import Setback
from kobo.agents.tasks.running import read_task
from kobo.base.errors import KoboError
from kobo.ledger.leases import LeaseHeld, hashed_name
from kobo.ledger.reading import Reader
from kobo.oversight.approvals import advance, due_work
from kobo.records.ledger_schema import ACTION
from kobo.session import Session


@dataclass(frozen=True)
class Progress:
    """Where a task, or one of its writes, stands after it was moved on."""

    task: str
    status: str
    agent: str | None
    # A write has a tool, and a draft has a cost.
    tool: str | None = None
    cost_usd: float | None = None


def advance_due_work(session: Session, key: str = "") -> Iterator[Progress | Setback]:
    """Move on each piece of work, and yield where it then stands or why it did not move.

    `key` limits the work to the piece whose id has that hash. Work that another process holds is skipped.
    """
    for name in due_work(session):
        if key not in ("", hashed_name(name)):
            continue
        try:
            advance(session, name)
        except LeaseHeld:
            continue
        except KoboError as error:
            yield Setback.of_error(name, error)
        else:
            with session.ledger.read() as reader:
                progress = _progress(reader, name)
            yield progress


def _progress(reader: Reader, name: str) -> Progress:
    for write in reader.current(ACTION, [name]):
        return Progress(write["task"], write["status"], write["agent"], tool=write["tool"])
    task, work = read_task(reader, name)
    return Progress(name, task["status"], task.get("agent"), cost_usd=work.cost_usd if work else None)
