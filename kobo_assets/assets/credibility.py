"""The assets that say whom to trust: credibility, its history and trends, overrides and back-tests."""

from datetime import datetime

import pandas as pd

from kobo.results.credibility import accuracy_by_context as accuracy
from kobo.results.credibility import adaptive_fits, backtest, overrides, scores, trends
from kobo.results.credibility.scorer import Scorer
from kobo.results.teams import TEAMS, find_teams
from kobo.settings import Settings
from kobo_assets.table_steps import table_asset


@table_asset(TEAMS)
def teams(calls: pd.DataFrame, questions: pd.DataFrame, agents: list[str]) -> pd.DataFrame:
    return find_teams(calls, questions, agents)


@table_asset(adaptive_fits.TEAM_LEVELS, adaptive_fits.ADAPTIVE_FITS)
def team_model(scorer: Scorer) -> tuple[pd.DataFrame, pd.DataFrame]:
    return adaptive_fits.team_tables(scorer.team_models())


@table_asset(backtest.BACKTESTS, cadence="weekly")
def backtests(scorer: Scorer, graded_calls: pd.DataFrame) -> pd.DataFrame:
    return backtest.backtest_results(scorer, graded_calls)


@table_asset(scores.CREDIBILITY_SCORES, plot=scores.plot_credibility)
def credibility_scores(scorer: Scorer, agents: list[str], now: datetime) -> pd.DataFrame:
    return scores.credibility_scores(scorer, agents, now)


@table_asset(scores.CREDIBILITY_HISTORY)
def credibility_history(scorer: Scorer, agents: list[str], now: datetime) -> pd.DataFrame:
    return scores.credibility_history(scorer, agents, now)


@table_asset(accuracy.ACCURACY_BY_CONTEXT)
def accuracy_by_context(graded_calls: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    return accuracy.accuracy_by_context(graded_calls, settings)


@table_asset(trends.CREDIBILITY_TRENDS, cadence="weekly")
def credibility_trends(scorer: Scorer, agents: list[str], now: datetime) -> pd.DataFrame:
    return trends.credibility_trends(scorer, agents, now)


@table_asset(overrides.OVERRIDE_RATES, cadence="weekly")
def override_rates(scorer: Scorer, review_versions: pd.DataFrame, now: datetime) -> pd.DataFrame:
    return overrides.override_rates(scorer, review_versions, now)
