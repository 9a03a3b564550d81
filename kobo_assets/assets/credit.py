"""Who earned the result."""

import pandas as pd

from kobo.results import plots
from kobo.results.credibility.scorer import Scorer
from kobo.results.credit import attributions, decisions, elo
from kobo_assets.assets.table_assets import Table, table_asset, tables_asset


@table_asset()
def decision_outcomes(
    graded_calls: pd.DataFrame, questions: pd.DataFrame, recorded_decisions: pd.DataFrame, scorer: Scorer
) -> pd.DataFrame:
    """What the team did, or on paper would have done, and its pnl."""
    return decisions.decision_outcomes(graded_calls, questions, recorded_decisions, scorer)


@tables_asset(
    Table("shapley_attributions", "Each agent's Shapley value on each question, in each game."),
    Table("credit_by_agent", "Each agent's total and mean credit in each game.", plots.credit_with_intervals),
    Table("agent_synergy", "What each pair of agents earns together beyond what they earn apart."),
)
def shapley_games(
    graded_calls: pd.DataFrame,
    calls: pd.DataFrame,
    questions: pd.DataFrame,
    decision_outcomes: pd.DataFrame,
    scorer: Scorer,
) -> list[pd.DataFrame]:
    earned = attributions.attribute(graded_calls, calls, questions, decision_outcomes, scorer)
    return [earned.attributions, earned.by_agent, earned.synergy]


@table_asset()
def elo_ratings(
    graded_calls: pd.DataFrame, shapley_attributions: pd.DataFrame, questions: pd.DataFrame, scorer: Scorer
) -> pd.DataFrame:
    """An Elo rating for each variant of each agent."""
    return elo.elo_ratings(graded_calls, shapley_attributions, questions, scorer)
