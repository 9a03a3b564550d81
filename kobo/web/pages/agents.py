"""The ranking, each agent's page, and two of them compared."""

from typing import Any

import pandas as pd
from fastapi import APIRouter, Request
from fastapi.responses import Response

from kobo.base.errors import KoboError
from kobo.serving.browsing.agent_profiles import AgentProfiles
from kobo.serving.browsing.call_index import CallFilter, CallIndex, Cut
from kobo.serving.browsing.question_list import QuestionList
from kobo.serving.browsing.ranking import (
    EVERY_TEAM,
    Ranking,
    all_standings,
    in_order,
    ranking,
    usual_order,
    variants_of,
    with_scores,
)
from kobo.serving.browsing.score_steps import score_steps
from kobo.serving.browsing.trends import trends
from kobo.serving.comparison.comparing import compare
from kobo.serving.published import Published
from kobo.serving.report import build_report
from kobo.web import charts
from kobo.web.paging import Page
from kobo.web.site import Site, Where, as_where
from kobo.web.templating import link

_LINES = 5
_LATEST_CALLS = 8
_MOST_PLOTTED = 100


def router(site: Site) -> APIRouter:
    pages = APIRouter()

    @pages.get("/agents")
    def agents(
        request: Request, where: Where = (), team: str = "", order: str = "", search: str = "", page: int = 1
    ) -> Response:
        published, cut, now = site.results(request), site.cut(request, where), site.session(request).now()
        ranked = ranking(published, now, cut, EVERY_TEAM if search.strip() else team, order)
        found = ranked.rows.assign(place=range(1, len(ranked.rows) + 1))
        found = found[found["agent"].str.contains(search.strip(), case=False, regex=False)]
        shown = found.iloc[(paging := Page.of(page, len(found))).rows]
        if not ranked.is_scored:
            shown = with_scores(published, now, shown, cut)
        plotted = found.head(_MOST_PLOTTED).assign(name=found["agent"].head(_MOST_PLOTTED))
        plotted = plotted if cut else variants_of(published.once(build_report), plotted)

        def to_agent(row: charts.Row) -> str:
            return link("/agent", id=row["agent"], where=as_where(cut))

        return site.page(
            request,
            "agents",
            ranking=ranked,
            lead=_lead(ranked, published),
            rows=shown.to_dict("records"),
            page=paging,
            search=search,
            trend_chart=charts.trend_chart(trends(published, shown["agent"].head(_LINES).tolist(), cut)),
            cost_chart=charts.cost_chart(plotted, to_agent),
            plotted_agents=min(len(found), _MOST_PLOTTED),
            unpriced=plotted["name"][plotted["cost_usd"].isna()].tolist(),
            **cut_controls(published, cut),
        )

    @pages.get("/agent")
    def agent(request: Request, id: str, where: Where = ()) -> Response:
        published, cut = site.results(request), site.cut(request, where)
        profile, index = published.once(AgentProfiles).of(id), published.once(CallIndex)
        context = cut if index.is_context(cut) else {}
        score = published.scorer.credibility(id, site.session(request).now(), context)
        places = index.find_calls(cut, CallFilter(agent=id))
        has_teammates = len(published.scorer.teammates(id)) > 1
        bearing = {
            "context": bool(context),
            "variant": len(profile.variants) > 1,
            "regime": "regime" in profile.contexts,
        }

        def to_calls(row: charts.Row) -> str:
            return link("/calls", agent=id, show="graded", sure=row["bin"])

        return site.page(
            request,
            "agent",
            profile=profile,
            agent=profile.standing,
            score=score,
            context=context,
            steps=score_steps(
                score, [name for name, applies in bearing.items() if not applies], has_teammates
            ),
            trend_chart=charts.trend_chart(trends(published, [id], cut)),
            calibration_chart=charts.calibration_chart(profile.calibration_bins, to_calls),
            calls=index.calls_at(places[:_LATEST_CALLS]).to_dict("records"),
            call_count=len(places),
            **cut_controls(published, cut),
        )

    @pages.get("/compare")
    def comparison(request: Request, a: str = "", b: str = "", where: Where = (), page: int = 1) -> Response:
        published, cut = site.results(request), site.cut(request, where)
        sides = published.once(_sides)
        a = a or next((name for name in sides if name != b), "")
        b = b or _rival_of(a, sides, published)
        shown = {"a": a, "b": b, "sides": sides, **cut_controls(published, cut, only_context=True)}
        if not (a and b):
            return site.page(
                request, "compare", problem="It takes two agents, or two variants of one.", **shown
            )
        try:
            found = compare(published, a, b, cut)
        except KoboError as error:
            return site.page(request, "compare", problem=str(error), **shown)
        paging, listed = Page.of(page, len(found.questions)), published.once(QuestionList)
        differing = [
            (each, listed.rows["title"].iloc[listed.place_of([each.question])])
            for each in found.questions[paging.rows]
        ]
        return site.page(request, "compare", found=found, differing=differing, page=paging, **shown)

    return pages


def cut_controls(published: Published, cut: Cut, only_context: bool = False) -> dict[str, Any]:
    """What a page needs to show its cut, and to offer others."""
    index = published.once(CallIndex)
    choices = {
        name: values
        for name, values in index.choices.items()
        if not only_context or index.is_context({name: ""})
    }
    return {"cut": cut, "where": as_where(cut), "choices": choices}


def _lead(ranked: Ranking, published: Published) -> dict[str, Any] | None:
    """Who is first and who is level with it, if the order is by merit and all are of one team."""
    rated = ranked.rows[ranked.rows["n"] > 0]
    is_by_merit = ranked.order == "record" or (ranked.order == "credibility" and ranked.is_scored)
    if not is_by_merit or len(rated) < 2 or rated["team"].nunique() > 1:
        return None
    leaders, reversals = published.once(build_report).leaders.dropna(subset=["riser"]), []
    for name, value in ranked.cut.items():
        is_here = (leaders["dimension"] == name) & (leaders["value"].str.casefold() == value.casefold())
        reversals += leaders[is_here].to_dict("records")
    first = ranked.rows.iloc[0]
    is_in_doubt = first["doubtful_share"] > published.snapshot.settings.report.doubtful_share
    return {
        "first": first,
        "is_in_doubt": is_in_doubt,
        "level": ranked.level_with_first(),
        "reversals": reversals,
    }


def _sides(published: Published) -> dict[str, str]:
    """Every name that can be compared, with its agent, starting with the best of the largest team.

    An agent's variant in use comes before its whole record, since the ranking shows that one.
    """
    rows, report = published.once(all_standings), published.once(build_report)
    rows = in_order(rows.assign(size=rows.groupby("team")["n"].transform("sum")), usual_order(rows))
    rows = rows.sort_values("size", ascending=False, kind="stable")
    variants = variants_of(report, rows)
    whole = pd.DataFrame({"name": rows["agent"].to_numpy(), "place": range(len(rows))})
    names = pd.concat([variants, whole.assign(agent=whole["name"])]).sort_values("place", kind="stable")
    return dict(zip(names["name"], names["agent"], strict=True))


def _rival_of(name: str, sides: dict[str, str], published: Published) -> str:
    """The best teammate, or else another variant."""
    agent = sides.get(name, name)
    teammates = set(published.scorer.teammates(agent)) - {agent}
    others = [each for each in sides if each != name]
    return next((each for each in others if sides[each] in teammates), others[0] if others else "")
