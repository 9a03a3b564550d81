"""The lists by which a person follows the team: recent tasks, councils, refused tools and open signals."""

from kobo.agents.council.minutes import Minutes, read_minutes
from kobo.ledger.reading import Reader
from kobo.oversight.signals import read_signals
from kobo.records.ledger_schema import TASK, TOOL_USE
from kobo.records.typed_records import Fields


def recent_tasks(reader: Reader, count: int) -> list[Fields]:
    """The tasks that changed most recently, the newest first."""
    tasks = reader.current(TASK, reader.latest_subjects(TASK, count))
    return sorted(tasks, key=lambda each: each["created_at"], reverse=True)


def recent_councils(reader: Reader, count: int) -> list[Minutes]:
    """The councils that changed most recently, the newest first."""
    return sorted(read_minutes(reader, None, count), key=lambda each: each.held_at, reverse=True)


def refused_tool_uses(reader: Reader, among_latest: int) -> list[Fields]:
    """The uses of a tool that were refused, among this many of the latest uses, the newest first."""
    return [each for each in reader.latest(TOOL_USE, among_latest) if each["status"] == "refused"]


def open_signals(reader: Reader) -> list[Fields]:
    """The signals that nobody has dismissed, the newest first."""
    return [each for each in read_signals(reader) if not each.get("is_dismissed")]


def urgent_signals(reader: Reader) -> list[Fields]:
    """The open signals of high or critical priority."""
    return [each for each in open_signals(reader) if each["priority"] != "medium"]
