"""The assets of calibration, abstention (when to ask a person), pooled forecasts and routing."""

from datetime import datetime

import pandas as pd

from kobo.results.credibility.scorer import Scorer
from kobo.results.forecasts import reliability
from kobo.results.forecasts.abstention import (
    ABSTENTION_CURVE,
    ABSTENTION_THRESHOLDS,
    CALIBRATED_CALLS,
    AbstentionRule,
    certify_domains,
    plot_abstention_curve,
)
from kobo.results.forecasts.calibration import CALIBRATORS, Calibrators, fit_calibrators
from kobo.results.forecasts.pool_certificates import plot_answered_by_alpha
from kobo.results.forecasts.pooling import POOL_TABLES, pool_tables
from kobo.results.numbers.pooled_estimates import ESTIMATE_WEIGHTS, POOLED_ESTIMATES, estimate_tables
from kobo.results.routing.routing import ROUTING_TABLES, routing_tables
from kobo.results.teams import team_by_agent
from kobo.scoring.memo import Memo
from kobo.settings import Settings
from kobo_assets.table_steps import table_asset


@table_asset(CALIBRATORS)
def calibrators(graded_call_versions: pd.DataFrame, teams: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    return fit_calibrators(graded_call_versions, team_by_agent(teams), settings)


@table_asset(ABSTENTION_THRESHOLDS, ABSTENTION_CURVE, plot=plot_abstention_curve)
def abstention(
    graded_call_versions: pd.DataFrame,
    calibrators: pd.DataFrame,
    teams: pd.DataFrame,
    now: datetime,
    settings: Settings,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    curves = Calibrators(calibrators, team_by_agent(teams))
    return certify_domains(graded_call_versions, curves, now, settings.abstention)


@table_asset(CALIBRATED_CALLS, plot=reliability.plot_reliability)
def calibrated_calls(
    calls: pd.DataFrame,
    questions: pd.DataFrame,
    calibrators: pd.DataFrame,
    abstention_thresholds: pd.DataFrame,
    teams: pd.DataFrame,
) -> pd.DataFrame:
    curves = Calibrators(calibrators, team_by_agent(teams))
    return AbstentionRule(curves, abstention_thresholds).calibrated_calls(calls, questions)


@table_asset(reliability.CALIBRATION_SUMMARY)
def calibration_summary(calibrated_calls: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    return reliability.calibration_summary(calibrated_calls, settings)


@table_asset(*POOL_TABLES, plot=plot_answered_by_alpha)
def pooling(
    calls: pd.DataFrame,
    questions: pd.DataFrame,
    graded_call_versions: pd.DataFrame,
    calibrators: pd.DataFrame,
    scorer: Scorer,
) -> list[pd.DataFrame]:
    curves = Calibrators(calibrators, scorer.team_by_agent)
    return pool_tables(calls, questions, graded_call_versions, curves, scorer)


@table_asset(POOLED_ESTIMATES, ESTIMATE_WEIGHTS)
def number_pooling(
    calls: pd.DataFrame,
    questions: pd.DataFrame,
    graded_call_versions: pd.DataFrame,
    teams: pd.DataFrame,
    settings: Settings,
) -> list[pd.DataFrame]:
    return estimate_tables(calls, questions, graded_call_versions, teams, settings.numbers)


@table_asset(*ROUTING_TABLES)
def routing(
    calls: pd.DataFrame,
    questions: pd.DataFrame,
    graded_call_versions: pd.DataFrame,
    pooled_forecasts: pd.DataFrame,
    teams: pd.DataFrame,
    settings: Settings,
    memo: Memo,
) -> list[pd.DataFrame]:
    return routing_tables(
        calls, questions, graded_call_versions, pooled_forecasts, teams, settings.routing, memo
    )
