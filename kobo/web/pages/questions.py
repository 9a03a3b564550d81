"""The list of questions, and each question's page, on which its outcome is recorded."""

from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import Response

from kobo.admin.audit_events import events_of_question
from kobo.agents.council.minutes import read_minutes
from kobo.base.errors import KoboError
from kobo.ledger.authorship import written_by
from kobo.oversight.outcomes import UnknownAnswer, settle
from kobo.recording.stored_calls import context_of
from kobo.records.answer_matching import PENDING, VOID
from kobo.records.ledger_schema import TASK
from kobo.serving.browsing.call_index import CallIndex
from kobo.serving.browsing.question_details import question_results, stored_question, with_transcripts
from kobo.serving.browsing.question_list import QuestionList
from kobo.serving.latest import NeedsRefresh
from kobo.web.pages.agents import cut_controls
from kobo.web.paging import Page
from kobo.web.site import FormField, Site, Where, redirect, reviewer_name
from kobo.web.typed_calls import add_calls

_EVENTS = 20


def router(site: Site) -> APIRouter:
    pages = APIRouter()

    @pages.get("/questions")
    def questions(
        request: Request, search: str = "", show: str = "", where: Where = (), page: int = 1
    ) -> Response:
        published, cut = site.results(request), site.cut(request, where)
        listed = published.once(QuestionList)
        found = listed.places(site.session(request).now(), search, cut)
        show = show if show in found else ""
        paging = Page.of(page, len(found[show]))
        return site.page(
            request,
            "questions",
            rows=listed.rows.iloc[found[show][paging.rows]].to_dict("records"),
            counts={name: len(places) for name, places in found.items()},
            search=search,
            show=show,
            page=paging,
            **cut_controls(published, cut),
        )

    @pages.get("/question")
    def question(request: Request, id: str) -> Response:
        with site.session(request).ledger.read() as reader:
            if reader.current(TASK, [id]):
                return redirect("/task", id=id)
        return question_page(site, request, id)

    @pages.post("/question")
    def change_question(
        request: Request,
        id: str,
        action: FormField,
        outcome: FormField = "",
        other: FormField = "",
        resolved_at: FormField = "",
        reason: FormField = "",
        is_meant: FormField = "",
        agent: FormField = "",
        answer: FormField = "",
        confidence: FormField = "",
    ) -> Response:
        session = site.session(request)
        try:
            if action == "call":
                add_calls(session, id, [(agent, answer, confidence)])
            elif outcome and other.strip() and action == "outcome":
                raise KoboError(f"You chose “{outcome}” and also typed “{other}”. Keep one of them.")
            else:
                word = {"void": VOID, "reopen": PENDING}.get(action, outcome or other)
                with written_by(reviewer_name(request), reason):
                    settle(session, id, word, "" if action == "reopen" else resolved_at, bool(is_meant))
        except KoboError as error:
            typed = {"outcome": outcome, "other": other, "resolved_at": resolved_at, "reason": reason}
            typed |= {"action": action, "agent": agent, "answer": answer, "confidence": confidence}
            return refused_on_question(site, request, id, error, typed)
        return redirect("/question", id=id, done="recorded")

    return pages


def refused_on_question(
    site: Site, request: Request, question: str, error: KoboError, typed: dict[str, str]
) -> Response:
    """The question's page with the refusal, and with what was typed still in its forms."""
    asks_if_meant = isinstance(error, UnknownAnswer)
    return question_page(
        site, request, question, 400, error=str(error), form=typed, asks_if_meant=asks_if_meant
    )


def question_page(site: Site, request: Request, question: str, status: int = 200, **more: Any) -> Response:
    session, results, choices = site.session(request), None, {}
    with session.ledger.read() as reader:
        asked = stored_question(reader, question)
    # An outcome can be recorded even while the scores wait for a refresh.
    with suppress(NeedsRefresh):
        published = site.results(request)
        results, choices = question_results(published, asked.id), published.once(CallIndex).choices
    number = request.query_params.get("page", "")
    paging = Page.of(int(number) if number.isdecimal() else 1, len(results.calls) if results else 0)
    with session.ledger.read() as reader:
        calls = with_transcripts(reader, results.calls.iloc[paging.rows]) if results else []
        minutes = next(iter(read_minutes(reader, [asked.id])), None)
        events = events_of_question(reader, asked.id, _EVENTS)
    pooled = None
    if results and results.row["is_open"] and asked.records.calls:
        # Calls that take no side leave nothing to pool.
        with suppress(KoboError):
            pooled = site.workspace.pool(asked.id)
    about = asked.records.about
    shown = {
        "asked": asked,
        "about": about,
        "context": context_of(about),
        "choices": choices,
        "results": results,
        "calls": calls,
        "page": paging,
        "pooled": pooled,
        "minutes": minutes,
        "events": events,
        "form": {},
    }
    return site.page(request, "question", status, **shown | more)
