"""A person's word on how a question turned out: recording, correcting, voiding or taking back its outcome."""

from kobo.base.clock import to_utc
from kobo.base.errors import KoboError
from kobo.importers.python_arguments import record
from kobo.records.answer_matching import CHOSEN_ONLY, as_choice, no_result
from kobo.serving.browsing.question_details import StoredQuestion, stored_question
from kobo.session import Session

_ANSWERS_NAMED = 6


class UnknownAnswer(KoboError):
    """The outcome is no answer that anyone gave, and the person has not said that they mean it."""


def settle(session: Session, question: str, outcome: str, day: str, is_meant: bool) -> str:
    """Record the outcome as of `day`, or of now or its stored date, and return the question's id.

    An outcome that would make every call wrong needs `is_meant`, since it is most often a slip of the hand.
    """
    with session.ledger.read() as reader:
        asked = stored_question(reader, question)
    if not (outcome := outcome.strip()):
        raise KoboError("Say what turned out true.")
    if not is_meant and would_fail_everyone(asked, outcome):
        answers = ", ".join(f"“{each}”" for each in asked.known_answers[:_ANSWERS_NAMED])
        raise UnknownAnswer(
            f"Nobody answered “{outcome}”, so no call would count as right. The known answers are {answers}. "
            "Choose one of those, or tick the box to say that you mean it."
        )
    if day and to_utc(day).date() > session.now().date():
        raise KoboError("The date of an outcome cannot be in the future. Dates are in UTC.")
    stored_day = (asked.outcome or {}).get("resolved_at", "")[:10]
    # The stored time has its hour, which the same day alone would lose.
    resolved_at = None if day in ("", stored_day) else day
    record(session.ledger, "outcomes", {"question": asked.id, "outcome": outcome, "resolved_at": resolved_at})
    return asked.id


def would_fail_everyone(asked: StoredQuestion, outcome: str) -> bool:
    # Where there are options, the ledger's own rules refuse any other outcome.
    if "options" in asked.records.about or no_result(outcome) or as_choice(outcome) in CHOSEN_ONLY:
        return False
    return bool(asked.known_answers) and not asked.is_known_answer(outcome)
