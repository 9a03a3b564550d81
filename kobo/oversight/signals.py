"""Signals: things that a person should hear of. Each has an id made of its cause, and so is raised once."""

from contextlib import suppress

from kobo.agents.tasks.running import Work
from kobo.base.clock import stamp
from kobo.base.errors import KoboError
from kobo.ledger.reading import Reader
from kobo.ledger.store import Ledger
from kobo.ledger.writing import Writer
from kobo.recording.check_and_store import record
from kobo.records.ledger_schema import SIGNAL
from kobo.records.typed_records import Fields, Question

PRIORITIES = {
    **dict.fromkeys(("decision_conflict", "error_after_approval", "budget"), "critical"),
    **dict.fromkeys(
        (
            "stalled_task",
            "task_conflict",
            "council_suggested",
            "auto_approved",
            "post_mortem",
            "agent_change",
            "webhook_rejected",
        ),
        "high",
    ),
    **dict.fromkeys(
        ("weekly_report", "knowledge_gap", "promotion", "overdue_outcome", "digest", "work_failed"), "medium"
    ),
}
_FEW_DOCUMENTS = 3


def signal_name(kind: str, cause: str) -> str:
    return f"{kind}:{cause}"


def raise_signal(writer: Writer, kind: str, cause: str, text: str, **about: str) -> None:
    """Raise a signal, unless its cause has one already. `about` may name a task, question or agent."""
    if not writer.current(SIGNAL, [name := signal_name(kind, cause)]):
        fields = {
            "signal": name,
            "kind": kind,
            "priority": PRIORITIES[kind],
            "text": text,
            "raised_at": stamp(writer.now),
        }
        writer.append(SIGNAL, [fields | about])


def note_failure(ledger: Ledger, kind: str, name: str, reason: str) -> None:
    """Keep the latest reason why a "task" or a "council" did not finish, for whoever waits on it."""
    about = {"task" if kind == "task" else "question": name}
    text, cause = f"A {kind} did not finish. {reason}", f"{kind} {name}"
    # The failure may be the ledger's own, and then that one is what the caller must hear of.
    with suppress(KoboError), ledger.write("signal") as writer:
        raise_signal(writer, "work_failed", cause, text, **about)
        writer.append(SIGNAL, [{"signal": signal_name("work_failed", cause), "text": text}], can_restore=True)


def last_failure(reader: Reader, kind: str, name: str) -> str | None:
    found = reader.current(SIGNAL, [signal_name("work_failed", f"{kind} {name}")])
    return found[0]["text"] if found else None


def read_signals(reader: Reader) -> list[Fields]:
    return sorted(reader.current(SIGNAL), key=lambda each: each["raised_at"], reverse=True)


def dismiss(ledger: Ledger, name: str) -> None:
    with ledger.write("signal") as writer:
        writer.append(
            SIGNAL, [{"signal": name, "is_dismissed": True} for _ in writer.current(SIGNAL, [name])]
        )


def task_signals(writer: Writer, task: Fields, work: Work, acts_at_tier: str | None) -> None:
    name, kind = task["task"], work.route.task_type
    for decision in work.contradicted_decisions[:1]:
        question = f"{name} against {decision.doc_id}"
        text = (
            f"A task contradicts {decision.doc_id}. Should the decision stand, or the task go ahead? "
            f'The task: "{task["goal"][:500]}"'
        )
        options = ["the decision stands", "the task goes ahead"]
        record(writer, [Question(question=question, text=text, options=options, convene=True)])
        raise_signal(
            writer,
            "decision_conflict",
            name,
            f"{name} contradicts {decision.doc_id}, so a council is convened.",
            task=name,
        )
    for other in work.contradicted_tasks:
        raise_signal(
            writer,
            "task_conflict",
            " ".join(sorted([name, other])),
            f"{name} conflicts with {other}.",
            task=name,
        )
    if work.route.stakes in ("high", "irreversible") and not work.contradicted_decisions:
        raise_signal(
            writer,
            "council_suggested",
            name,
            f"The stakes of {name} are {work.route.stakes}. Consider a council.",
            task=name,
        )
    if work.documents_found < _FEW_DOCUMENTS:
        raise_signal(
            writer,
            "knowledge_gap",
            kind,
            f"Memory has little for {kind} tasks: documents found, {work.documents_found}.",
            task=name,
        )
    if acts_at_tier in ("notify", "auto"):
        what = (
            "goes ahead unless you object"
            if acts_at_tier == "notify"
            else "was approved on its agent's record"
        )
        raise_signal(writer, "auto_approved", name, f"{name} {what}.", task=name)
