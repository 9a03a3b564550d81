"""The lists by which a person follows the team's work: its tasks and councils, the latest first."""

from kobo.agents.council.minutes import Minutes, read_minutes
from kobo.ledger.reading import Reader
from kobo.records.ledger_schema import COUNCIL, TASK
from kobo.records.typed_records import Fields


def recent_tasks(reader: Reader, start: int, stop: int) -> list[Fields]:
    """The tasks in these places, counted from the one that changed last."""
    names = reader.latest_subjects(TASK, stop)[start:]
    return sorted(reader.current(TASK, names), key=lambda each: names.index(each["task"]))


def recent_councils(reader: Reader, start: int, stop: int) -> list[Minutes]:
    """The councils in these places, counted from the one that changed last."""
    names = reader.latest_subjects(COUNCIL, stop)[start:]
    return sorted(read_minutes(reader, names), key=lambda each: names.index(each.question))
