"""Who may reach the app: the right Host, no cross-site post, and a token anywhere but on loopback."""

import hashlib
import hmac
import ipaddress
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.middleware.base import RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response

from kobo.base.errors import KoboError
from kobo.importers.files.limits import MAX_FILE_BYTES
from kobo.web.charts import PLOTLY_STYLES
from kobo.web.templating import link

COOKIE = "kobo_session"
MAX_REQUEST_BYTES = 2**20
UPLOAD_PATH = "/upload"
_SHORTEST_TOKEN = 16
_OPEN_PATH = re.compile(r"/sign-in|/style\.css|/health|/static/[\w.]+")
_HEADERS = {
    "Content-Security-Policy": f"default-src 'none'; script-src 'self'; style-src 'self' {PLOTLY_STYLES}; "
    "img-src data:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_for_api(request: Request) -> bool:
    return request.scope["path"].startswith("/api/")


@dataclass(frozen=True)
class Guard:
    """Middleware that refuses a request before any route sees it, and adds the security headers.

    It sets `is_signed_in`, `is_agent` and `is_stranger` on the request's state.
    """

    host: str = "127.0.0.1"
    # Other names that the app goes by.
    allowed_hosts: tuple[str, ...] = ()
    # The token for people, which opens every page and the API.
    token: str = ""
    # The token for agents, which opens only the API.
    api_token: str = ""
    # Whether the API needs a token even where the pages need none.
    requires_api_token: bool = False

    def __post_init__(self) -> None:
        needs_token = self.token or self.allowed_hosts or not is_loopback(self.host)
        if needs_token and len(self.token) < _SHORTEST_TOKEN:
            raise KoboError(
                f"Serving anywhere but on loopback needs KOBO_TOKEN, of {_SHORTEST_TOKEN} or more characters."
            )
        if self.requires_api_token and len(self.api_token) < _SHORTEST_TOKEN:
            raise KoboError(
                f"web.requires_api_token needs KOBO_API_TOKEN, of {_SHORTEST_TOKEN} or more characters."
            )

    @property
    def cookie_value(self) -> str:
        """What a signed-in browser holds in place of the token."""
        return hashlib.sha256(f"session {self.token}".encode()).hexdigest()

    async def __call__(self, request: Request, proceed: RequestResponseEndpoint) -> Response:
        response = self._unsafe(request) or self._unknown_caller(request) or await proceed(request)
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    def _unsafe(self, request: Request) -> Response | None:
        headers = request.headers
        if not self._is_allowed_host(host := headers.get("host", "")):
            return _refusal(request, "This Host is not allowed. See web.allowed_hosts.", 400)
        if request.method in ("GET", "HEAD"):
            return None
        origin = headers.get("origin")
        # A browser always names its origin. Only the API has callers that are not browsers.
        if (origin or "").partition("://")[2] != host and not (is_for_api(request) and origin is None):
            return _refusal(
                request, "A form must be posted from this app's own pages. Programs use /api/.", 403
            )
        # An upload may be as large as an import, with room for the form around it.
        limit = MAX_REQUEST_BYTES + MAX_FILE_BYTES * (request.scope["path"] == UPLOAD_PATH)
        length = headers.get("content-length", "")
        if not length.isdecimal() or int(length) > limit or "transfer-encoding" in headers:
            return _refusal(request, f"A request must state its length, of at most {limit:,} bytes.", 413)
        return None

    def _unknown_caller(self, request: Request) -> Response | None:
        is_api, bearer = is_for_api(request), request.headers.get("authorization", "").removeprefix("Bearer ")
        has_cookie = bool(self.token) and matches_secret(request.cookies.get(COOKIE, ""), self.cookie_value)
        is_person = has_cookie or matches_secret(bearer, self.token)
        is_agent = is_api and not is_person and matches_secret(bearer, self.api_token)
        request.state.is_signed_in, request.state.is_agent = has_cookie, is_agent
        is_locked = bool(self.token) or (is_api and self.requires_api_token)
        request.state.is_stranger = is_locked and not (is_person or is_agent)
        if not request.state.is_stranger or _OPEN_PATH.fullmatch(request.scope["path"]):
            return None
        if is_api or bearer:
            refusal = _refusal(request, "A token is needed, as the header Authorization: Bearer TOKEN.", 401)
            refusal.headers["WWW-Authenticate"] = "Bearer"
            return refusal
        asked = f"{request.url.path}?{request.url.query}".removesuffix("?")
        return RedirectResponse(link("/sign-in", next=asked if request.method == "GET" else None), 303)

    def _is_allowed_host(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            # DNS rebinding needs a name, so any IP address is allowed once a token guards the app.
            return (
                is_loopback(name)
                or name in (self.host, *self.allowed_hosts)
                or bool(self.token and ipaddress.ip_address(name))
            )
        except ValueError:
            return False


def _refusal(request: Request, message: str, status: int) -> Response:
    return (
        JSONResponse({"error": message}, status)
        if is_for_api(request)
        else PlainTextResponse(message, status)
    )


def matches_secret(given: str, secret: str) -> bool:
    """Compare in constant time. Nothing matches an empty secret."""
    return bool(secret) and hmac.compare_digest(given.encode(), secret.encode())
