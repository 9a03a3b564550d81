"""The audit trail: who did what and why, and taking an import back."""

from fastapi import APIRouter, Request
from fastapi.responses import Response

from kobo.admin.audit_events import latest_events
from kobo.base.errors import KoboError
from kobo.ledger.authorship import written_by
from kobo.ledger.undo import undo
from kobo.web.paging import PAGE_SIZE
from kobo.web.site import FormField, Site, redirect, reviewer_name


def router(site: Site) -> APIRouter:
    pages = APIRouter()

    @pages.get("/audit")
    def audit(request: Request, before: int | None = None, show: str = "") -> Response:
        with site.session(request).ledger.read() as reader:
            events = latest_events(reader, PAGE_SIZE + 1, before, with_inner_steps=show == "all")
        return site.page(
            request,
            "audit",
            events=events[:PAGE_SIZE],
            has_older=len(events) > PAGE_SIZE,
            show=show,
            before=before,
        )

    @pages.post("/audit")
    def take_back(request: Request, entry: int, reason: FormField = "") -> Response:
        ledger = site.session(request).ledger
        with ledger.read() as reader:
            found = latest_events(reader, 1, entry + 1, with_inner_steps=True)
        if not (found and found[0].entry.id == entry and found[0].is_standing_import):
            raise KoboError("Only an import that still stands can be taken back here.")
        with written_by(reviewer_name(request), reason):
            undo(ledger, entry)
        site.refresher.start()
        return redirect("/audit", done="undone")

    return pages
