"""Holding every council that is due, as the pipeline does without a command."""

from collections.abc import Iterator

from kobo.agents.council import analysts
from kobo.agents.council.convening import hold, quorum_of
from kobo.agents.council.minutes import Minutes
from kobo.agents.council.triggers import is_late, marked_questions
from kobo.agents.obstacles import Obstacle, Setback
from kobo.base.errors import KoboError
from kobo.base.plurals_and_lists import listed
from kobo.ledger.leases import LeaseHeld, hashed_name
from kobo.records.typed_records import Fields
from kobo.session import Session


def hold_due_councils(session: Session, key: str = "") -> Iterator[tuple[Fields, Minutes | Setback]]:
    """Yield each marked question with the minutes of its council, or with the reason why there are none.

    `key` limits the work to the question whose id has that hash. A council that another process is
    holding is skipped.
    """
    for asked in marked_questions(session.ledger):
        question = asked["question"]
        if key not in ("", hashed_name(question)):
            continue
        if is_late(asked, session.ledger):
            reason = f"Its resolve_by, {asked['resolve_by'][:10]}, has passed, so the answer may be known. "
            yield asked, Setback(question, f"{reason}Give it a later one.", Obstacle.PAST_RESOLVE_BY)
            continue
        renewed = session.renewed()
        try:
            minutes = hold(renewed, question)
        except LeaseHeld:
            continue
        except KoboError as error:
            yield asked, Setback.of_error(question, error)
        else:
            yield asked, _without_quorum(renewed, minutes) if minutes.status == "no_quorum" else minutes


def _without_quorum(session: Session, minutes: Minutes) -> Setback:
    """Say who did not answer and why. Only a member that failed might answer if asked again."""
    positions, needed = minutes.positions, quorum_of(len(minutes.positions), session.settings.council)
    answered, abstained, failed = (
        [each for each in positions if each.status == status]
        for status in ("answered", "abstained", "failed")
    )
    sentences = [f"{len(answered)} of {len(positions)} members answered, and {needed} must."]
    if abstained:
        sentences.append(f"{listed([each.member for each in abstained])} abstained.")
    # An analyst's question names the data that it lacks. A persona's may quote a document.
    for each in abstained:
        sentences += each.output.open_questions if each.output and each.variant == analysts.VARIANT else []
    for error in dict.fromkeys(each.error for each in failed):
        names = listed([each.member for each in failed if each.error == error])
        sentences.append(f"{names} failed: {error.rstrip('.')}.")
    obstacle = None
    if len(answered) + sum(not each.is_key_rejected for each in failed) < needed:
        has_bad_key = any(each.is_key_rejected for each in failed)
        obstacle = Obstacle.KEY_REJECTED if has_bad_key else Obstacle.ABSTENTIONS
    return Setback(minutes.question, " ".join(dict.fromkeys(sentences)), obstacle)
