"""Who may reach the app: the right Host, no cross-site post, and a token anywhere but on loopback."""

import hashlib
import hmac
import ipaddress
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.middleware.base import RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response

from kobo.base.errors import KoboError

COOKIE = "kobo_session"
MAX_REQUEST_BYTES = 2**20
_SHORTEST_TOKEN = 16
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src data:; form-action 'self'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@dataclass(frozen=True)
class Guard:
    """Middleware that refuses a request before any route sees it, and adds the security headers."""

    host: str = "127.0.0.1"
    # Other names that the app goes by.
    allowed_hosts: tuple[str, ...] = ()
    # The token for people, which opens every page and the API.
    token: str = ""
    # The token for agents, which opens only the API.
    api_token: str = ""

    def __post_init__(self) -> None:
        if (self.token or self.allowed_hosts or not is_loopback(self.host)) and len(
            self.token
        ) < _SHORTEST_TOKEN:
            raise KoboError(
                f"Serving anywhere but on loopback needs KOBO_TOKEN, of {_SHORTEST_TOKEN} or more characters."
            )

    @property
    def cookie_value(self) -> str:
        """What a signed-in browser holds in place of the token."""
        return hashlib.sha256(f"session {self.token}".encode()).hexdigest()

    async def __call__(self, request: Request, proceed: RequestResponseEndpoint) -> Response:
        response = self._refusal(request) or await proceed(request)
        response.headers.update(_HEADERS)
        return response

    def _refusal(self, request: Request) -> Response | None:
        headers, path = request.headers, request.scope["path"]
        host, is_api = headers.get("host", ""), path.startswith("/api/")
        if not self._is_allowed_host(host):
            return PlainTextResponse("This Host is not allowed. See web.allowed_hosts.", 400)
        if request.method not in ("GET", "HEAD"):
            origin = headers.get("origin")
            # A browser always names its origin. Only the API has callers that are not browsers.
            if (origin or "").partition("://")[2] != host and not (is_api and origin is None):
                return PlainTextResponse(
                    "A form must be posted from this app's own pages. Programs use /api/.", 403
                )
            length = headers.get("content-length", "")
            if not length.isdecimal() or int(length) > MAX_REQUEST_BYTES:
                return PlainTextResponse(
                    f"A request must state its length, of at most {MAX_REQUEST_BYTES:,} bytes.", 413
                )
        if not self.token or path in ("/sign-in", "/style.css", "/health"):
            return None
        bearer = headers.get("authorization", "").removeprefix("Bearer ")
        if (
            matches_secret(request.cookies.get(COOKIE, ""), self.cookie_value)
            or matches_secret(bearer, self.token)
            or (is_api and matches_secret(bearer, self.api_token))
        ):
            return None
        return (
            PlainTextResponse("A token is needed.", 401)
            if is_api or bearer
            else RedirectResponse("/sign-in", 303)
        )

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


def matches_secret(given: str, secret: str) -> bool:
    """Compare in constant time. Nothing matches an empty secret."""
    return bool(secret) and hmac.compare_digest(given.encode(), secret.encode())
