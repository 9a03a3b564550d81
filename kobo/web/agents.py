"""The leaderboard and each agent's page."""

from fastapi import APIRouter, Request
from fastapi.responses import Response

from kobo.serving.agent_profiles import AgentProfiles
from kobo.serving.leaderboard import leaderboard
from kobo.web.site import Site


def agents_router(site: Site) -> APIRouter:
    router = APIRouter()

    @router.get("/agents")
    def agents(request: Request) -> Response:
        published = site.session(request).everything.published
        return site.page(
            request, "agents", rows=published.once(leaderboard) if published else [], shows_scores=True
        )

    @router.get("/agent")
    def agent(request: Request, id: str) -> Response:
        session = site.session(request)
        published = session.live(with_open_calls=True)[0]
        profile = published.once(AgentProfiles).of(id)
        score = published.scorer.credibility(id, session.now())
        return site.page(request, "agent", score=score, shows_scores=True, **vars(profile))

    return router
