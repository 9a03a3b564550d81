"""Building the three tables of routing, team by team."""

import pandas as pd

from kobo.results.routing.logs import team_logs
from kobo.results.routing.routed_questions import ROUTED_QUESTIONS, routed_rows
from kobo.results.routing.stored_routers import ROUTER_COEFFICIENTS, ROUTER_COMPARISONS, router_rows
from kobo.results.teams import team_by_agent
from kobo.settings import RoutingSettings

ROUTING_TABLES = ROUTED_QUESTIONS, ROUTER_COMPARISONS, ROUTER_COEFFICIENTS


def routing_tables(
    calls: pd.DataFrame,
    questions: pd.DataFrame,
    versions: pd.DataFrame,
    pooled_forecasts: pd.DataFrame,
    teams: pd.DataFrame,
    settings: RoutingSettings,
) -> list[pd.DataFrame]:
    """Build ROUTING_TABLES, in their order."""
    answers = pooled_forecasts.loc[pooled_forecasts["is_chosen"], ["question", "answer", "happened"]]
    parts = [[table.frame([]) for table in ROUTING_TABLES]]
    for log in team_logs(calls, questions, versions, team_by_agent(teams)):
        parts.append([routed_rows(log, answers, settings), *router_rows(log, settings)])
    return [pd.concat(frames, ignore_index=True) for frames in zip(*parts, strict=True)]
