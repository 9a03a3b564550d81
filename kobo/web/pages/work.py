"""The pages that follow the team's work: councils and tasks, signals, and spending."""

import threading

from fastapi import APIRouter, Request
from fastapi.responses import Response

from kobo.agents.queueing import call_off_council
from kobo.base.errors import KoboError
from kobo.llm.budget import month_spending_usd
from kobo.llm.spending import latest_spending
from kobo.oversight.open_signals import open_signals
from kobo.oversight.pending_work import are_sensors_running, run_now
from kobo.oversight.recent_activity import recent_councils, recent_tasks
from kobo.oversight.signals import dismiss
from kobo.records.ledger_schema import TASK
from kobo.web.paging import PAGE_SIZE, Page
from kobo.web.site import FormField, Site, redirect


def router(site: Site) -> APIRouter:
    pages = APIRouter()
    # The work that this process has started. It takes a moment to get its lease.
    started: dict[tuple[str, str], threading.Thread] = {}

    @pages.get("/work")
    def work(request: Request, page: int = 1) -> Response:
        session, paging = site.session(request), Page.uncounted(page)
        with session.ledger.read() as reader:
            tasks, councils = recent_tasks(reader, *paging.reach), recent_councils(reader, *paging.reach)
        waiting = site.ledger_state(request).pending[paging.start :]
        starting = {key for key, thread in list(started.items()) if thread.is_alive()}
        return site.page(
            request,
            "work",
            pending=[
                (each, (each.kind, each.id) in starting or each.is_running(session.ledger))
                for each in waiting[:PAGE_SIZE]
            ],
            has_sensors=are_sensors_running(session.folder),
            tasks=[each for each in tasks[:PAGE_SIZE] if each["status"] != "queued"],
            councils=councils[:PAGE_SIZE],
            page=paging.with_rows(max(len(tasks), len(councils), len(waiting))),
        )

    @pages.post("/work")
    def start_or_call_off(request: Request, kind: str, id: str, action: FormField) -> Response:
        session, pending = site.session(request), site.ledger_state(request).pending
        if (work := next((each for each in pending if (each.kind, each.id) == (kind, id)), None)) is None:
            raise KoboError("This is no longer waiting to start.")
        if action == "call_off" and kind == "council":
            call_off_council(session, id)
            return redirect("/work", done="called_off")
        if (kind, id) not in started or not started[kind, id].is_alive():
            started[kind, id] = threading.Thread(target=run_now, args=(session.renewed(), work), daemon=True)
            started[kind, id].start()
        return redirect("/work", done="started")

    @pages.get("/signals")
    def signals(request: Request, page: int = 1) -> Response:
        found = open_signals(site.session(request))
        paging = Page.of(page, len(found))
        return site.page(request, "signals", signals=found[paging.rows], page=paging)

    @pages.post("/signals")
    def dismiss_signal(request: Request, id: str) -> Response:
        dismiss(site.session(request).ledger, id)
        return redirect("/signals")

    @pages.get("/spending")
    def spending(request: Request, page: int = 1) -> Response:
        session, paging = site.session(request), Page.uncounted(page)
        with session.ledger.read() as reader:
            runs = latest_spending(reader, *paging.reach).to_dict("records")
            tasks = reader.current(
                TASK, [each["run"].removeprefix("task:").partition(" ")[0] for each in runs]
            )
        return site.page(
            request,
            "spending",
            runs=runs[:PAGE_SIZE],
            goals={each["task"]: each["goal"] for each in tasks},
            spent=month_spending_usd(session.ledger),
            cap=session.settings.models.month_budget_usd,
            page=paging.with_rows(len(runs)),
        )

    return pages
