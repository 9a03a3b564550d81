"""What a reviewer is shown of one task, write or council."""

from dataclasses import dataclass
from typing import Literal

from kobo.agents.council.minutes import Minutes, read_minutes
from kobo.agents.tasks.running import Work, read_task
from kobo.base.errors import unknown_name
from kobo.ledger.reading import Reader
from kobo.records.context import CONTEXT_DIMENSIONS
from kobo.records.ledger_schema import ACTION, COUNCIL, DRAFT, ERROR, OUTCOME, QUESTION, TASK
from kobo.records.typed_records import Fields
from kobo.scoring.credibility.track_records import Credibility
from kobo.session import Session

ItemKind = Literal["council", "write", "task"]


@dataclass(frozen=True)
class TaskDetails:
    task: Fields
    # None until the task has a draft.
    work: Work | None
    # The approved text, or else the draft, or else "".
    text: str
    # The writes outside KOBO that the task proposed.
    writes: list[Fields]
    # An error that was found after its approval.
    error: Fields | None


@dataclass(frozen=True)
class CouncilDetails:
    minutes: Minutes
    outcome: str | None
    # Each member's credibility today, in the question's context. It is empty before the first refresh.
    credibility: dict[str, Credibility]

    @property
    def leaders(self) -> list[Credibility]:
        """The most credible backer of each of the two leading options, where any backer is rated."""
        scores, seats = self.credibility, self.minutes.seats
        camps = [
            [scores[seat.member] for seat in seats if seat.backs == option and seat.member in scores]
            for option in list(self.minutes.totals)[:2]
        ]
        return [max(camp, key=lambda each: each.score or 0) for camp in camps if any(each.n for each in camp)]


def kind_of_item(reader: Reader, item: str) -> ItemKind:
    """Whether this id is that of a task, a write or a council. An unknown id is an error."""
    kinds: dict[str, ItemKind] = {}
    kinds |= dict.fromkeys(reader.subjects(COUNCIL), "council")
    kinds |= dict.fromkeys(reader.subjects(ACTION), "write")
    kinds |= dict.fromkeys(reader.subjects(TASK), "task")
    if item not in kinds:
        raise unknown_name("task, write or council", item, kinds)
    return kinds[item]


def task_details(reader: Reader, name: str) -> TaskDetails:
    task, work = read_task(reader, name)
    approved = next((each.get("final_text") for each in reader.current(DRAFT, [name])), None)
    return TaskDetails(
        task=task,
        work=work,
        text=approved or (work.text if work else ""),
        writes=[each for each in reader.current(ACTION) if each["task"] == name],
        error=next(iter(reader.current(ERROR, [name])), None),
    )


def write_details(reader: Reader, action: str) -> Fields | None:
    """The record of a proposed write, or None if it was undone."""
    return next(iter(reader.current(ACTION, [action])), None)


def council_details(session: Session, question: str) -> CouncilDetails:
    with session.ledger.read() as reader:
        if not (found := read_minutes(reader, [question])):
            raise unknown_name("council", question, reader.subjects(COUNCIL))
        outcomes = reader.current(OUTCOME, reader.resolved([question]))
        outcome = next((each.get("outcome") for each in outcomes), None)
        asked = next(iter(reader.current(QUESTION, [question])), {})
    minutes, context = found[0], {name: asked[name] for name in CONTEXT_DIMENSIONS if name in asked}
    if session.scores.published is None:
        return CouncilDetails(minutes, outcome, {})
    scorer, now = session.scores.published.scorer, session.now()
    scores = {seat.member: scorer.credibility(seat.member, now, context) for seat in minutes.seats}
    return CouncilDetails(minutes, outcome, scores)
