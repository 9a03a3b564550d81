"""How far a call can be relied on, when to ask a person, and what the team's calls add up to."""

from datetime import datetime

import pandas as pd

from kobo.results.credibility.scorer import Scorer
from kobo.results.forecasts import reliability
from kobo.results.forecasts.abstention import AbstentionRule, certify_domains
from kobo.results.forecasts.calibration import Calibrators, fit_calibrators
from kobo.results.forecasts.pooling import pool_history
from kobo.settings import Settings
from kobo_assets.assets.table_assets import Table, table_asset, tables_asset


@table_asset()
def calibrators(graded_call_versions: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """Every curve fitted so far from stated confidence to the chance of being right."""
    return fit_calibrators(graded_call_versions, settings)


@tables_asset(
    Table("abstention_thresholds", "The confidence certified in each domain through time, or why none is."),
    Table(
        "abstention_curve",
        "The share of calls answered, and of those wrong, at each threshold.",
        reliability.coverage_and_error,
    ),
)
def abstention(
    graded_call_versions: pd.DataFrame, calibrators: pd.DataFrame, now: datetime, settings: Settings
) -> tuple[pd.DataFrame, pd.DataFrame]:
    return certify_domains(graded_call_versions, Calibrators(calibrators), now, settings.abstention)


@table_asset(plot=reliability.reliability_diagram)
def calibrated_calls(
    calls: pd.DataFrame,
    questions: pd.DataFrame,
    calibrators: pd.DataFrame,
    abstention_thresholds: pd.DataFrame,
) -> pd.DataFrame:
    """Each call's chance of being right, and whether it could be answered, from what was known before it."""
    return AbstentionRule(Calibrators(calibrators), abstention_thresholds).calibrated_calls(calls, questions)


@table_asset()
def calibration_summary(calibrated_calls: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """ECE and the parts of the Brier score, before and after calibration."""
    return reliability.calibration_summary(calibrated_calls, settings)


@tables_asset(
    Table("pooled_forecasts", "Each option's probability from all the calls on a question."),
    Table("near_copies", "Pairs of agents so alike that they share one weight."),
    Table("pool_fits", "Each recalibration of the pool, and whether such fits had helped by then."),
)
def pooling(
    calls: pd.DataFrame,
    questions: pd.DataFrame,
    graded_call_versions: pd.DataFrame,
    calibrators: pd.DataFrame,
    scorer: Scorer,
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    return pool_history(calls, questions, graded_call_versions, Calibrators(calibrators), scorer)
