"""The list of calls, to which every figure leads."""

from fastapi import APIRouter, Request
from fastapi.responses import Response

from kobo.serving.browsing.call_index import CallFilter, CallIndex
from kobo.web.pages.agents import cut_controls
from kobo.web.paging import Page
from kobo.web.site import Site, Where


def router(site: Site) -> APIRouter:
    pages = APIRouter()

    @pages.get("/calls")
    def calls(
        request: Request,
        agent: str = "",
        variant: str = "",
        show: str = "",
        sure: int | None = None,
        where: Where = (),
        page: int = 1,
    ) -> Response:
        published, cut = site.results(request), site.cut(request, where)
        index, wanted = published.once(CallIndex), CallFilter(agent, variant, show, sure)
        places, bins = index.find_calls(cut, wanted), published.snapshot.settings.metrics.ece_bins
        paging, grades = Page.of(page, len(places)), index.calls.rows[["state", "grade"]].iloc[places]
        return site.page(
            request,
            "calls",
            wanted=wanted,
            sure_range=None if sure is None else (sure / bins, (sure + 1) / bins),
            calls=index.calls_at(places[paging.rows]).to_dict("records"),
            grades=grades["grade"][grades["state"] == "graded"],
            page=paging,
            **cut_controls(published, cut),
        )

    return pages
