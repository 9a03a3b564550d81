"""What one write did, in a sentence made from its rows. A correction's row holds only what it changed."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from kobo.base.plurals_and_lists import counted, listed
from kobo.ledger.reading import Row
from kobo.records.answer_matching import PENDING, VOID, no_result

_KOBO = "KOBO"
_NOUNS = {"market_value": "market value", "model_call": "model call", "golden": "golden case"}
_VERDICTS = {
    "approved": "Approved {}",
    "minor_revision": "Approved {} with a small edit",
    "major_revision": "Rewrote {}",
    "rejected": "Rejected {}",
    "overridden": "Overrode {}",
}
_TASK_STATUSES = {
    "queued": "Gave a task",
    "waiting": "Handed in a draft for review",
    "window": "Handed in a draft, which goes ahead unless someone objects",
    "done": "Approved a draft",
    "rejected": "Rejected a task",
}
_WRITE_STATUSES = {
    "proposed": "Asked to write outside KOBO",
    "approved": "Approved a write outside KOBO",
    "declined": "Declined a write outside KOBO",
    "started": "Started an approved write",
    "done": "Noted that a write was carried out",
    "failed": "Noted that a write failed",
    "unknown": "Noted that a write was cut short",
}


class Told(NamedTuple):
    what: str
    who: str = ""
    why: str = ""
    # The id of what it is about.
    question: str | None = None
    task: str | None = None
    write: str | None = None


def counts_in_words(counts: Mapping[str, int]) -> str:
    words = [counted(count, _NOUNS.get(kind, kind.replace("_", " "))) for kind, count in counts.items()]
    return ", ".join(words) or "nothing new"


def told_of(rows: Sequence[Row], counts: Mapping[str, int]) -> Told | None:
    """Tell a write by its most telling row, or None if it has none or is about many things."""
    for kind, tell in _TELLERS.items():
        own = [row for row in rows if row.kind == kind]
        if own and len({row.subject for row in own}) == 1 and len(own) == counts.get(kind):
            return tell(own)
    return None


def _council(rows: Sequence[Row]) -> Told:
    minutes, question = rows[-1].fields["minutes"], rows[-1].subject
    answer, reviewer = minutes.get("answer"), minutes.get("reviewed_by")
    if not reviewer:
        did = f"Chose “{answer}”" if answer else "Met, and reached no decision"
        return Told(did, "A council", question=question)
    if minutes.get("overridden"):
        did = f"Overrode the council's “{minutes['overridden']}” with “{answer}”"
    elif minutes.get("decided_by") == "council":
        did = f"Approved the council's “{answer}”"
    else:
        did = f"Settled a split council with “{answer}”"
    return Told(did, reviewer, reason_in_words(minutes.get("review_note", "")), question)


def reason_in_words(note: str) -> str:
    """A review's note, which starts with the name of a reason if it is an override's."""
    first, colon, rest = note.partition(":")
    return note if " " in first else f"{first.replace('_', ' ')}{colon}{rest}"


def _review(rows: Sequence[Row]) -> Told:
    review = rows[-1].fields
    work = f"{listed([row.fields['agent'] for row in rows], 3)}'s {'draft' if 'task' in review else 'call'}"
    did, why = _VERDICTS[review["verdict"]].format(work), reason_in_words(review.get("reason", ""))
    return Told(did, review.get("reviewer", ""), why, review.get("question"), review.get("task"))


def _error(rows: Sequence[Row]) -> Told:
    error = rows[-1].fields
    did = f"Reported a {error['severity']} error in {error['agent']}'s approved draft"
    return Told(did, why=error.get("reason", ""), task=error["task"])


def _task(rows: Sequence[Row]) -> Told:
    task = rows[-1].fields
    who = task.get("settled_by") or task.get("agent", "")
    why = "its agent has earned autonomy" if who == "autonomy" else " ".join(task.get("reasons", ()))
    did = _TASK_STATUSES.get(task.get("status", ""), "Changed a task")
    return Told(did, _KOBO if who == "autonomy" else who, why, task=task["task"])


def _write(rows: Sequence[Row]) -> Told:
    write = rows[-1].fields
    status = write.get("status", "")
    did, why = _WRITE_STATUSES.get(status, "Changed a write"), write.get("result", "") * (status != "done")
    return Told(did, write.get("settled_by") or write.get("agent", _KOBO), why, write=write["action"])


def _outcome(rows: Sequence[Row]) -> Told:
    row = rows[-1]
    outcome, day = row.fields.get("outcome"), row.fields.get("resolved_at", "")[:10]
    if outcome is None:
        did = f"Corrected the outcome's date to {day}" if day and row.is_correction else "Recorded the profit"
    elif no_result(outcome) in (VOID, PENDING):
        did = "Voided the question" if no_result(outcome) == VOID else "Took the outcome back"
    else:
        did = (
            f"Corrected the outcome to “{outcome}”"
            if row.is_correction
            else f"Recorded the outcome “{outcome}”"
        )
    return Told(did, question=row.subject)


def _decision(rows: Sequence[Row]) -> Told:
    decision = rows[-1].fields
    did = f"Decided on “{decision['action']}”" if "action" in decision else "Corrected the decision"
    return Told(did, decision.get("decided_by", ""), decision.get("rationale", ""), rows[-1].subject)


def _calls(rows: Sequence[Row]) -> Told:
    agents = listed(list(dict.fromkeys(row.fields["agent"] for row in rows)), 3)
    noun = "a call" if len(rows) == 1 else counted(len(rows), "call")
    verb = "Graded" if rows[0].kind == "grade" else "Recorded"
    return Told(f"{verb} {noun} by {agents}", question=rows[0].subject)


def _question(rows: Sequence[Row]) -> Told:
    row = rows[-1]
    if "convene" in row.fields:
        return Told(
            "Asked for a council" if row.fields["convene"] else "Called off a council", question=row.subject
        )
    return Told("Changed a question" if row.is_correction else "Added a question", question=row.subject)


def _document(rows: Sequence[Row]) -> Told:
    return Told(f"Added a {rows[-1].fields.get('layer', 'document')} to memory")


def _promotion(rows: Sequence[Row]) -> Told:
    step = rows[-1].fields
    did = {"challenger": "Put tuned settings on trial", "champion": "Promoted tuned settings"}
    return Told(
        f"{did.get(step['event'], 'Rolled back settings')} for {step['model']}", why=step.get("evidence", "")
    )


def _tool_use(rows: Sequence[Row]) -> Told:
    use = rows[-1].fields
    if use["status"] == "refused":
        return Told(f"Was refused the tool {use['tool']}", use["agent"], use["result"], task=use["task"])
    return Told(f"Called the tool {use['tool']}", use["agent"], task=use["task"])


def _signal(rows: Sequence[Row]) -> Told:
    signal = rows[-1].fields
    if "text" in signal:
        return Told("Raised a signal", _KOBO, signal["text"], signal.get("question"), signal.get("task"))
    return Told("Dismissed a signal") if signal.get("is_dismissed") else Told("Sent a signal on", _KOBO)


def _model_call(rows: Sequence[Row]) -> Told:
    call = rows[-1].fields
    return Told(f"Called the model “{call.get('model', 'unnamed')}”", _KOBO, call.get("error", ""))


# The most telling kind of row comes first.
_TELLERS: dict[str, Callable[[Sequence[Row]], Told]] = {
    "council": _council,
    "error": _error,
    "review": _review,
    "task": _task,
    "action": _write,
    "outcome": _outcome,
    "decision": _decision,
    "call": _calls,
    "grade": _calls,
    "question": _question,
    "document": _document,
    "promotion": _promotion,
    "tool_use": _tool_use,
    "signal": _signal,
    "model_call": _model_call,
    "step": lambda rows: Told("Saved a step of a council or a task", _KOBO),
}
