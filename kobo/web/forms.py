"""The page of forms that queue a council or a task, or record an outcome."""

from fastapi import APIRouter, Request
from fastapi.responses import Response

from kobo.agents.queueing import queue_council, queue_task
from kobo.base.errors import KoboError
from kobo.session import Session
from kobo.web.site import FormField, Site, redirect_with_notice


def forms_router(site: Site) -> APIRouter:
    router = APIRouter()

    @router.get("/new")
    def forms(request: Request, question: str = "") -> Response:
        return site.page(request, "new", form={"question": question})

    @router.post("/new")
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
        session = site.session(request)
        try:
            if what == "outcome":
                _require_question(session, question.strip())
                site.workspace.record_outcome(question, outcome, resolved_at or None)
                return redirect_with_notice("recorded")
            if what == "task":
                queue_task(session, goal)
            else:
                listed = [line for line in options.splitlines() if line.strip()]
                queue_council(session, text, listed, symbol.strip() or None, _parse_horizon(horizon_days))
            return redirect_with_notice("queued", "/work")
        except KoboError as error:
            typed = {
                "text": text,
                "options": options,
                "symbol": symbol,
                "horizon_days": horizon_days,
                "goal": goal,
                "question": question,
                "outcome": outcome,
            }
            return site.page(request, "new", 400, form=typed, error=str(error))

    return router


def _require_question(session: Session, question: str) -> None:
    """Refuse a mistyped id. An import may give an outcome before its question, but a person would not."""
    with session.ledger.read() as reader:
        if not reader.is_about(question):
            raise KoboError(f"No question has the id {question!r}. Copy it from its council's page.")


def _parse_horizon(typed: str) -> int | None:
    if typed and not typed.isdecimal():
        raise KoboError("The horizon is a whole number of trading days.")
    return int(typed) if typed else None
