"""Evaluation, datasets, and what is learned from reviews."""

import dagster as dg
import pandas as pd

from kobo.evals.golden_cases import all_cases
from kobo.evals.runs import nightly
from kobo.oversight.reviewed_drafts import read_examples
from kobo.training import exporting, preferences
from kobo.training.adapters import roll_back_if_approval_fell
from kobo.tuning import refitting
from kobo_assets.assets.metadata import rows_metadata
from kobo_assets.assets.table_assets import Table, table_asset, tables_asset
from kobo_assets.resources.workspace import WorkspaceResource


@tables_asset(
    Table("finetune_datasets", "Each dataset's files, by the hash of their content."),
    Table("training_triggers", "How far off each kind of training is."),
    cadence="weekly",
)
def datasets(workspace: WorkspaceResource, raw_reviews: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    written = exporting.write_datasets(workspace.folder, ledger := workspace.ledger())
    return written, exporting.training_triggers(written, ledger)


@table_asset(cadence="weekly")
def team_preferences(
    workspace: WorkspaceResource, graded_calls: pd.DataFrame, questions: pd.DataFrame
) -> pd.DataFrame:
    """What reviewers keep changing and how estimates lean, with the evidence. It goes into prompts."""
    with workspace.ledger().read() as reader:
        return preferences.team_preferences(read_examples(reader), graded_calls, questions)


@dg.asset(deps=["search_index"], group_name="agents", kinds={"mlflow"})
def golden_evals(context: dg.AssetExecutionContext, workspace: WorkspaceResource) -> dg.MaterializeResult:
    """The nightly run over the golden cases.

    It also rolls back an adapter under which approval has fallen.
    """
    session = workspace.session(context.log.info)
    rolled_back = roll_back_if_approval_fell(session)
    with session.ledger.read() as reader:
        cases = all_cases(session.folder, reader)
    figures, left_out = nightly(session, cases)
    for warning in filter(None, (rolled_back, left_out)):
        context.log.warning(warning)
    metadata = rows_metadata(len(figures), list(figures.columns), figures.itertuples(index=False))
    return dg.MaterializeResult(metadata=metadata | {"left_out": left_out or "Nothing."})


@dg.asset(deps=["team_preferences"], group_name="agents", kinds={"scikitlearn"})
def refits(workspace: WorkspaceResource) -> dg.MaterializeResult:
    """The router, the confidence weights and the retrieval weights, refitted and tried as challengers."""
    outcomes = refitting.refit(workspace.session())
    return dg.MaterializeResult(
        metadata=rows_metadata(len(outcomes), ["model"], [[name] for name in outcomes]) | outcomes
    )
