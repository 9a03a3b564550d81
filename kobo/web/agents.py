"""The leaderboard and each agent's page."""

from typing import Any

import numpy as np
import pandas as pd
from fastapi import APIRouter, Request
from fastapi.responses import Response

from kobo.errors import unknown_name
from kobo.results.published import Published
from kobo.web.site import Site

_POINTS = 150


def agents_router(site: Site) -> APIRouter:
    router = APIRouter()

    @router.get("/agents")
    def leaderboard(request: Request) -> Response:
        published = site.published()
        return site.page(request, "agents", rows=published.once(_leaderboard) if published else [])

    @router.get("/agent")
    def agent(request: Request, id: str) -> Response:
        published = site.workspace._published()
        rows = {row["agent"]: row for row in published.once(_leaderboard)}
        if id not in rows:
            raise unknown_name("agent", id, rows)
        pages = published.once(_no_pages_yet)
        if id not in pages:
            pages[id] = _about(published, id)
        return site.page(request, "agent", agent=rows[id], score=site.workspace.credibility(id), **pages[id])

    return router


def _no_pages_yet(_: Published) -> dict[str, dict[str, Any]]:
    return {}


def _leaderboard(published: Published) -> list[dict[str, Any]]:
    rows = published.snapshot.table("agent_report").to_dict("records")
    # Two agents are told apart when their gap exceeds their half-widths added in quadrature.
    for row in rows:
        row["level_with"] = [
            other["agent"]
            for other in rows
            if other is not row
            and abs(row["credibility"] - other["credibility"])
            <= np.hypot(row["high"] - row["low"], other["high"] - other["low"]) / 2
        ]
    return rows


def _about(published: Published, agent: str) -> dict[str, Any]:
    snapshot = published.snapshot

    def own(table: str, column: str = "agent") -> list[dict[str, Any]]:
        return (
            snapshot.table(table, None, **{column: agent}).to_dict("records")
            if table in snapshot.files
            else []
        )

    history = snapshot.table(
        "credibility_history",
        ["date", "score", "low", "high"],
        agent=agent,
        method=snapshot.settings.credibility.method,
    )
    history = history.iloc[
        np.unique(np.linspace(0, len(history) - 1, min(len(history), _POINTS)).astype(int))
    ]
    days = (history["date"] - history["date"].min()) / pd.Timedelta(days=1)
    calls = snapshot.table("calibrated_calls", ["confidence", "grade"], agent=agent).dropna()
    bins = calls.groupby((calls["confidence"] * 10).astype(int).clip(upper=9)).agg(
        said=("confidence", "mean"), right=("grade", "mean"), n=("grade", "size")
    )
    reviews = published.scorer.reviews(agent)
    is_standing = reviews.counts_until > np.datetime64(snapshot.computed_at)
    return {
        "history": history.assign(x=days / max(days.max(), 1)).to_dict("records"),
        "contexts": sorted(
            own("accuracy_by_context"),
            key=lambda row: (row["dimension"] != "regime", row["dimension"], -row["n"]),
        )[:40],
        "bins": bins.to_dict("records"),
        "calibration": [row for row in own("calibration_summary", "scope") if row["scope_kind"] == "agent"],
        "credit": own("credit_by_agent"),
        "reviews": int(is_standing.sum()),
        "overridden": int(reviews.is_override[is_standing].sum()),
        "overrides": next(iter(own("override_rates")), None),
        "autonomy": own("autonomy_scores"),
    }
