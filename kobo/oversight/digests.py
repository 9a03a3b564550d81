"""Signals that come due with time, the daily digest and weekly report, and posting them to a webhook."""

import json
import os
from collections import Counter
from datetime import timedelta
from http.client import HTTPException
from urllib.request import Request, urlopen

from kobo.agents.tasks.running import ACTIVE, tasks_with
from kobo.base.clock import stamp
from kobo.ledger.leases import lease
from kobo.llm.budget import month_spending_usd
from kobo.oversight.queue import waiting_items
from kobo.oversight.signals import raise_signal, read_signals
from kobo.records.ledger_schema import COUNCIL, SIGNAL, TASK
from kobo.scoring.credibility.autonomy import TIERS
from kobo.session import Session

_BUDGET_SHARE = 0.8
_STALLED = timedelta(days=3)
# An outcome that fell due longer ago is imported history, and a signal that old is not news.
_RECENT = timedelta(days=30)


def watch(session: Session) -> None:
    now, cap, spent = (
        session.now(),
        session.settings.models.month_budget_usd,
        month_spending_usd(session.ledger),
    )
    snapshot = session.published.snapshot if session.published else None
    overdue, promoted = [], []
    if snapshot and "autonomy_scores" in snapshot.files:
        asked = snapshot.table("questions", ["question", "resolve_by", "resolved_at"])
        overdue = asked["question"][
            asked["resolved_at"].isna() & asked["resolve_by"].between(now - _RECENT, now)
        ].tolist()
        promoted = [
            row
            for row in snapshot.table("autonomy_scores").itertuples()
            if row.tier != TIERS[0] and row.task_type != "call"
        ]
    with session.ledger.write("signal") as writer:
        if spent > _BUDGET_SHARE * cap:
            raise_signal(
                writer, "budget", f"{now:%Y-%m} {cap:g}", f"${spent:.2f} of this month's ${cap:.2f} is spent."
            )
        for task in tasks_with(writer, *ACTIVE):
            if (task.get("drafted_at") or task["created_at"]) < stamp(now - _STALLED):
                raise_signal(
                    writer,
                    "stalled_task",
                    task["task"],
                    f"{task['task']} has been {task['status']} for over three days.",
                    task=task["task"],
                )
        for question in sorted(set(overdue) - writer.resolved(overdue)):
            raise_signal(
                writer,
                "overdue_outcome",
                question,
                f'"{question}" is past its date, and has no outcome.',
                question=question,
            )
        for row in promoted:
            text = f"{row.agent} has reached the tier {row.tier} on {row.task_type} work."
            raise_signal(
                writer, "promotion", f"{row.agent} {row.task_type} {row.tier}", text, agent=str(row.agent)
            )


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


def deliver(session: Session) -> str:
    """Post what is urgent, and the digests, to KOBO_WEBHOOK_URL.

    Returns what went wrong, without the address.
    """
    if not (url := os.environ.get("KOBO_WEBHOOK_URL", "")):
        return ""
    if not url.startswith(("https://", "http://")):
        return "KOBO_WEBHOOK_URL is not an http or https address."
    with lease(session.ledger, "webhook"):
        with session.ledger.read() as reader:
            unsent = [
                each
                for each in read_signals(reader)
                if not each.get("is_sent") and each["raised_at"] > stamp(session.now() - _RECENT)
            ]
        for each in reversed(unsent):
            if each["priority"] != "medium" or each["kind"] in ("digest", "weekly_report"):
                # Chat services read these three characters as markup.
                text = each["text"].replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
                body = json.dumps({"text": text, "id": each["signal"], "priority": each["priority"]}).encode()
                try:
                    urlopen(Request(url, body, {"Content-Type": "application/json"}), timeout=10).close()
                except (OSError, HTTPException, ValueError) as error:
                    return f"The webhook failed ({type(error).__name__}), and is tried again."
                with session.ledger.write("signal") as writer:
                    writer.append(SIGNAL, [{"signal": each["signal"], "is_sent": True}])
    return ""
