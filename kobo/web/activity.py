"""The pages that list what has happened: work, signals, spending and the audit trail."""

from fastapi import APIRouter, Request
from fastapi.responses import RedirectResponse, Response

from kobo.admin.audit_log import latest_entries
from kobo.llm.budget import month_spending_usd
from kobo.llm.spending import latest_spending
from kobo.oversight.recent_activity import recent_councils, recent_tasks, refused_tool_uses
from kobo.oversight.signals import dismiss, read_signals
from kobo.web.site import Site

_ROWS = 100
_REFUSALS_SHOWN = 10


def activity_router(site: Site) -> APIRouter:
    router = APIRouter()

    @router.get("/work")
    def work(request: Request) -> Response:
        with site.session(request).ledger.read() as reader:
            tasks, councils = recent_tasks(reader, _ROWS), recent_councils(reader, _ROWS)
        return site.page(request, "work", tasks=tasks, councils=councils)

    @router.get("/signals")
    def signals(request: Request) -> Response:
        with site.session(request).ledger.read() as reader:
            dismissed_last = sorted(read_signals(reader), key=lambda each: each.get("is_dismissed", False))
        return site.page(request, "signals", signals=dismissed_last[:_ROWS])

    @router.post("/signals")
    def dismiss_signal(request: Request, id: str) -> Response:
        dismiss(site.session(request).ledger, id)
        return RedirectResponse("/signals", 303)

    @router.get("/spending")
    def spending(request: Request) -> Response:
        session = site.session(request)
        with session.ledger.read() as reader:
            runs = latest_spending(reader, _ROWS).to_dict("records")
        spent, cap = month_spending_usd(session.ledger), session.settings.models.month_budget_usd
        return site.page(request, "spending", runs=runs, spent=spent, cap=cap)

    @router.get("/audit")
    def audit(request: Request, before: int | None = None) -> Response:
        with site.session(request).ledger.read() as reader:
            entries, refusals = latest_entries(reader, _ROWS, before), refused_tool_uses(reader, _ROWS)
        return site.page(request, "audit", entries=entries[::-1], refusals=refusals[:_REFUSALS_SHOWN])

    return router
