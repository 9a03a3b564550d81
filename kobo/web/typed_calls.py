"""A question and its calls as a person types them into a form."""

from collections.abc import Iterable, Mapping

from kobo.base.errors import KoboError
from kobo.importers.python_arguments import record_all
from kobo.recording.stored_calls import calls_on
from kobo.records.field_rules import clean_name
from kobo.records.refusals import BadValue
from kobo.records.standing_calls import standing_calls
from kobo.records.written_numbers import number_in
from kobo.serving.browsing.question_details import stored_question
from kobo.session import Session

# An agent, its answer, and its confidence in percent.
TypedCall = tuple[str, str, str]
Row = tuple[str, Mapping[str, object]]


def add_question(
    session: Session, text: str, about: Mapping[str, object], calls: Iterable[TypedCall], made_at: str
) -> str:
    """Record a question with its calls, all or none, and return its id. `about` has its other columns."""
    try:
        question = clean_name(" ".join(text.split()))
    except BadValue:
        raise KoboError("Type the question.") from None
    asked = ("questions", {"question": question, "text": text.strip(), **about})
    rows = _new_calls(session, question, calls, about.get("kind") == "number")
    record_all(session.ledger, [asked, *((kind, {**call, "made_at": made_at}) for kind, call in rows)])
    return question


def add_calls(session: Session, question: str, calls: Iterable[TypedCall]) -> None:
    with session.ledger.read() as reader:
        asked = stored_question(reader, question)
    record_all(session.ledger, _new_calls(session, asked.id, calls, asked.kind == "number"))


def _new_calls(session: Session, question: str, calls: Iterable[TypedCall], is_number: bool) -> list[Row]:
    """The rows to record. One that repeats the agent's standing call is a second click, and is left out."""
    with session.ledger.read() as reader:
        standing = [call for samples in standing_calls(calls_on(reader, question)) for call in samples]
    position, agents = "estimate" if is_number else "answer", []
    rows: list[Row] = []
    for agent, answer, confidence in (map(str.strip, each) for each in calls if "".join(each).strip()):
        if not (agent and answer):
            raise KoboError(
                f"Each call needs an agent and an answer, and “{agent or answer or confidence}” lacks one."
            )
        if agent in agents:
            raise KoboError(f"{agent} has two calls here. Keep one.")
        agents.append(agent)
        call = {
            "agent": agent,
            position: number_in(answer) if is_number else answer,
            "confidence": _chance(confidence),
        }
        if call[position] is None:
            raise KoboError(f"This question asks for a number, and “{answer}” is none.")
        if not any(all(_is_same(each.get(name), value) for name, value in call.items()) for each in standing):
            rows.append(("calls", {"question": question, **call}))
    return rows


def _is_same(stored: object, typed: object) -> bool:
    return str(stored).casefold() == str(typed).casefold()


def _chance(typed: str) -> float | None:
    if not typed:
        return None
    percent = number_in(typed.removesuffix("%"))
    # 0.8 is far more likely to mean 80% than 0.8%, so neither is assumed.
    if percent is None or not (1 < percent <= 100 or percent == 0):
        raise KoboError(f"How sure an agent is goes in percent, such as 80, and “{typed}” is not that.")
    return percent / 100
