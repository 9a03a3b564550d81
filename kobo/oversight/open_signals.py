"""The signals that still matter: nobody has dismissed them, and their cause has not gone."""

import re
from textwrap import shorten

from kobo.agents.tasks.running import ACTIVE
from kobo.oversight.digests import TIMED_KINDS, timed_causes
from kobo.oversight.pending_work import pending_work
from kobo.oversight.signals import read_signals, signal_name
from kobo.records.ledger_schema import TASK
from kobo.records.typed_records import Fields
from kobo.session import Session

# Each of these asks for something to be weighed before its task is settled.
_WHILE_TASK_IS_ACTIVE = ("decision_conflict", "council_suggested", "knowledge_gap")
# A newer one of these takes the place of the last.
_PERIODIC = ("digest", "weekly_report")
_TASK_ID = re.compile(r"task-[0-9a-f]{8}")
_GOAL_CHARACTERS = 80


def open_signals(session: Session) -> list[Fields]:
    """Newest first. One that only tells of something that happened stays until it is dismissed.

    Each has `in_words`: its text, with each task named by its goal.
    """
    with session.ledger.read() as reader:
        signals = read_signals(reader)
        tasks = {each["task"]: each for each in reader.current(TASK)}
    statuses = {name: task["status"] for name, task in tasks.items()}
    undismissed = [each for each in signals if not each.get("is_dismissed")]
    kinds = {each["kind"] for each in undismissed}
    causes = timed_causes(session) if kinds & {*TIMED_KINDS} else set()
    if "work_failed" in kinds:
        causes |= {
            signal_name("work_failed", f"{each.kind} {each.id}") for each in pending_work(session.ledger)
        }
    newest = {each["kind"]: each["signal"] for each in reversed(signals)}

    def has_cause(signal: Fields) -> bool:
        kind, name, status = signal["kind"], signal["signal"], statuses.get(signal.get("task"))
        if kind in (*TIMED_KINDS, "work_failed"):
            return name in causes
        if kind in _WHILE_TASK_IS_ACTIVE:
            return status in ACTIVE
        if kind == "task_conflict":
            # Its cause is the two tasks. Approving both leaves the conflict standing.
            return all(statuses.get(task) in (*ACTIVE, "done") for task in name.partition(":")[2].split())
        if kind == "auto_approved":
            return status in ("window", "done")
        return kind not in _PERIODIC or newest[kind] == name

    def by_its_goal(match: re.Match[str]) -> str:
        goal = tasks.get(match[0], {}).get("goal")
        return f"“{shorten(goal, _GOAL_CHARACTERS, placeholder='…')}”" if goal else match[0]

    return [
        each | {"in_words": _TASK_ID.sub(by_its_goal, each["text"])}
        for each in undismissed
        if has_cause(each)
    ]
