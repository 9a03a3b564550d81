"""Starting a refresh, and watching it."""

from fastapi import APIRouter, Request
from fastapi.responses import Response

from kobo.base.errors import KoboError
from kobo.importers.regrading import regrade
from kobo.web.site import FormField, Site, redirect


def router(site: Site) -> APIRouter:
    pages = APIRouter()

    @pages.post("/refresh")
    def start() -> Response:
        if not site.refresher.progress.is_running:
            site.refresher.start()
        return redirect("/refresh")

    @pages.get("/refresh")
    def progress(request: Request) -> Response:
        progress = site.refresher.progress
        if not progress.is_running and not progress.error:
            return redirect("/", done="refreshed" if progress.lines else None)
        stages = [line.removesuffix("...") for line in progress.lines if line.endswith("...")]
        return site.page(request, "refresh", progress=progress, stages=stages)

    @pages.post("/regrade")
    def settle_from_prices(request: Request, horizon_days: FormField = "") -> Response:
        result = regrade(
            site.session(request).ledger, int(horizon_days) if horizon_days.isdecimal() else None
        )
        if not result.entry_id:
            raise KoboError(result.summary)
        site.refresher.start()
        return redirect("/refresh")

    return pages
