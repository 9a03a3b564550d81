"""Signals that come due with time, the daily digest and the weekly report."""

from collections import Counter
from collections.abc import Iterator
from datetime import timedelta
from textwrap import shorten
from typing import NamedTuple

from kobo.agents.tasks.running import ACTIVE, tasks_with
from kobo.base.clock import stamp
from kobo.ledger.reading import Reader
from kobo.llm.budget import month_spending_usd
from kobo.oversight.queue import waiting_items
from kobo.oversight.signals import raise_signal, read_signals, signal_name
from kobo.records.ledger_schema import COUNCIL, SIGNAL, TASK
from kobo.results.verdicts.agent_changes import change_in_words
from kobo.scoring.credibility.autonomy import TIERS
from kobo.session import Session

TIMED_KINDS = ("budget", "stalled_task", "agent_change", "overdue_outcome", "promotion")
_BUDGET_SHARE = 0.8
_TITLE_CHARACTERS = 160
_STALLED = timedelta(days=3)
# An outcome that fell due, or a change that was found, longer ago is imported history.
_RECENT = timedelta(days=30)


class TimedSignal(NamedTuple):
    """The arguments of `raise_signal`."""

    kind: str
    cause: str
    text: str
    about: dict[str, str]


def watch(session: Session) -> list[TimedSignal]:
    """Raise the signals that time has brought, and return them."""
    spent = month_spending_usd(session.ledger)
    with session.ledger.write("signal") as writer:
        for each in (due := _unraised(session, writer, spent)):
            raise_signal(writer, each.kind, each.cause, each.text, **each.about)
    return due


def due_signals(session: Session) -> list[TimedSignal]:
    """The signals that `watch` would raise now."""
    spent = month_spending_usd(session.ledger)
    with session.ledger.read() as reader:
        return _unraised(session, reader, spent)


def timed_causes(session: Session) -> set[str]:
    """The ids of the timed signals whose cause holds now, raised or not."""
    spent = month_spending_usd(session.ledger)
    with session.ledger.read() as reader:
        return {signal_name(each.kind, each.cause) for each in _timed_signals(session, reader, spent)}


def _unraised(session: Session, reader: Reader, spent: float) -> list[TimedSignal]:
    due = {signal_name(each.kind, each.cause): each for each in _timed_signals(session, reader, spent)}
    raised = {each["signal"] for each in reader.current(SIGNAL, due)}
    return [each for name, each in due.items() if name not in raised]


def _timed_signals(session: Session, reader: Reader, spent: float) -> Iterator[TimedSignal]:
    now, cap = session.now(), session.settings.models.month_budget_usd
    if spent > _BUDGET_SHARE * cap:
        text = f"${spent:.2f} of this month's ${cap:.2f} is spent."
        yield TimedSignal("budget", f"{now:%Y-%m} {cap:g}", text, {})
    for task in tasks_with(reader, *ACTIVE):
        if (task.get("drafted_at") or task["created_at"]) < stamp(now - _STALLED):
            text = f"{task['task']} has been {task['status']} for over three days."
            yield TimedSignal("stalled_task", task["task"], text, {"task": task["task"]})
    snapshot = session.published.snapshot if session.published else None
    if snapshot and "agent_changes" in snapshot.files:
        changes = snapshot.table("agent_changes")
        for change in changes[changes["has_held"] & (changes["found_at"] > now - _RECENT)].itertuples():
            cause = f"{change.agent} {change.direction} {change.found_at:%Y-%m-%d}"
            yield TimedSignal("agent_change", cause, change_in_words(change), {"agent": str(change.agent)})
    if snapshot is None or "autonomy_scores" not in snapshot.files:
        return
    asked = snapshot.table("questions", ["question", "text", "resolve_by", "resolved_at"])
    is_overdue = asked["resolved_at"].isna() & asked["resolve_by"].between(now - _RECENT, now)
    overdue = dict(asked.assign(text=asked["text"].fillna(asked["question"]))[is_overdue].to_numpy()[:, :2])
    for question in sorted(overdue.keys() - reader.resolved(overdue)):
        title = shorten(overdue[question], _TITLE_CHARACTERS, placeholder="...")
        text = f'"{title}" is past its date, and has no outcome.'
        yield TimedSignal("overdue_outcome", question, text, {"question": question})
    for row in snapshot.table("autonomy_scores").itertuples():
        if row.tier != TIERS[0] and row.task_type != "call":
            text = f"{row.agent} has reached the tier {row.tier} on {row.task_type} work."
            cause = f"{row.agent} {row.task_type} {row.tier}"
            yield TimedSignal("promotion", cause, text, {"agent": str(row.agent)})


def write_digest(session: Session) -> None:
    with session.ledger.write("signal") as writer:
        signals, items = read_signals(writer), waiting_items(writer)
        last = next((each["raised_at"] for each in signals if each["kind"] == "digest"), "")
        news = [
            each["text"]
            for each in signals
            if each["raised_at"] > last and each["kind"] not in ("digest", "weekly_report")
        ]
        if items or news:
            lines = [
                f"Waiting for you: {len(items)}. New signals: {len(news)}.",
                *(f"- {text}" for text in news[:20]),
            ]
            raise_signal(writer, "digest", f"{session.now():%Y-%m-%d}", "\n".join(lines))


def write_weekly_report(session: Session) -> None:
    since = stamp(session.now() - timedelta(days=7))
    spent = month_spending_usd(session.ledger)
    with session.ledger.write("signal") as writer:
        settled = Counter(
            each["status"] for each in writer.current(TASK) if each.get("settled_at", "") >= since
        )
        councils = sum(each["minutes"]["held_at"] >= since for each in writer.current(COUNCIL))
        text = (
            f"The last seven days. Tasks done: {settled['done']}. Rejected: {settled['rejected']}. "
            f"Councils: {councils}. "
            f"Waiting for you: {len(waiting_items(writer))}. Spent this month: ${spent:.2f}."
        )
        raise_signal(writer, "weekly_report", f"{session.now():%G-W%V}", text)
