"""The assets that say who earned the result: decisions' pnl, Shapley values and Elo ratings."""

import pandas as pd

from kobo.results.credibility.scorer import Scorer
from kobo.results.credit import attributions, decisions, elo
from kobo_assets.table_steps import table_asset


@table_asset(decisions.DECISION_OUTCOMES)
def decision_outcomes(
    graded_calls: pd.DataFrame, questions: pd.DataFrame, recorded_decisions: pd.DataFrame, scorer: Scorer
) -> pd.DataFrame:
    return decisions.decision_outcomes(graded_calls, questions, recorded_decisions, scorer)


@table_asset(
    attributions.SHAPLEY_ATTRIBUTIONS,
    attributions.CREDIT_BY_AGENT,
    attributions.AGENT_SYNERGY,
    plot=attributions.plot_credit,
)
def shapley_games(
    graded_calls: pd.DataFrame,
    calls: pd.DataFrame,
    questions: pd.DataFrame,
    decision_outcomes: pd.DataFrame,
    scorer: Scorer,
) -> attributions.Credit:
    return attributions.credit_tables(graded_calls, calls, questions, decision_outcomes, scorer)


@table_asset(elo.ELO_RATINGS)
def elo_ratings(
    graded_calls: pd.DataFrame,
    calls: pd.DataFrame,
    shapley_attributions: pd.DataFrame,
    questions: pd.DataFrame,
    scorer: Scorer,
) -> pd.DataFrame:
    return elo.elo_ratings(graded_calls, calls, shapley_attributions, questions, scorer)
