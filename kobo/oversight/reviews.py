"""A person's reviews of tasks, tool writes and councils.

Each is checked and written under the ledger's lock, so of two reviews at once only one is recorded.
"""

from datetime import datetime

from kobo.agents.council.minutes import Minutes
from kobo.agents.council.recording import save_minutes
from kobo.agents.tasks.running import read_task
from kobo.base.clock import stamp
from kobo.base.errors import KoboError, unknown_name
from kobo.importers.documents.importing import append_documents
from kobo.ledger.store import Ledger
from kobo.ledger.writing import Writer
from kobo.oversight.signals import raise_signal
from kobo.recording.check_and_store import record
from kobo.recording.stored_calls import grade_call
from kobo.records.answer_matching import option_for
from kobo.records.ledger_schema import ACCESS, ACTION, CALL, COUNCIL, DECISION, DRAFT, ERROR, TASK
from kobo.records.question_kinds import kind_of
from kobo.records.refusals import quoted
from kobo.records.typed_records import Review
from kobo.records.written_numbers import number_in, plainly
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
    """Record a review and return its verdict. How far `text` is from the draft grades an edit."""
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
            review = Review(
                task=name,
                agent=task["agent"],
                task_type=task["task_type"],
                verdict=verdict,
                reviewed_at=writer.now,
                reviewer=reviewer or None,
                reason=reason.strip() or None,
                edit_seconds=edit_seconds or None,
                was_flagged=work.was_flagged,
            )
            record(writer, [review])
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
    """Finish an approved task, and add its text to memory, where later work can cite it."""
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
    """Record an error found after approval. It costs the agent trust, and takes the work out of memory."""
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
    """Approve or decline a tool's write, and return its new status.

    For a write that was cut short, approving says that it did happen. Neither answer runs it again.
    """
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
    ledger: Ledger,
    question: str,
    reviewer: str,
    answer: str | None = None,
    reason: str = "",
    note: str = "",
    *,
    must_override: bool = False,
) -> str:
    """Confirm a council's decision, override it with another option and a reason, or settle a split."""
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
        chosen = _chosen(minutes, answer or minutes.answer or "")
        did = (
            "settled" if minutes.answer is None else "approved" if chosen == minutes.answer else "overridden"
        )
        if did == "approved" and must_override:
            raise KoboError("That is the council's own answer. An override needs another one.")
        if did == "overridden" and reason not in OVERRIDE_REASONS:
            raise KoboError(f"An override needs one of these reasons: {', '.join(OVERRIDE_REASONS)}.")
        why = ": ".join(filter(None, [reason if did == "overridden" else "", note.strip()]))
        # Choosing between two sides overrules nobody: the council asked.
        if did != "settled":
            record(writer, _reviews_of_backers(minutes, did, writer.now, reviewer, chosen, why))
        minutes.reviewed_by, minutes.review_note = reviewer, why
        if did != "approved":
            minutes.overridden, minutes.answer, minutes.decided_by, minutes.status = (
                minutes.answer,
                chosen,
                reviewer,
                "decided",
            )
        save_minutes(writer, minutes, found[0]["cites"], is_new_decision=did != "approved")
    return did


def _chosen(minutes: Minutes, answer: str) -> str:
    """The person's answer in the council's own spelling."""
    if minutes.estimate is not None:
        if (number := number_in(answer)) is None:
            raise KoboError(f"This council estimated a number, and {quoted(answer)} is none.")
        return plainly(number)
    is_market = kind_of({"options": minutes.options}) == "market"
    if (chosen := option_for(answer, minutes.options, is_market)) is None:
        raise KoboError(f"Choose one of: {', '.join(minutes.options)}.")
    return chosen


def _backers(minutes: Minutes, answer: str) -> list[str]:
    """Whom a verdict is about. Another number overrules only those whose ranges leave it out."""
    if minutes.estimate is None:
        return [seat.member for seat in minutes.seats if seat.backs == minutes.answer]
    return [
        each.member
        for each in minutes.positions
        if (said := each.output) and said.low is not None and said.high is not None
        if answer == minutes.answer or not said.low <= float(answer) <= said.high
    ]


def _reviews_of_backers(
    minutes: Minutes, verdict: str, now: datetime, reviewer: str, answer: str, why: str
) -> list[Review]:
    return [
        Review(
            question=minutes.question,
            agent=member,
            verdict=verdict,
            reviewed_at=now,
            reviewer=reviewer or None,
            final_answer=answer,
            reason=why or None,
        )
        for member in _backers(minutes, answer)
    ]


def _grade(writer: Writer, task: str, is_right: bool) -> None:
    for call in writer.current(CALL, [task]):
        grade_call(writer, task, call["agent"], float(is_right), call.get("variant"), call.get("sample"))
