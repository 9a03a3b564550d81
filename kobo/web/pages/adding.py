"""The page for adding a file or a question, and the forms that ask for a council or give a task."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import Response

from kobo.agents.queueing import queue_council, queue_task
from kobo.base.errors import KoboError
from kobo.importers.files.limits import MAX_FILE_BYTES
from kobo.oversight.outcomes import settle
from kobo.oversight.pending_work import are_sensors_running
from kobo.serving.browsing.question_details import stored_question
from kobo.web.pages.questions import refused_on_question
from kobo.web.reading_form import KINDS
from kobo.web.site import FormField, FormList, Site, redirect
from kobo.web.typed_calls import add_question

_CALL_ROWS = 3


def router(site: Site) -> APIRouter:
    pages = APIRouter()

    @pages.get("/add")
    def add(request: Request) -> Response:
        return add_page(site, request)

    @pages.post("/add")
    def add_typed_question(
        request: Request,
        text: FormField = "",
        options: FormField = "",
        domain: FormField = "",
        resolve_by: FormField = "",
        made_at: FormField = "",
        is_number: FormField = "",
        agent: FormList = (),
        answer: FormList = (),
        confidence: FormList = (),
    ) -> Response:
        calls = list(zip_longest(agent, answer, confidence, fillvalue=""))
        about = {"options": _lines(options) or None, "domain": domain, "resolve_by": resolve_by}
        try:
            question = add_question(
                site.session(request), text, about | {"kind": is_number and "number"}, calls, made_at
            )
        except KoboError as error:
            typed = about | {"text": text, "options": options, "made_at": made_at, "is_number": is_number}
            return add_page(site, request, 400, calls, form=typed, error=str(error))
        return redirect("/question", id=question, done="recorded")

    @pages.get("/new")
    def new_work(request: Request, question: str = "") -> Response:
        # Links to record an outcome lead here from outside the app.
        return redirect("/question", id=question) if question else _new_work_page(site, request)

    @pages.post("/new")
    def submit(
        request: Request,
        what: FormField,
        text: FormField = "",
        options: FormField = "",
        symbol: FormField = "",
        horizon_days: FormField = "",
        goal: FormField = "",
        question: FormField = "",
        outcome: FormField = "",
        resolved_at: FormField = "",
    ) -> Response:
        if what == "outcome":
            return _record_outcome(site, request, question.strip(), outcome, resolved_at)
        session = site.session(request)
        try:
            if what == "task":
                queue_task(session, goal)
            else:
                queue_council(session, text, _lines(options), symbol.strip() or None, _horizon(horizon_days))
        except KoboError as error:
            typed = {
                "text": text,
                "options": options,
                "symbol": symbol,
                "horizon_days": horizon_days,
                "goal": goal,
            }
            return _new_work_page(site, request, 400, form=typed, error=str(error))
        return redirect("/work", done="queued" if are_sensors_running(session.folder) else "not_started")

    return pages


def add_page(
    site: Site, request: Request, status: int = 200, calls: Sequence[tuple[str, ...]] = (), **more: Any
) -> Response:
    rows = [*calls, *[("", "", "")] * (_CALL_ROWS - len(calls))]
    shown = {"form": {}, "calls": rows, "kinds": KINDS, "most_bytes": MAX_FILE_BYTES}
    return site.page(request, "add", status, **shown | more)


def _new_work_page(site: Site, request: Request, status: int = 200, **more: Any) -> Response:
    has_model = site.session(request).gateway("check").has_model
    return site.page(request, "new", status, **{"form": {}, "has_model": has_model} | more)


def _record_outcome(site: Site, request: Request, question: str, outcome: str, day: str) -> Response:
    with site.session(request).ledger.read() as reader:
        asked = stored_question(reader, question)
    try:
        settle(site.session(request), asked.id, outcome, day, is_meant=False)
    except KoboError as error:
        typed = {"action": "outcome", "other": outcome, "resolved_at": day}
        return refused_on_question(site, request, asked.id, error, typed)
    return redirect("/question", id=asked.id, done="recorded")


def _lines(typed: str) -> list[str]:
    return [line.strip() for line in typed.splitlines() if line.strip()]


def _horizon(typed: str) -> int | None:
    if typed and not typed.isdecimal():
        raise KoboError("The horizon is a whole number of trading days.")
    return int(typed) if typed else None
