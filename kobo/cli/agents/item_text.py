"""A task, a write or a council as text for a terminal."""

import json

from kobo.agents.council.minutes import read_minutes
from kobo.ledger.reading import Reader
from kobo.oversight.item_details import ItemKind, TaskDetails, task_details, write_details
from kobo.records.typed_records import Fields


def item_text(reader: Reader, kind: ItemKind, item: str) -> str:
    if kind == "council":
        return "\n".join(map(str, read_minutes(reader, [item])))
    if kind == "task":
        return task_text(task_details(reader, item))
    return write_text(write) if (write := write_details(reader, item)) else ""


def task_text(details: TaskDetails) -> str:
    task, work = details.task, details.work
    lines = [f"{task['task']} ({task['status']}): {task['goal']}", "", details.text, ""]
    for part in work.parts if work else []:
        sources = {each.label: each.citation for each in part.evidence}
        lines += [f"Verified: {each.text} ({sources[each.evidence or '']})" for each in part.output.verified]
        lines += [f"Assumed: {each}" for each in part.output.assumptions]
    lines += work.problems if work else []
    lines += map(write_text, details.writes)
    if details.error:
        lines.append(f"A {details.error['severity']} error was found later. {details.error['reason']}")
    if task["status"] == "waiting":
        lines += task.get("reasons", [])
    return "\n".join(lines).strip()


def write_text(write: Fields) -> str:
    return (
        f"Write {write['action']} ({write['status']}): {write['tool']} "
        f"{json.dumps(write['arguments'])} {write.get('result', '')}"
    )
