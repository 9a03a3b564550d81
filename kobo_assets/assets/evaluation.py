"""The assets that measure the team and give a verdict on each agent."""

import pandas as pd

from kobo.evals import work_metrics
from kobo.evals.tables import EVAL_TARGETS
from kobo.results.credibility.scorer import Scorer
from kobo.results.numbers import estimate_report as estimates
from kobo.results.numbers.estimate_plot import plot_estimates
from kobo.results.verdicts import agent_report as report
from kobo.results.verdicts import metrics
from kobo.results.verdicts.verdict_tables import VERDICT_TABLES, VerdictTables, verdict_tables
from kobo.settings import Settings
from kobo_assets.table_steps import table_asset


@table_asset(metrics.EVAL_METRICS, plot=plot_estimates)
def eval_metrics(
    calls: pd.DataFrame,
    graded_calls: pd.DataFrame,
    questions: pd.DataFrame,
    decision_outcomes: pd.DataFrame,
    work_observations: pd.DataFrame,
    settings: Settings,
) -> pd.DataFrame:
    of_calls = metrics.eval_metrics(graded_calls, questions, decision_outcomes, settings)
    of_calls = pd.concat([of_calls, metrics.number_metrics(calls, questions, settings)], ignore_index=True)
    return work_metrics.with_work_metrics(of_calls, graded_calls, work_observations)


@table_asset(EVAL_TARGETS)
def eval_targets(eval_metrics: pd.DataFrame) -> pd.DataFrame:
    return work_metrics.eval_targets(eval_metrics)


@table_asset(*VERDICT_TABLES)
def verdicts(
    calls: pd.DataFrame,
    graded_calls: pd.DataFrame,
    questions: pd.DataFrame,
    teams: pd.DataFrame,
    settings: Settings,
) -> VerdictTables:
    return verdict_tables(calls, graded_calls, questions, teams, settings.report)


@table_asset(estimates.ESTIMATE_REPORT)
def estimate_report(calls: pd.DataFrame, questions: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    return estimates.estimate_report(calls, questions, settings)


@table_asset(report.AGENT_REPORT)
def agent_report(
    calls: pd.DataFrame,
    graded_calls: pd.DataFrame,
    questions: pd.DataFrame,
    credibility_scores: pd.DataFrame,
    credit_by_agent: pd.DataFrame,
    variant_report: pd.DataFrame,
    scorer: Scorer,
) -> pd.DataFrame:
    return report.agent_report(
        calls, graded_calls, questions, credibility_scores, credit_by_agent, variant_report, scorer
    )
