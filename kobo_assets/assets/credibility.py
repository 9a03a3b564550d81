"""Whom to trust."""

from datetime import datetime

import pandas as pd

from kobo.results import plots
from kobo.results.credibility import overrides, scores
from kobo.results.credibility.adaptive_fits import team_tables
from kobo.results.credibility.backtest import backtest_results
from kobo.results.credibility.scorer import Scorer
from kobo.settings import Settings
from kobo_assets.assets.table_assets import Table, table_asset, tables_asset


@tables_asset(
    Table(
        "team_levels", "How often the team's recent calls were right, at each moment that a grade arrived."
    ),
    Table("adaptive_fits", "What the adaptive method had learned of the team at each of its fits."),
)
def team_model(scorer: Scorer) -> tuple[pd.DataFrame, pd.DataFrame]:
    return team_tables(scorer.team())


@table_asset(cadence="weekly")
def backtests(scorer: Scorer, graded_calls: pd.DataFrame) -> pd.DataFrame:
    """How well each method of credibility would have predicted this log: what `kobo backtest` prints."""
    return backtest_results(scorer, graded_calls)


@table_asset(plot=plots.credibility_with_intervals)
def credibility_scores(scorer: Scorer, agents: list[str], now: datetime) -> pd.DataFrame:
    """The chance that each agent's next call is right, by each method, with its interval and steps."""
    return scores.credibility_scores(scorer, agents, now)


@table_asset()
def credibility_history(scorer: Scorer, agents: list[str], now: datetime) -> pd.DataFrame:
    """Each agent's credibility day by day, from what was known on the day."""
    return scores.credibility_history(scorer, agents, now)


@table_asset()
def accuracy_by_context(graded_calls: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """Each agent's plain accuracy in each regime, variant and value of context."""
    return scores.accuracy_by_context(graded_calls, settings)


@table_asset(cadence="weekly")
def credibility_trends(scorer: Scorer, agents: list[str], now: datetime) -> pd.DataFrame:
    """Whether each agent is improving or declining."""
    return scores.credibility_trends(scorer, agents, now)


@table_asset(cadence="weekly")
def override_rates(scorer: Scorer, review_versions: pd.DataFrame, now: datetime) -> pd.DataFrame:
    """How often people overrule each agent, and how often they were right to."""
    return overrides.override_rates(scorer, review_versions, now)
