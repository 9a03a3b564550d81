"""What needs a person now, and why."""

from dataclasses import dataclass

from kobo.agents.council.minutes import read_minutes
from kobo.agents.tasks.running import tasks_with
from kobo.base.clock import stamp
from kobo.ledger.reading import Reader
from kobo.records.ledger_schema import ACTION, COUNCIL


@dataclass(frozen=True)
class Item:
    # write, council or task.
    kind: str
    id: str
    title: str
    why: str
    since: str
    # Its task, for a write.
    task: str = ""


def waiting_items(reader: Reader) -> list[Item]:
    """Everything that waits for a person: first what blocks other work, and then the oldest."""
    items = []
    for each in sorted(reader.current(ACTION), key=lambda each: each["at"]):
        if each["status"] in ("proposed", "unknown"):
            is_cut = each["status"] == "unknown"
            why = (
                "It was cut short, and will not be run again. Did it happen?"
                if is_cut
                else "A write outside KOBO always needs a person."
            )
            items.append(
                Item(
                    "write",
                    each["action"],
                    f"{each['agent']} wants to run {each['tool']}",
                    why,
                    each["at"],
                    each["task"],
                )
            )
    unreviewed = {each["question"] for each in reader.current(COUNCIL) if each.get("needs_review")}
    unreviewed -= reader.resolved(unreviewed)
    councils = sorted(read_minutes(reader, list(unreviewed)), key=lambda each: each.held_at)
    items += [
        Item(
            "council",
            each.question,
            each.text,
            "The council is split between {} and {}.".format(*each.totals),
            stamp(each.held_at),
        )
        for each in councils
        if each.answer is None
    ]
    for task in tasks_with(reader, "waiting", "window"):
        window = (
            f"It goes ahead at {task.get('window_ends', '')[:16].replace('T', ' ')} UTC unless you object."
        )
        items.append(
            Item("task", task["task"], task["goal"], " ".join(task["reasons"]) or window, task["drafted_at"])
        )
    items += [
        Item(
            "council",
            each.question,
            each.text,
            f"The council chose {each.answer}. {each.standing}",
            stamp(each.held_at),
        )
        for each in councils
        if each.answer is not None
    ]
    return items
