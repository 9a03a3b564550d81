"""The queue, and the pages on which a task, a write or a council is settled."""

import time
from typing import Annotated

from fastapi import APIRouter, BackgroundTasks, Form, Request
from fastapi.responses import Response

from kobo.agents.council.minutes import read_minutes
from kobo.agents.tasks.running import read_task
from kobo.agents.tasks.tools import carry_out
from kobo.base.errors import KoboError, unknown_name
from kobo.oversight import reviews
from kobo.oversight.queue import waiting_items
from kobo.oversight.signals import read_signals
from kobo.records.context import CONTEXT_DIMENSIONS
from kobo.records.record_types import ACTION, COUNCIL, DRAFT, ERROR, OUTCOME, QUESTION
from kobo.scoring.credibility.autonomy import SEVERITIES
from kobo.scoring.draft_edits import word_diff
from kobo.web.site import Site, done, reviewer

Field = Annotated[str, Form()]
# A page left open longer than this was not being edited all that time.
_LONGEST_EDIT_SECONDS = 4 * 3600


def reviews_router(site: Site) -> APIRouter:
    router = APIRouter()

    @router.get("/")
    def queue(request: Request) -> Response:
        with site.ledger.read() as reader:
            items = waiting_items(reader)
            urgent = [
                each
                for each in read_signals(reader)
                if each["priority"] != "medium" and not each.get("is_dismissed")
            ]
        return site.page(request, "queue", items=items, signals=urgent[:5])

    def task_page(
        request: Request,
        name: str,
        status: int = 200,
        text: str | None = None,
        opened_at: float = 0,
        **more: str,
    ) -> Response:
        with site.ledger.read() as reader:
            task, work = read_task(reader, name)
            final = next((each.get("final_text") for each in reader.current(DRAFT, [name])), None)
            actions = [each for each in reader.current(ACTION) if each["task"] == name]
            found_wrong = next(iter(reader.current(ERROR, [name])), None)
        text = text if text is not None else final or (work.text if work else "")
        diff = word_diff(work.text, text) if work and text.split() != work.text.split() else []
        shown = {
            "actions": actions,
            "found_wrong": found_wrong,
            "severities": SEVERITIES,
            "opened_at": opened_at or time.time(),
        }
        return site.page(request, "task", status, task=task, work=work, text=text, diff=diff, **shown, **more)

    @router.get("/task")
    def task(request: Request, id: str) -> Response:
        return task_page(request, id)

    @router.post("/task")
    def settle_task(
        request: Request,
        id: str,
        action: Field,
        text: Field = "",
        reason: Field = "",
        opened_at: Annotated[float, Form()] = 0,
    ) -> Response:
        if action not in ("approve", "reject"):
            return task_page(request, id, 200, text, opened_at, reason=reason)
        seconds = time.time() - opened_at
        try:
            taken = round(seconds, 1) if 0 < seconds < _LONGEST_EDIT_SECONDS else None
            return done(
                reviews.review_task(
                    site.ledger, id, action == "approve", reviewer(request), text, reason, taken
                )
            )
        except KoboError as error:
            # The edit stays on the page, so that it is not lost.
            return task_page(request, id, 409, text, opened_at, reason=reason, error=str(error))

    @router.post("/task/error")
    def report_error(id: str, severity: Field, note: Field = "") -> Response:
        reviews.report_error(site.ledger, id, severity, note)
        return done("recorded")

    @router.post("/write")
    def settle_write(request: Request, id: str, action: Field, later: BackgroundTasks) -> Response:
        status = reviews.review_action(site.ledger, id, action == "approve", reviewer(request))
        if status == "approved":
            later.add_task(carry_out, site.session(), id)
        return done(status if status in ("approved", "declined") else "recorded")

    def council_page(request: Request, question: str, status: int = 200, **more: str) -> Response:
        with site.ledger.read() as reader:
            if not (found := read_minutes(reader, [question])):
                raise unknown_name("council", question, reader.subjects(COUNCIL))
            outcome = next((each.get("outcome") for each in reader.current(OUTCOME, [question])), None)
            context = {
                name: each[name]
                for each in reader.current(QUESTION, [question])
                for name in CONTEXT_DIMENSIONS
                if name in each
            }
        minutes = found[0]
        today = (
            {seat.member: site.workspace.credibility(seat.member, None, context) for seat in minutes.seats}
            if site.published()
            else {}
        )
        camps = [
            [today[seat.member] for seat in minutes.seats if seat.backs == option and seat.member in today]
            for option in minutes.totals
        ]
        leaders = [
            max(camp, key=lambda each: each.score or 0) for camp in camps[:2] if any(each.n for each in camp)
        ]
        shown = {"outcome": outcome, "today": today, "leaders": leaders, "reasons": reviews.OVERRIDE_REASONS}
        return site.page(request, "council", status, minutes=minutes, **shown, **more)

    @router.get("/council")
    def council(request: Request, id: str) -> Response:
        return council_page(request, id)

    @router.post("/council")
    def settle_council(
        request: Request, id: str, answer: Field, reason: Field = "", note: Field = ""
    ) -> Response:
        try:
            return done(reviews.review_council(site.ledger, id, reviewer(request), answer, reason, note))
        except KoboError as error:
            return council_page(request, id, 409, error=str(error), note=note)

    return router
