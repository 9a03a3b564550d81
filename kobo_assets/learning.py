"""Evaluation, datasets, and what is learned from reviews."""

import dagster as dg
import pandas as pd

from kobo.learning import exporting, preferences, refitting
from kobo.learning.adapters import roll_back_if_approval_fell
from kobo.learning.eval_runs import nightly
from kobo.learning.examples import read_examples
from kobo.learning.golden import all_cases
from kobo_assets.metadata import rows_metadata
from kobo_assets.resources.workspace import WorkspaceResource
from kobo_assets.tables import Table, table_asset, tables_asset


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
    desk = workspace.desk(context.log.info)
    rolled_back = roll_back_if_approval_fell(desk)
    with desk.ledger.read() as reader:
        cases = all_cases(desk.folder, reader)
    figures, left_out = nightly(desk, cases)
    for warning in filter(None, (rolled_back, left_out)):
        context.log.warning(warning)
    metadata = rows_metadata(len(figures), list(figures.columns), figures.itertuples(index=False))
    return dg.MaterializeResult(metadata=metadata | {"left_out": left_out or "Nothing."})


@dg.asset(deps=["team_preferences"], group_name="agents", kinds={"scikitlearn"})
def refits(workspace: WorkspaceResource) -> dg.MaterializeResult:
    """The router, the confidence weights and the retrieval weights, refitted and tried as challengers."""
    outcomes = refitting.refit(workspace.desk())
    return dg.MaterializeResult(
        metadata=rows_metadata(len(outcomes), ["model"], [[name] for name in outcomes]) | outcomes
    )
