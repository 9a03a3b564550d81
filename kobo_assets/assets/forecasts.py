"""The assets of calibration, abstention (when to ask a person) and pooled forecasts."""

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
from kobo.results.forecasts.pool_recalibration import POOL_FITS
from kobo.results.forecasts.pooling import NEAR_COPIES, POOLED_FORECASTS, pool_history
from kobo.results.teams import team_by_agent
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


@table_asset(POOLED_FORECASTS, NEAR_COPIES, POOL_FITS)
def pooling(
    calls: pd.DataFrame,
    questions: pd.DataFrame,
    graded_call_versions: pd.DataFrame,
    calibrators: pd.DataFrame,
    scorer: Scorer,
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    curves = Calibrators(calibrators, scorer.team_by_agent)
    return pool_history(calls, questions, graded_call_versions, curves, scorer)
