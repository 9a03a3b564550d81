"""The first page: the report's answer, what needs a person, and what has changed."""

from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import Response

from kobo.oversight.open_signals import open_signals
from kobo.serving.browsing.answers import largest_teams, latest_changes
from kobo.serving.browsing.question_list import QuestionList
from kobo.serving.latest import NeedsRefresh
from kobo.serving.published import Published
from kobo.serving.report import build_report
from kobo.web.site import NoResults, Site


def router(site: Site) -> APIRouter:
    pages = APIRouter()

    @pages.get("/")
    def overview(request: Request) -> Response:
        session = site.session(request)
        urgent = [each for each in open_signals(session) if each["priority"] != "medium"]
        try:
            published = site.results(request)
        except (NoResults, NeedsRefresh) as error:
            needs_refresh = str(error) if isinstance(error, NeedsRefresh) else None
            return site.page(request, "overview", urgent=urgent, needs_refresh=needs_refresh, counts={})
        places = published.once(QuestionList).places(session.now())
        counts = {name or "all": len(each) for name, each in places.items()}
        return site.page(request, "overview", urgent=urgent, counts=counts, **_answer(published))

    return pages


def _answer(published: Published) -> dict[str, Any]:
    report = published.once(build_report)
    return {
        "teams": published.once(largest_teams),
        "team_count": report.variants["team"].nunique(),
        "changes": published.once(latest_changes),
        "notes": report.notes,
    }
