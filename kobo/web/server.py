"""Running the app as an HTTP server."""

import logging
import os
import socket
from collections.abc import Callable

import uvicorn

from kobo.base.errors import KoboError
from kobo.base.folder import Folder
from kobo.settings.workspace import written_settings
from kobo.web.app import build_app
from kobo.web.guard import Guard
from kobo.workspace import Workspace

log = logging.getLogger("kobo")


def run_server(folder: Folder, host: str, port: int, on_listening: Callable[[], None]) -> None:
    """Serve until interrupted. The tokens come from KOBO_TOKEN and KOBO_API_TOKEN."""
    settings = written_settings(folder).web
    token, api_token = (os.environ.get(name, "") for name in ("KOBO_TOKEN", "KOBO_API_TOKEN"))
    guard = Guard(host, settings.allowed_hosts, token, api_token, settings.requires_api_token)
    if api_token and not (token or settings.requires_api_token):
        log.warning(
            "On loopback the API needs no token. To require yours, set web.requires_api_token = true."
        )
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise KoboError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another with --port."
        ) from None
    # The library's warning of stale scores is not needed, since every page says how old its scores are.
    log.setLevel(logging.ERROR)
    app = build_app(Workspace(folder), guard)
    on_listening()
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
