"""A person's verdicts. Each is checked and written under the ledger's lock, so two at once record one."""

from kobo.agents.council.minutes import Minutes
from kobo.agents.council.recording import save
from kobo.agents.tasks.running import read_task
from kobo.base.clock import stamp
from kobo.base.errors import KoboError, unknown_name
from kobo.importers.documents.importing import append_documents
from kobo.ledger.store import Ledger
from kobo.ledger.writing import Writer
from kobo.oversight.signals import raise_signal
from kobo.records.record_types import (
    ACCESS,
    ACTION,
    CALL,
    COUNCIL,
    DECISION,
    DRAFT,
    ERROR,
    GRADE,
    REVIEW,
    TASK,
    Fields,
)
from kobo.scoring.credibility.autonomy import SEVERITIES
from kobo.scoring.draft_edits import verdict_on_edit

OVERRIDE_REASONS = ("missed_qualitative_factor", "stale_data", "flawed_logic")


class AlreadySettled(KoboError):
    def __init__(self) -> None:
        super().__init__("This has been settled already, so nothing was recorded.")


def review_task(
    ledger: Ledger,
    name: str,
    is_approved: bool,
    reviewer: str,
    text: str | None = None,
    reason: str = "",
    edit_seconds: float | None = None,
) -> str:
    """Returns the verdict. How much `text` differs from the draft tells a minor revision from a major one."""
    with ledger.write("review") as writer:
        task, work = read_task(writer, name)
        if task["status"] not in ("waiting", "window") and (task["status"] != "queued" or is_approved):
            raise AlreadySettled if task["status"] != "queued" else KoboError("It has no draft yet.")
        text = (work.text if work and text is None else text or "").replace("\r\n", "\n").strip()
        if is_approved and not (work and text):
            raise KoboError("There is no text to approve. Reject the task instead.")
        verdict = "rejected"
        if work:
            verdict = verdict_on_edit(work.text, text) if is_approved else verdict
            review = {
                "task": name,
                "agent": task["agent"],
                "task_type": task["task_type"],
                "verdict": verdict,
                "reviewed_at": stamp(writer.now),
            }
            more = {"reviewer": reviewer, "reason": reason.strip(), "edit_seconds": edit_seconds}
            writer.append(
                REVIEW,
                [
                    review
                    | {"was_flagged": work.was_flagged}
                    | {key: value for key, value in more.items() if value}
                ],
            )
            _grade(writer, name, verdict in ("approved", "minor_revision"))
        if is_approved:
            commit(writer, name, text, reviewer)
        else:
            writer.append(
                TASK,
                [
                    {
                        "task": name,
                        "status": "rejected",
                        "settled_by": reviewer,
                        "settled_at": stamp(writer.now),
                    }
                ],
            )
            waiting = [
                each
                for each in writer.current(ACTION)
                if each["task"] == name and each["status"] == "proposed"
            ]
            writer.append(ACTION, [{"action": each["action"], "status": "declined"} for each in waiting])
    return verdict


def commit(writer: Writer, name: str, text: str, by: str) -> None:
    """The approved text joins memory, where later work can cite it."""
    (task,), (draft,) = writer.current(TASK, [name]), writer.current(DRAFT, [name])
    writer.append(TASK, [{"task": name, "status": "done", "settled_by": by, "settled_at": stamp(writer.now)}])
    writer.append(DRAFT, [draft | {"final_text": text}])
    append_documents(
        writer,
        [
            {
                "document": name,
                "title": task["goal"][:200],
                "text": text,
                "author": task["agent"],
                "cites": draft["cites"],
            }
        ],
    )


