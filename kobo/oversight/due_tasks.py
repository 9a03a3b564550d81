"""Moving on every task and write that is due, as the pipeline does without a command."""

from kobo.base.errors import KoboError
from kobo.ledger.leases import LeaseHeld, hashed_name
from kobo.oversight.approvals import advance, due_work
from kobo.session import Session


def advance_due_work(session: Session, key: str = "") -> tuple[list[str], list[str]]:
    """Return the ids of the work that moved on, and a message for each piece that failed.

    `key` limits the work to the piece whose id has that hash. Work that another process holds is skipped.
    """
    moved, failures = [], []
    for name in due_work(session):
        if key not in ("", hashed_name(name)):
            continue
        try:
            advance(session, name)
        except LeaseHeld:
            continue
        except KoboError as error:
            failures.append(f"{name}: {error}")
        else:
            moved.append(name)
    return moved, failures
