"""The assets that learn from reviews: datasets, preferences, the golden cases and refits."""

import dagster as dg
import pandas as pd

from kobo.oversight.reviewed_drafts import read_examples
from kobo.session import Session
from kobo.training import exporting, preferences
from kobo.training.nightly_run import run_nightly
from kobo.training.tables import FINETUNE_DATASETS, TEAM_PREFERENCES, TRAINING_TRIGGERS
from kobo.tuning import refitting
from kobo_assets.metadata import rows_metadata
from kobo_assets.resources.workspace import WorkspaceResource
from kobo_assets.table_steps import table_asset


@table_asset(FINETUNE_DATASETS, TRAINING_TRIGGERS, cadence="weekly")
def datasets(session: Session, raw_reviews: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`raw_reviews` only orders this step after the load. The reviews are read from the ledger."""
    written = exporting.write_datasets(session.folder, session.ledger)
    return written, exporting.training_triggers(written, session.ledger)


@table_asset(TEAM_PREFERENCES, cadence="weekly")
def team_preferences(session: Session, graded_calls: pd.DataFrame, questions: pd.DataFrame) -> pd.DataFrame:
    with session.ledger.read() as reader:
        return preferences.team_preferences(read_examples(reader), graded_calls, questions)


@dg.asset(deps=["search_index"], group_name="agents", kinds={"mlflow"})
def golden_evals(context: dg.AssetExecutionContext, workspace: WorkspaceResource) -> dg.MaterializeResult:
    """The nightly run over the golden cases.

    It also rolls back an adapter under which approval has fallen.
    """
    figures, rolled_back, left_out = run_nightly(workspace.session(context.log.info))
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