def report_error(ledger: Ledger, name: str, severity: str, note: str = "") -> None:
    """An error found after approval costs the agent trust, and takes the work out of memory."""
    if severity not in SEVERITIES:
        raise unknown_name("severity", severity, SEVERITIES)
    with ledger.write("error") as writer:
        task, work = read_task(writer, name)
        if writer.current(ERROR, [name]):
            raise AlreadySettled
        if task["status"] != "done":
            raise KoboError("Only a task that was approved can have an error found later.")
        error = {key: task[key] for key in ("task", "agent", "task_type")} | {
            "severity": severity,
            "found_at": stamp(writer.now),
            "reason": note,
        }
        writer.append(ERROR, [error | {"was_flagged": bool(work and work.was_flagged)}])
        _grade(writer, name, False)
        writer.append(ACCESS, [{"document": name, "is_private": True}])
        raise_signal(
            writer,
            "error_after_approval",
            name,
            f"A {severity} error was found in {task['agent']}'s approved work on {name}.",
            task=name,
        )


def review_action(ledger: Ledger, action: str, is_approved: bool, reviewer: str) -> str:
    """For a write that was cut short, approval says that it did happen. Neither answer runs it again."""
    with ledger.write("review") as writer:
        if not (found := writer.current(ACTION, [action])):
            raise unknown_name("write", action, writer.subjects(ACTION))
        outcomes = {"proposed": ("declined", "approved"), "unknown": ("failed", "done")}.get(
            found[0]["status"]
        )
        if outcomes is None:
            raise AlreadySettled
        writer.append(
            ACTION,
            [{"action": action, "status": outcomes[is_approved], "settled_by": reviewer}],
            can_restore=True,
        )
    return outcomes[is_approved]


def review_council(
    ledger: Ledger, question: str, reviewer: str, answer: str | None = None, reason: str = "", note: str = ""
) -> str:
    """Confirm its decision, override it with another option and a reason, or settle a split."""
    with ledger.write("review") as writer:
        if not (found := writer.current(COUNCIL, [question])):
            raise unknown_name("council", question, writer.subjects(COUNCIL))
        minutes = Minutes.model_validate(found[0]["minutes"])
        if (
            minutes.reviewed_by
            or writer.resolved([question])
            or (minutes.answer is None and writer.current(DECISION, [question]))
        ):
            raise AlreadySettled
        if minutes.status == "no_quorum":
            raise KoboError("This council had no quorum, so there is nothing to review.")
        chosen = next(
            (
                each
                for each in minutes.options
                if each.casefold() == (answer or minutes.answer or "").casefold()
            ),
            None,
        )
        if chosen is None:
            raise KoboError(f"Choose one of: {', '.join(minutes.options)}.")
        did = (
            "settled" if minutes.answer is None else "approved" if chosen == minutes.answer else "overridden"
        )
        if did == "overridden" and reason not in OVERRIDE_REASONS:
            raise KoboError(f"An override needs one of these reasons: {', '.join(OVERRIDE_REASONS)}.")
        why = ": ".join(filter(None, [reason if did == "overridden" else "", note.strip()]))
        # Choosing between two sides overrules nobody: the council asked.
        writer.append(
            REVIEW,
            []
            if did == "settled"
            else _reviews_of_backers(minutes, did, stamp(writer.now), reviewer, chosen, why),
        )
        minutes.reviewed_by, minutes.review_note = reviewer, why
        if did != "approved":
            minutes.overridden, minutes.answer, minutes.decided_by, minutes.status = (
                minutes.answer,
                chosen,
                reviewer,
                "decided",
            )
        save(writer, minutes, found[0]["cites"], is_new_decision=did != "approved")
    return did


def _reviews_of_backers(
    minutes: Minutes, verdict: str, now: str, reviewer: str, answer: str, why: str
) -> list[Fields]:
    review = {
        "question": minutes.question,
        "verdict": verdict,
        "reviewed_at": now,
        "reviewer": reviewer,
        "final_answer": answer,
    }
    return [
        review | {"agent": seat.member} | ({"reason": why} if why else {})
        for seat in minutes.seats
        if seat.backs == minutes.answer
    ]


def _grade(writer: Writer, task: str, is_right: bool) -> None:
    for call in writer.current(CALL, [task]):
        key = {name: call[name] for name in CALL.key if name in call}
        when = {} if writer.current(GRADE, [task]) else {"resolved_at": stamp(writer.now)}
        writer.append(GRADE, [key | {"correct": float(is_right)} | when], can_restore=True)
