"""The queue, and the pages on which a task, a write or a council is settled."""

import time
from typing import Annotated

from fastapi import APIRouter, BackgroundTasks, Form, Request
from fastapi.responses import Response

from kobo.agents.tasks.tools import carry_out
from kobo.base.errors import KoboError
from kobo.oversight import reviews
from kobo.oversight.item_details import council_details, task_details
from kobo.oversight.queue import waiting_items
from kobo.oversight.recent_activity import urgent_signals
from kobo.scoring.credibility.autonomy import SEVERITIES
from kobo.scoring.draft_edits import word_diff
from kobo.web.site import FormField, Site, redirect_with_notice, reviewer_name

_SIGNALS_SHOWN = 5
# A page left open longer than this was not being edited all that time.
_LONGEST_EDIT_SECONDS = 4 * 3600


def reviews_router(site: Site) -> APIRouter:
    router = APIRouter()

    @router.get("/")
    def queue(request: Request) -> Response:
        with site.session(request).ledger.read() as reader:
            items, signals = waiting_items(reader), urgent_signals(reader)
        return site.page(request, "queue", items=items, signals=signals[:_SIGNALS_SHOWN])

    @router.get("/task")
    def task(request: Request, id: str) -> Response:
        return _task_page(site, request, id)

    @router.post("/task")
    def settle_task(
        request: Request,
        id: str,
        action: FormField,
        text: FormField = "",
        reason: FormField = "",
        opened_at: Annotated[float, Form()] = 0,
    ) -> Response:
        if action not in ("approve", "reject"):
            return _task_page(site, request, id, 200, text, opened_at, reason=reason)
        ledger, reviewer = site.session(request).ledger, reviewer_name(request)
        try:
            verdict = reviews.review_task(
                ledger, id, action == "approve", reviewer, text, reason, _edit_seconds(opened_at)
            )
        except KoboError as error:
            # The edit stays on the page, so that it is not lost.
            return _task_page(site, request, id, 409, text, opened_at, reason=reason, error=str(error))
        return redirect_with_notice(verdict)

    @router.post("/task/error")
    def report_error(request: Request, id: str, severity: FormField, note: FormField = "") -> Response:
        reviews.report_error(site.session(request).ledger, id, severity, note)
        return redirect_with_notice("recorded")

    @router.post("/write")
    def settle_write(request: Request, id: str, action: FormField, later: BackgroundTasks) -> Response:
        session = site.session(request)
        status = reviews.review_action(session.ledger, id, action == "approve", reviewer_name(request))
        if status == "approved":
            later.add_task(carry_out, session, id)
        return redirect_with_notice(status if status in ("approved", "declined") else "recorded")

    @router.get("/council")
    def council(request: Request, id: str) -> Response:
        return _council_page(site, request, id)

    @router.post("/council")
    def settle_council(
        request: Request, id: str, answer: FormField, reason: FormField = "", note: FormField = ""
    ) -> Response:
        ledger = site.session(request).ledger
        try:
            verdict = reviews.review_council(ledger, id, reviewer_name(request), answer, reason, note)
        except KoboError as error:
            return _council_page(site, request, id, 409, error=str(error), note=note)
        return redirect_with_notice(verdict)

    return router


def _task_page(
    site: Site,
    request: Request,
    name: str,
    status: int = 200,
    typed: str | None = None,
    opened_at: float = 0,
    **more: str,
) -> Response:
    """`typed` is the reviewer's unsaved edit, which is shown in place of the stored text."""
    with site.session(request).ledger.read() as reader:
        details = task_details(reader, name)
    work, text = details.work, details.text if typed is None else typed
    return site.page(
        request,
        "task",
        status,
        task=details.task,
        work=work,
        text=text,
        diff=word_diff(work.text, text) if work and text.split() != work.text.split() else [],
        actions=details.writes,
        found_wrong=details.error,
        severities=SEVERITIES,
        opened_at=opened_at or time.time(),
        **more,
    )


def _council_page(site: Site, request: Request, question: str, status: int = 200, **more: str) -> Response:
    details = council_details(site.session(request), question)
    return site.page(
        request,
        "council",
        status,
        minutes=details.minutes,
        outcome=details.outcome,
        today=details.credibility,
        leaders=details.leaders,
        reasons=reviews.OVERRIDE_REASONS,
        **more,
    )


def _edit_seconds(opened_at: float) -> float | None:
    """How long the task's page was open, or None if that cannot be the time spent editing."""
    seconds = time.time() - opened_at
    return round(seconds, 1) if 0 < seconds < _LONGEST_EDIT_SECONDS else None
