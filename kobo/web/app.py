"""Building the FastAPI app from its routers, with the pages for what goes wrong."""

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, PlainTextResponse, Response
from starlette.exceptions import HTTPException
from starlette.middleware.base import RequestResponseEndpoint

from kobo.base.errors import KoboError
from kobo.ledger.authorship import written_by
from kobo.oversight.reviews import AlreadySettled
from kobo.serving.latest import NeedsRefresh
from kobo.warehouse.snapshot import SnapshotDamaged
from kobo.web.api import api_router
from kobo.web.guard import Guard, is_for_api
from kobo.web.pages import (
    adding,
    agents,
    audit,
    calls,
    councils,
    overview,
    questions,
    refreshing,
    sign_in,
    tasks,
    uploading,
    work,
)
from kobo.web.site import NoResults, Site, reviewer_name
from kobo.web.templating import static_files
from kobo.workspace import Workspace

_PAGES = (overview, agents, calls, questions, adding, uploading, refreshing, tasks, councils, work, audit)
_KEPT = {"Cache-Control": "max-age=31536000, immutable"}
_HTTP_ERRORS = {404: "There is nothing at this address.", 405: "This address does not take that method."}


def build_app(workspace: Workspace, guard: Guard) -> FastAPI:
    # FastAPI's own documentation pages load scripts from other hosts.
    app, site, files = FastAPI(openapi_url=None), Site(workspace), static_files()
    app.middleware("http")(_note_author)
    app.middleware("http")(guard)
    for router in (*(each.router(site) for each in _PAGES), sign_in.router(site, guard), api_router(site)):
        app.include_router(router)

    def explain(request: Request, error: Exception) -> Response:
        status, message = _status_and_message(error)
        if is_for_api(request):
            return JSONResponse({"error": message}, status)
        if getattr(request.state, "is_stranger", False):
            # A page's frame tells of the workspace.
            return PlainTextResponse(message, status)
        if isinstance(error, NoResults | NeedsRefresh):
            return site.page(
                request, "no_results", why=str(error), can_refresh=isinstance(error, NeedsRefresh)
            )
        return site.page(
            request, "error", status, message=message, can_refresh=isinstance(error, SnapshotDamaged)
        )

    for kind in (KoboError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, explain)

    @app.get("/health")
    def health() -> Response:
        return PlainTextResponse("ok")

    @app.get("/style.css")
    def style() -> Response:
        return FileResponse(files["style.css"])

    @app.get("/static/{name}")
    def static(name: str) -> Response:
        if name not in files:
            return PlainTextResponse(_HTTP_ERRORS[404], 404)
        return FileResponse(files[name], headers=_KEPT)

    return app


async def _note_author(request: Request, proceed: RequestResponseEndpoint) -> Response:
    with written_by("A program, by the API" if is_for_api(request) else reviewer_name(request)):
        return await proceed(request)


def _status_and_message(error: Exception) -> tuple[int, str]:
    if isinstance(error, KoboError):
        return 409 if isinstance(error, AlreadySettled) else 400, str(error)
    if isinstance(error, HTTPException):
        return error.status_code, _HTTP_ERRORS.get(error.status_code, error.detail)
    if isinstance(error, RequestValidationError):
        return 400, "The address or the form was incomplete."
    return 500, "KOBO met a fault of its own. The server's log has the details."
