"""Signing in with the token, and out again."""

import re

from fastapi import APIRouter, Request
from fastapi.responses import RedirectResponse, Response

from kobo.web.guard import COOKIE, Guard, matches_secret
from kobo.web.site import NAME_COOKIE, FormField, Site

_LONGEST_NAME = 80
# A browser reads two slashes, a backslash or a hidden character as the way to another site.
_OWN_PAGE = re.compile(r"/(?!/)[!-\[\]-~]*")


def router(site: Site, guard: Guard) -> APIRouter:
    pages = APIRouter()

    @pages.get("/sign-in")
    def sign_in_form(next: str = "/") -> Response:
        return site.bare_page("sign_in", next=next)

    @pages.post("/sign-in")
    def sign_in(request: Request, token: FormField, name: FormField, next: FormField = "/") -> Response:
        if not matches_secret(token, guard.token):
            return site.bare_page("sign_in", 401, error="That is not the token.", name=name, next=next)
        response = RedirectResponse(next if _OWN_PAGE.fullmatch(next) else "/", 303)
        cookies = {COOKIE: guard.cookie_value, NAME_COOKIE: name.strip()[:_LONGEST_NAME].encode().hex()}
        is_secure = request.headers["origin"].startswith("https:")
        for cookie, value in cookies.items():
            response.set_cookie(cookie, value, httponly=True, samesite="strict", secure=is_secure)
        return response

    @pages.post("/sign-out")
    def sign_out() -> Response:
        response = RedirectResponse("/sign-in", 303)
        for cookie in (COOKIE, NAME_COOKIE):
            response.delete_cookie(cookie)
        return response

    return pages
