"""What every page shares: a session for each request, the frame around it, and the notices."""

import getpass
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Form, Query, Request
from fastapi.responses import HTMLResponse, RedirectResponse

from kobo.base.errors import KoboError
from kobo.base.folder import DEMO
from kobo.oversight.pending_work import PendingWork, pending_work
from kobo.oversight.queue import Item, waiting_items
from kobo.serving.browsing.call_index import CallIndex, Cut
from kobo.serving.latest import NeedsRefresh
from kobo.serving.published import Published
from kobo.session import Session
from kobo.web.refresher import Refresher
from kobo.web.templating import link, static_files, templates
from kobo.workspace import Workspace

NAME_COOKIE = "kobo_name"
FormField = Annotated[str, Form()]
FormList = Annotated[Sequence[str], Form()]
# Each is NAME=VALUE.
Where = Annotated[Sequence[str], Query()]
# A redirect names one of these, so that a link cannot put words on a page.
NOTICES = {
    "approved": ("good", "Approved."),
    "minor_revision": ("good", "Approved with your small edit."),
    "major_revision": ("good", "Approved with your rewrite."),
    "rejected": ("plain", "Rejected."),
    "overridden": ("good", "Overridden. The decision is now yours."),
    "settled": ("good", "Settled. Your choice is the decision."),
    "recorded": ("good", "Recorded."),
    "refreshed": ("good", "The numbers are up to date."),
    "undone": ("good", "The import is taken back, and no longer counts."),
    "queued": ("good", "Queued. It starts in a moment."),
    "not_started": ("warn", "Saved, but not started: nothing is running queued work. Press “Start now”."),
    "started": ("good", "Started."),
    "called_off": ("plain", "The council is called off."),
    "write_done": ("good", "The write was carried out."),
    "write_declined": ("plain", "Declined. It will not run."),
    "write_failed": ("bad", "The write did not happen."),
    "write_unknown": ("bad", "The write was cut short. Check whether it happened, and say so below."),
    "write_running": ("warn", "The write is approved, and has not finished yet."),
}


class NoResults(KoboError):
    """The workspace has no calls or questions yet."""


@dataclass(frozen=True)
class LedgerState:
    """What every page shows of the ledger. It is read again only when the ledger or the results change."""

    waiting: list[Item]
    pending: list[PendingWork]
    is_behind: bool
    is_empty: bool


class Site:
    """The app's one workspace."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.refresher = workspace, Refresher(workspace)
        # Opened before the first request, so that a ledger that cannot be opened stops the app from starting.
        _ = workspace.session().ledger
        self._known: tuple[object, LedgerState] | None = None
        # A browser keeps a file until its address changes.
        self._assets = {
            name: link(f"/static/{name}", v=path.stat().st_mtime_ns) for name, path in static_files().items()
        }

    def session(self, request: Request) -> Session:
        """The request's own session, so that all of one page shows one state of the settings and scores."""
        if not hasattr(request.state, "session"):
            request.state.session = self.workspace.session()
        return request.state.session

    def results(self, request: Request) -> Published:
        """The newest results. It raises `NoResults` or `NeedsRefresh` if there are none to show."""
        served = self.session(request).everything
        if served.published is None:
            raise NoResults("There are no calls or questions here yet.")
        if served.published.snapshot.is_of_an_earlier_release:
            raise NeedsRefresh(
                "These results are from an earlier release. A refresh grades them by today's rules."
            )
        request.state.served = served
        return served.published

    def cut(self, request: Request, where: Sequence[str]) -> Cut:
        pairs = (each.partition("=") for each in where if each.strip())
        cut = {name.strip().casefold(): value.strip() for name, _, value in pairs}
        return self.results(request).once(CallIndex).checked(cut)

    def ledger_state(self, request: Request) -> LedgerState:
        session = self.session(request)
        published = session.published
        with session.ledger.read() as reader:
            head = reader.head()
            # A council whose date passes stops being pending, with no new entry.
            key = (head and head.hash, published and published.snapshot.version, session.now().date())
            if (known := self._known) and known[0] == key:
                return known[1]
            is_behind = published.snapshot.is_behind(reader) if published else head is not None
            waiting = waiting_items(reader)
        self._known = (
            key,
            (state := LedgerState(waiting, pending_work(session.ledger), is_behind, head is None)),
        )
        return state

    def page(self, request: Request, template: str, status: int = 200, **shown: Any) -> HTMLResponse:
        """Render a template with `shown`, and with what the frame of every page needs."""
        session = self.session(request)
        try:
            state, published = self.ledger_state(request), session.published
        except KoboError:
            # The pages that report and mend a damaged ledger or snapshot must not need either.
            if template not in ("error", "refresh"):
                raise
            state, published = None, None
        frame = {
            "workspace": session.name,
            "is_demo": session.name == DEMO,
            "now": session.now(),
            "ledger": state,
            "computed_at": published and published.snapshot.computed_at,
            "served": getattr(request.state, "served", None),
            "is_refreshing": self.refresher.progress.is_running,
            "signed_in_as": reviewer_name(request) if getattr(request.state, "is_signed_in", False) else None,
            "notice": NOTICES.get(request.query_params.get("done", "")),
            "here": _changing(request),
        }
        return self.bare_page(template, status, **frame | shown)

    def bare_page(self, template: str, status: int = 200, **shown: Any) -> HTMLResponse:
        """A page that shows nothing of the workspace."""
        return HTMLResponse(
            templates().get_template(f"{template}.html").render(shown, assets=self._assets), status
        )


def _changing(request: Request) -> Callable[..., str]:
    """A function that gives this page's address with parameters changed, from the start of its list."""
    query = request.query_params
    kept = {name: query.getlist(name) for name in query if name not in ("done", "page")}
    return lambda **changes: link(request.url.path, **kept | changes)


def as_where(cut: Cut) -> list[str]:
    return [f"{name}={value}" for name, value in cut.items()]


def reviewer_name(request: Request) -> str:
    """The name given at sign-in, or else whoever runs the app."""
    try:
        return bytes.fromhex(request.cookies.get(NAME_COOKIE, "")).decode() or getpass.getuser()
    except (ValueError, OSError, KeyError):
        return "a reviewer"


def redirect(path: str, **query: object) -> RedirectResponse:
    """Go on to a page after a form was posted. `done` may give a key of `NOTICES`."""
    return RedirectResponse(link(path, **query), 303)
