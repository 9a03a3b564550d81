"""The assets that learn from reviews and grades: datasets, preferences, the golden cases and refits."""

import dagster as dg
import pandas as pd

from kobo.base.folder import Folder
from kobo.training import exporting, preferences
from kobo.training.drafts_table import examples_in
from kobo.training.nightly_run import run_nightly
from kobo.training.tables import FINETUNE_DATASETS, TEAM_PREFERENCES, TRAINING_TRIGGERS
from kobo.tuning import refitting
from kobo_assets.metadata import rows_metadata
from kobo_assets.resources.workspace import WorkspaceResource
from kobo_assets.table_steps import table_asset


@table_asset(FINETUNE_DATASETS, cadence="weekly")
def datasets(
    reviewed_drafts: pd.DataFrame,
    calls: pd.DataFrame,
    graded_calls: pd.DataFrame,
    call_transcripts: pd.DataFrame,
    golden_prompts: pd.DataFrame,
    folder: Folder,
) -> pd.DataFrame:
    graded = exporting.GradedTranscripts(calls, graded_calls, call_transcripts)
    return exporting.write_datasets(folder, reviewed_drafts, golden_prompts, graded)


@table_asset(TRAINING_TRIGGERS, cadence="weekly")
def training_triggers(finetune_datasets: pd.DataFrame, work_observations: pd.DataFrame) -> pd.DataFrame:
    return exporting.training_triggers(finetune_datasets, work_observations)


@table_asset(TEAM_PREFERENCES, cadence="weekly")
def team_preferences(
    reviewed_drafts: pd.DataFrame, graded_calls: pd.DataFrame, questions: pd.DataFrame
) -> pd.DataFrame:
    return preferences.team_preferences(examples_in(reviewed_drafts), graded_calls, questions)


@dg.asset(deps=["ledger", "search_index"], group_name="improving", kinds={"mlflow"})
def golden_evals(context: dg.AssetExecutionContext, workspace: WorkspaceResource) -> dg.MaterializeResult:
    """The nightly run over the golden cases.

    It also rolls back an adapter under which approval has fallen.
    """
    figures, rolled_back, left_out = run_nightly(workspace.session(context.log.info))
    for warning in filter(None, (rolled_back, left_out)):
        context.log.warning(warning)
    metadata = rows_metadata(len(figures), list(figures.columns), figures.itertuples(index=False))
    return dg.MaterializeResult(metadata=metadata | {"left_out": left_out or "Nothing."})


@dg.asset(deps=["ledger", "team_preferences"], group_name="improving", kinds={"scikitlearn"})
def refits(workspace: WorkspaceResource) -> dg.MaterializeResult:
    """The router, the confidence weights and the retrieval weights, refitted and tried as challengers."""
    outcomes = refitting.refit(workspace.session())
    return dg.MaterializeResult(
        metadata=rows_metadata(len(outcomes), ["model"], [[name] for name in outcomes]) | outcomes
    )
