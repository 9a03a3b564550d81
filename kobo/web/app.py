"""Building the FastAPI app from its routers, with its error page and sign-in."""

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, PlainTextResponse, RedirectResponse, Response
from starlette.exceptions import HTTPException

from kobo.base.errors import KoboError
from kobo.oversight.reviews import AlreadySettled
from kobo.web.activity import activity_router
from kobo.web.agents import agents_router
from kobo.web.api import api_router
from kobo.web.forms import forms_router
from kobo.web.guard import COOKIE, Guard, matches_secret
from kobo.web.reviews import reviews_router
from kobo.web.site import HERE, NAME_COOKIE, FormField, Site
from kobo.workspace import Workspace


def build_app(workspace: Workspace, guard: Guard) -> FastAPI:
    # FastAPI's own documentation pages load scripts from other hosts.
    app, site = FastAPI(openapi_url=None), Site(workspace)
    app.middleware("http")(guard)
    for build_router in (reviews_router, agents_router, activity_router, forms_router):
        app.include_router(build_router(site))
    app.include_router(api_router(workspace))

    def explain(request: Request, error: Exception) -> Response:
        status = 409 if isinstance(error, AlreadySettled) else getattr(error, "status_code", 400)
        message = (
            str(error)
            if isinstance(error, KoboError)
            else "There is no such page, or its form was incomplete."
        )
        return site.page(request, "error", status, message=message)

    for kind in (KoboError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, explain)

    @app.get("/health")
    def health() -> Response:
        return PlainTextResponse("ok")

    @app.get("/style.css")
    def style() -> Response:
        return FileResponse(HERE / "static" / "style.css")

    @app.get("/sign-in")
    def sign_in_form(request: Request) -> Response:
        return site.page(request, "sign_in")

    @app.post("/sign-in")
    def sign_in(request: Request, token: FormField, name: FormField) -> Response:
        if not matches_secret(token, guard.token):
            return site.page(request, "sign_in", 401, error="That is not the token.")
        response, is_secure = RedirectResponse("/", 303), request.headers["origin"].startswith("https:")
        for cookie, value in ((COOKIE, guard.cookie_value), (NAME_COOKIE, name.strip()[:80].encode().hex())):
            response.set_cookie(cookie, value, httponly=True, samesite="strict", secure=is_secure)
        return response

    return app
