"""The leaderboard and each agent's page."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
from fastapi import APIRouter, Request
from fastapi.responses import Response

from kobo.base.errors import unknown_name
from kobo.serving.published import Published
from kobo.web.site import Site

_POINTS = 150
_SMALL_TABLES = ("accuracy_by_context", "credit_by_agent", "override_rates", "autonomy_scores")


def agents_router(site: Site) -> APIRouter:
    router = APIRouter()

    @router.get("/agents")
    def leaderboard(request: Request) -> Response:
        published = site.published()
        return site.page(request, "agents", rows=published.once(_leaderboard) if published else [])

    @router.get("/agent")
    def agent(request: Request, id: str) -> Response:
        published = site.workspace.session().results()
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


def _rows_by_agent(published: Published) -> dict[tuple[str, str], list[dict[str, Any]]]:
    """Read once for everyone, since a filtered read costs nearly as much as a whole one."""
    snapshot, rows = published.snapshot, defaultdict(list)
    tables = {name: snapshot.table(name) for name in _SMALL_TABLES if name in snapshot.files}
    tables["calibration"] = snapshot.table("calibration_summary", scope_kind="agent").rename(
        columns={"scope": "agent"}
    )
    calls = snapshot.table("calibrated_calls", ["agent", "confidence", "grade"]).dropna()
    binned = calls.groupby(["agent", (calls["confidence"] * 10).astype(int).clip(upper=9).rename("bin")])
    tables["bins"] = binned.agg(
        said=("confidence", "mean"), right=("grade", "mean"), n=("grade", "size")
    ).reset_index()
    for name, table in tables.items():
        for row in table.to_dict("records"):
            rows[name, row["agent"]].append(row)
    return rows


def _about(published: Published, agent: str) -> dict[str, Any]:
    snapshot = published.snapshot

    def own(table: str) -> list[dict[str, Any]]:
        return published.once(_rows_by_agent).get((table, agent), [])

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
    reviews = published.scorer.reviews(agent)
    is_standing = reviews.counts_until > np.datetime64(snapshot.computed_at)
    return {
        "history": history.assign(x=days / max(days.max(), 1)).to_dict("records"),
        "contexts": sorted(
            own("accuracy_by_context"),
            key=lambda row: (row["dimension"] != "regime", row["dimension"], -row["n"]),
        )[:40],
        "bins": own("bins"),
        "calibration": own("calibration"),
        "credit": own("credit_by_agent"),
        "reviews": int(is_standing.sum()),
        "overridden": int(reviews.is_override[is_standing].sum()),
        "overrides": next(iter(own("override_rates")), None),
        "autonomy": own("autonomy_scores"),
    }
