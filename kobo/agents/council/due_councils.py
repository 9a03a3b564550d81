"""Holding every council that is due, as the pipeline does without a command."""

from kobo.agents.council.convening import hold
from kobo.agents.council.minutes import Minutes
from kobo.agents.council.triggers import due_councils
from kobo.base.errors import KoboError
from kobo.ledger.leases import LeaseHeld, hashed_name
from kobo.session import Session


def hold_due_councils(session: Session, key: str = "") -> tuple[list[Minutes], list[str]]:
    """Return the minutes of the councils held, and a message for each that failed or had no quorum.

    `key` limits the work to the question whose id has that hash. A council that another process is
    holding is skipped.
    """
    held, failures = [], []
    for question in due_councils(session.ledger):
        if key not in ("", hashed_name(question)):
            continue
        try:
            minutes = hold(session.renewed(), question)
        except LeaseHeld:
            continue
        except KoboError as error:
            failures.append(str(error))
            continue
        if minutes.status == "no_quorum":
            failures.append(" ".join({minutes.headline, *(each.error for each in minutes.positions)}))
        held.append(minutes)
    return held, failures
