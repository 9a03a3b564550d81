"""The review queue, and the page on which a task's draft and its writes are settled."""

import time
from typing import Annotated, Any

from fastapi import APIRouter, Form, Request
from fastapi.responses import Response

from kobo.agents.tasks.tools import carry_out
from kobo.base.errors import KoboError
from kobo.oversight import reviews
from kobo.oversight.item_details import task_details, write_details
from kobo.oversight.pending_work import are_sensors_running
from kobo.scoring.credibility.autonomy import SEVERITIES
from kobo.scoring.draft_edits import word_diff
from kobo.web.paging import Page
from kobo.web.site import NOTICES, FormField, Site, redirect, reviewer_name

# A page left open longer than this was not being edited all that time.
_LONGEST_EDIT_SECONDS = 4 * 3600
OpenedAt = Annotated[float, Form()]


def router(site: Site) -> APIRouter:
    pages = APIRouter()

    @pages.get("/queue")
    def queue(request: Request, page: int = 1) -> Response:
        items = site.ledger_state(request).waiting
        paging = Page.of(page, len(items))
        return site.page(request, "queue", items=items[paging.rows], page=paging)

    @pages.get("/task")
    def task(request: Request, id: str) -> Response:
        return _task_page(site, request, id)

    @pages.post("/task")
    def settle_task(
        request: Request,
        id: str,
        action: FormField,
        text: FormField = "",
        reason: FormField = "",
        objection: FormField = "",
        opened_at: OpenedAt = 0,
    ) -> Response:
        typed: dict[str, Any] = {
            "typed": text,
            "reason": reason,
            "objection": objection,
            "opened_at": opened_at,
        }
        if action not in ("approve", "reject"):
            return _task_page(site, request, id, **typed)
        ledger, reviewer, is_approved = (
            site.session(request).ledger,
            reviewer_name(request),
            action == "approve",
        )
        try:
            if is_approved and objection.strip():
                raise KoboError(
                    "You gave a reason to reject it, and then pressed Approve. Nothing is recorded yet."
                )
            why, seconds = objection or reason, _edit_seconds(opened_at)
            verdict = reviews.review_task(ledger, id, is_approved, reviewer, text, why, seconds)
        except KoboError as error:
            return _task_page(site, request, id, 409, error=str(error), **typed)
        return redirect("/queue", done=verdict)

    @pages.post("/task/error")
    def report_error(request: Request, id: str, severity: FormField, note: FormField = "") -> Response:
        reviews.report_error(site.session(request).ledger, id, severity, note)
        return redirect("/task", id=id, done="recorded")

    @pages.post("/write")
    def settle_write(
        request: Request,
        id: str,
        action: FormField,
        text: Annotated[str | None, Form()] = None,
        reason: FormField = "",
        objection: FormField = "",
        opened_at: OpenedAt = 0,
    ) -> Response:
        """The write's buttons post the draft's form too, so that an edit in progress comes back."""
        session, refusal = site.session(request), None
        try:
            if (
                reviews.review_action(session.ledger, id, action == "approve", reviewer_name(request))
                == "approved"
            ):
                carry_out(session, id)
        except reviews.AlreadySettled as error:
            refusal = str(error)
        with session.ledger.read() as reader:
            if (write := write_details(reader, id)) is None:
                raise KoboError("This write was taken back.")
        done = f"write_{write['status']}" if f"write_{write['status']}" in NOTICES else "write_running"
        if text is None and refusal is None:
            return redirect("/task", id=write["task"], done=done)
        typed: dict[str, Any] = {
            "typed": text,
            "reason": reason,
            "objection": objection,
            "opened_at": opened_at,
        }
        return _task_page(
            site,
            request,
            write["task"],
            409 if refusal else 200,
            notice=NOTICES[done],
            error=refusal,
            **typed,
        )

    return pages


def _task_page(
    site: Site,
    request: Request,
    name: str,
    status: int = 200,
    typed: str | None = None,
    opened_at: float = 0,
    **more: Any,
) -> Response:
    """`typed` is the reviewer's unsaved edit, which is shown in place of the stored text."""
    session = site.session(request)
    with session.ledger.read() as reader:
        details = task_details(reader, name)
    work, text = details.work, details.text if typed is None else typed
    pending = next(
        (each for each in site.ledger_state(request).pending if (each.kind, each.id) == ("task", name)), None
    )
    return site.page(
        request,
        "task",
        status,
        task=details.task,
        work=work,
        text=text,
        diff=word_diff(work.text, text) if work and text.split() != work.text.split() else [],
        writes=details.writes,
        found_wrong=details.error,
        severities=SEVERITIES,
        opened_at=opened_at or time.time(),
        pending=pending,
        is_running=bool(pending and pending.is_running(session.ledger)),
        has_sensors=bool(pending) and are_sensors_running(session.folder),
        **more,
    )


def _edit_seconds(opened_at: float) -> float | None:
    """How long the task's page was open, or None if that cannot be the time spent editing."""
    seconds = time.time() - opened_at
    return round(seconds, 1) if 0 < seconds < _LONGEST_EDIT_SECONDS else None
