"""Lists of what has happened, and the forms that add to it."""

from collections import Counter
from typing import Annotated

from fastapi import APIRouter, Form, Request
from fastapi.responses import RedirectResponse, Response

from kobo.agents.council.convening import pose
from kobo.agents.council.minutes import read_minutes
from kobo.agents.tasks.running import submit
from kobo.base.errors import KoboError
from kobo.llm.budget import month_spending_usd
from kobo.oversight.signals import dismiss, read_signals
from kobo.records.record_types import MODEL_CALL, TASK, TOOL_USE
from kobo.web.site import Site, done

Field = Annotated[str, Form()]
_ROWS, _CALLS_SUMMED = 100, 2000


def records_router(site: Site) -> APIRouter:
    router = APIRouter()

    @router.get("/work")
    def work(request: Request) -> Response:
        with site.ledger.read() as reader:
            tasks = sorted(
                reader.current(TASK, reader.latest_subjects(TASK, _ROWS)),
                key=lambda each: each["created_at"],
                reverse=True,
            )
            councils = sorted(read_minutes(reader, None, _ROWS), key=lambda each: each.held_at, reverse=True)
        return site.page(request, "work", tasks=tasks, councils=councils)

    @router.get("/signals")
    def signals(request: Request) -> Response:
        with site.ledger.read() as reader:
            found = sorted(read_signals(reader), key=lambda each: each.get("is_dismissed", False))
        return site.page(request, "signals", signals=found[:_ROWS])

    @router.post("/signals")
    def dismiss_signal(id: str) -> Response:
        dismiss(site.ledger, id)
        return RedirectResponse("/signals", 303)

    @router.get("/spending")
    def spending(request: Request) -> Response:
        runs: dict[str, Counter[str]] = {}
        with site.ledger.read() as reader:
            for call in reader.latest(MODEL_CALL, _CALLS_SUMMED):
                tokens = call.get("input_tokens", 0) + call.get("output_tokens", 0)
                runs.setdefault(call["run"], Counter()).update(
                    {
                        "calls": 1,
                        "failed": int(call["status"] != "ok"),
                        "tokens": tokens,
                        "usd": call["cost_usd"],
                    }
                )
        cap = site.session().settings.models.month_budget_usd
        return site.page(
            request,
            "spending",
            runs=list(runs.items())[:_ROWS],
            spent=month_spending_usd(site.ledger),
            cap=cap,
        )

    @router.get("/audit")
    def audit(request: Request, before: int = 2**53) -> Response:
        with site.ledger.read() as reader:
            head = reader.head()
            last = max(min(before - 1, head.id if head else 0), 0)
            entries = reader.entries(after=max(last - _ROWS, 0), through=last)[::-1]
            refusals = [each for each in reader.latest(TOOL_USE, _ROWS) if each["status"] == "refused"]
        return site.page(request, "audit", entries=entries, refusals=refusals[:10])

    @router.get("/new")
    def forms(request: Request, question: str = "") -> Response:
        return site.page(request, "new", form={"question": question})

    @router.post("/new")
    def add(
        request: Request,
        what: Field,
        text: Field = "",
        options: Field = "",
        symbol: Field = "",
        horizon_days: Field = "",
        goal: Field = "",
        question: Field = "",
        outcome: Field = "",
        resolved_at: Field = "",
    ) -> Response:
        try:
            if what == "outcome":
                with site.ledger.read() as reader:
                    if not reader.is_about(question.strip()):
                        raise KoboError(
                            f"No question has the id {question.strip()!r}. Copy it from its council's page."
                        )
                site.workspace.record_outcome(question, outcome, resolved_at or None)
                return done("recorded")
            session = site.session()
            if what == "task" or not (symbol.strip() or session.settings.council.members):
                session.gateway("check").require_model()
            if what == "task":
                submit(site.ledger, goal)
            elif horizon_days and not horizon_days.isdecimal():
                raise KoboError("The horizon is a whole number of trading days.")
            else:
                listed = [each for each in options.splitlines() if each.strip()]
                name = pose(
                    session, text, listed, symbol.strip() or None, int(horizon_days) if horizon_days else None
                )
                site.workspace.record_question(name, convene=True)
            return done("queued", "/work")
        except KoboError as error:
            form = {
                "text": text,
                "options": options,
                "symbol": symbol,
                "horizon_days": horizon_days,
                "goal": goal,
                "question": question,
                "outcome": outcome,
            }
            return site.page(request, "new", 400, form=form, error=str(error))

    return router
