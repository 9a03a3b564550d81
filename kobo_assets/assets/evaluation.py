"""How well the team does, and the verdict on each agent."""

import pandas as pd

from kobo.evals import work_metrics
from kobo.results.credibility.scorer import Scorer
from kobo.results.verdicts import agent_report as report
from kobo.results.verdicts import metrics
from kobo.settings import Settings
from kobo_assets.assets.table_assets import table_asset
from kobo_assets.assets.target_checks import target_checks
from kobo_assets.resources.workspace import WorkspaceResource


@table_asset()
def eval_metrics(
    graded_calls: pd.DataFrame,
    questions: pd.DataFrame,
    decision_outcomes: pd.DataFrame,
    settings: Settings,
    workspace: WorkspaceResource,
) -> pd.DataFrame:
    """Accuracy, calibration, grounding, approval, cost and speed: of the team, each agent and each week."""
    of_calls = metrics.eval_metrics(graded_calls, questions, decision_outcomes, settings)
    with workspace.ledger().read() as reader:
        return work_metrics.with_work_metrics(of_calls, graded_calls, reader)


@table_asset()
def eval_targets(eval_metrics: pd.DataFrame) -> pd.DataFrame:
    """The team's metrics against their targets: pass, fail, or not enough data."""
    return work_metrics.eval_targets(eval_metrics)


metric_checks = target_checks(
    "eval_targets", list(work_metrics.TARGETS), "`kobo show eval_metrics` has each agent's."
)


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
