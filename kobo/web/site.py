"""What every page shares: a session for each request, the templates and their filters."""

import getpass
import json
import math
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Form, Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader

from kobo.base.errors import KoboError
from kobo.base.folder import DEMO
from kobo.session import Session
from kobo.workspace import Workspace

HERE = Path(__file__).parent
NAME_COOKIE = "kobo_name"
FormField = Annotated[str, Form()]
# A redirect names one of these, so that a link cannot put words on a page.
NOTICES = {
    "approved": "Approved.",
    "minor_revision": "Approved with your small edit.",
    "major_revision": "Approved with your rewrite.",
    "rejected": "Rejected.",
    "overridden": "Overridden. The decision is now yours.",
    "settled": "Settled. Your choice is the decision.",
    "declined": "Declined. It will not run.",
    "recorded": "Recorded.",
    "queued": "Queued. It starts while `kobo up` runs.",
}


class Site:
    """The app's one workspace, and its templates."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        # Opened before the first request, so that a ledger that cannot be opened stops the app from starting.
        _ = workspace.session().ledger

    @cached_property
    def _templates(self) -> Environment:
        templates = Environment(
            loader=FileSystemLoader(HERE / "templates"), autoescape=True, trim_blocks=True, lstrip_blocks=True
        )
        templates.filters |= {
            "percent": _percent,
            "figure": _figure,
            "when": _when,
            "words": _words,
            "as_json": _as_json,
        }
        templates.globals["link"] = link
        return templates

    def session(self, request: Request) -> Session:
        """The request's own session, so that all of one page shows one state of the settings and scores."""
        if not hasattr(request.state, "session"):
            request.state.session = self.workspace.session()
        return request.state.session

    def page(self, request: Request, template: str, status: int = 200, **shown: Any) -> HTMLResponse:
        """Render a template with `shown`, and with what the header of every page needs."""
        session = self.session(request)
        try:
            published = session.published
            with session.ledger.read() as reader:
                is_stale = bool(published and published.snapshot.is_behind(reader))
        except KoboError:
            # The page that reports a damaged ledger or snapshot must not need either.
            if template != "error":
                raise
            published, is_stale = None, False
        common = {
            "workspace": session.name,
            "is_demo": session.name == DEMO,
            "path": request.url.path,
            "notice": NOTICES.get(request.query_params.get("done", "")),
            "computed_at": published and published.snapshot.computed_at,
            "is_stale": is_stale,
            "served": session.everything if shown.get("shows_scores") else None,
        }
        return HTMLResponse(self._templates.get_template(f"{template}.html").render(common | shown), status)


def reviewer_name(request: Request) -> str:
    """The name given at sign-in, or else whoever runs the app."""
    try:
        return bytes.fromhex(request.cookies.get(NAME_COOKIE, "")).decode() or getpass.getuser()
    except (ValueError, OSError, KeyError):
        return "a reviewer"


def link(path: str, **query: object) -> str:
    return f"{path}?{urlencode(query)}"


def redirect_with_notice(notice: str, path: str = "/") -> RedirectResponse:
    """Redirect after a form was posted. `notice` is a key of `NOTICES`."""
    return RedirectResponse(link(path, done=notice), 303)


def _is_missing(value: Any) -> bool:
    return not isinstance(value, int | float) or math.isnan(value)


def _percent(value: Any) -> str:
    return "–" if _is_missing(value) else f"{value:.0%}"


def _figure(value: Any, spec: str = ".2f") -> str:
    return "–" if _is_missing(value) else format(value, spec)


def _when(moment: datetime | str) -> str:
    return str(moment)[:16].replace("T", " ")


def _words(name: str) -> str:
    return name.replace("_", " ")


def _as_json(value: Any) -> str:
    """JSON with unprintable characters escaped, so that a reviewer sees all of what they approve."""
    text = json.dumps(value, indent=2, ensure_ascii=False)
    return "".join(each if each.isprintable() or each == "\n" else json.dumps(each)[1:-1] for each in text)
