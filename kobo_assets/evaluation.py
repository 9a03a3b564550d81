"""How well the team does, and the verdict on each agent."""

import pandas as pd

from kobo.results import metrics, report
from kobo.results.scorer import Scorer
from kobo.settings import Settings
from kobo_assets.tables import table_asset


@table_asset()
def eval_metrics(
    graded_calls: pd.DataFrame, questions: pd.DataFrame, decision_outcomes: pd.DataFrame, settings: Settings
) -> pd.DataFrame:
    """Accuracy, Brier score and calibration error of the team and of each agent, with intervals."""
    return metrics.eval_metrics(graded_calls, questions, decision_outcomes, settings)


@table_asset()
def agent_report(
    calls: pd.DataFrame,
    graded_calls: pd.DataFrame,
    questions: pd.DataFrame,
    credibility_scores: pd.DataFrame,
    credit_by_agent: pd.DataFrame,
    scorer: Scorer,
) -> pd.DataFrame:
    """Each agent's record beside the base rate and its team, with a verdict: what `kobo report` prints."""
    return report.agent_report(calls, graded_calls, questions, credibility_scores, credit_by_agent, scorer)
