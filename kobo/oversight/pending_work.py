"""The councils and tasks that were asked for and have not finished: where each stands, and starting one."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from filelock import FileLock, Timeout

from kobo.agents.council.due_councils import hold_due_councils
from kobo.agents.council.triggers import is_late, marked_questions
from kobo.agents.obstacles import Setback
from kobo.agents.tasks.running import tasks_with
from kobo.base.errors import KoboError
from kobo.base.folder import Folder
from kobo.ledger.leases import hashed_name, is_leased
from kobo.ledger.store import Ledger
from kobo.oversight.approvals import advance
from kobo.oversight.signals import last_failure, note_failure
from kobo.session import Session

WorkKind = Literal["task", "council"]


@dataclass(frozen=True)
class PendingWork:
    kind: WorkKind
    # The id of its task or question.
    id: str
    title: str
    # Why its last try did not finish, if it has had one.
    failure: str | None

    def is_running(self, ledger: Ledger) -> bool:
        return is_leased(ledger, f"{self.kind}:{self.id}")


def pending_work(ledger: Ledger) -> list[PendingWork]:
    """Queued tasks, and then the questions that wait for a council. One past its date gets no council."""
    marked = [each for each in marked_questions(ledger) if not is_late(each, ledger)]
    with ledger.read() as reader:
        named: list[tuple[WorkKind, str, str]] = [
            *(("task", each["task"], each["goal"]) for each in tasks_with(reader, "queued")),
            *(("council", each["question"], each.get("text") or each["question"]) for each in marked),
        ]
        return [
            PendingWork(kind, name, title, last_failure(reader, kind, name)) for kind, name, title in named
        ]


def are_sensors_running(folder: Folder) -> bool:
    """Whether `kobo up` serves the workspace on this machine, so that queued work starts by itself."""
    try:
        with FileLock(folder.up_lock, blocking=False):
            return False
    except Timeout:
        return True


def run_now(session: Session, work: PendingWork) -> None:
    """Do the work in this process, as a sensor's run would. A failure is noted, and not raised."""
    if work.kind == "task":
        with suppress(KoboError):
            advance(session, work.id)
        return
    for _, outcome in hold_due_councils(session, hashed_name(work.id)):
        if isinstance(outcome, Setback):
            note_failure(session.ledger, "council", work.id, outcome.reason)
