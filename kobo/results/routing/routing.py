"""Building the tables of routing, team by team."""

import numpy as np
import pandas as pd

from kobo.results.routing.logs import TeamLog, team_logs
from kobo.results.routing.routed_questions import ROUTED_QUESTIONS, ROUTER_REHEARSALS, routed_rows
from kobo.results.routing.stored_routers import ROUTER_COEFFICIENTS, ROUTER_COMPARISONS, router_rows
from kobo.results.teams import team_by_agent
from kobo.scoring.forecasts.conditional_logit import MOST_QUESTIONS
from kobo.scoring.memo import Memo
from kobo.scoring.routing.replay import fair_questions, learn_router, rehearse, replay
from kobo.settings import RoutingSettings

ROUTING_TABLES = ROUTED_QUESTIONS, ROUTER_REHEARSALS, ROUTER_COMPARISONS, ROUTER_COEFFICIENTS


def routing_tables(
    calls: pd.DataFrame,
    questions: pd.DataFrame,
    versions: pd.DataFrame,
    pooled_forecasts: pd.DataFrame,
    teams: pd.DataFrame,
    settings: RoutingSettings,
    memo: Memo,
) -> list[pd.DataFrame]:
    """Build ROUTING_TABLES, in their order."""
    answers = pooled_forecasts.loc[pooled_forecasts["is_chosen"], ["question", "answer", "happened"]]
    parts = [[table.frame([]) for table in ROUTING_TABLES]]
    for log in team_logs(calls, questions, versions, team_by_agent(teams)):
        parts.append(_of_team(log, answers, settings, memo))
    return [pd.concat(frames, ignore_index=True) for frames in zip(*parts, strict=True)]


def _of_team(
    team: TeamLog, answers: pd.DataFrame, settings: RoutingSettings, memo: Memo
) -> list[pd.DataFrame]:
    log, timeline, attempts = team.log, team.timeline, team.log.attempts
    routed = routed_rows(team, replay(log, timeline, team.lot, settings, memo), answers)
    is_fair = fair_questions(log, timeline, team.lot, settings)
    router, rehearsed = learn_router(log, timeline, is_fair, settings), ROUTER_REHEARSALS.frame([])
    # The replay may have used another order than today's, so it cannot say what today's costs.
    is_like_today = is_fair & (attempts.by_question(~team.is_active[attempts.agent]) == 0)
    if len(latest := timeline.settled[is_like_today[timeline.settled]][-MOST_QUESTIONS:]):
        recent = team.on(np.sort(latest))
        rehearsed = routed_rows(recent, rehearse(router, recent.log, settings), answers)
    return [routed, rehearsed, *router_rows(team, router)]
