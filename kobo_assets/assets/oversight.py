"""The assets that run tasks, hold post-mortems, and score how far each agent may act alone."""

import dagster as dg
import pandas as pd

from kobo.oversight.due_tasks import advance_due_work
from kobo.oversight.post_mortems import hold_post_mortems
from kobo.results.credibility import autonomy
from kobo.settings import Settings
from kobo_assets.assets.councils import WorkConfig
from kobo_assets.assets.table_assets import CADENCE_TAG
from kobo_assets.metadata import rows_metadata
from kobo_assets.resources.workspace import WorkspaceResource
from kobo_assets.table_steps import table_asset


@table_asset(autonomy.AUTONOMY_SCORES)
def autonomy_scores(
    review_versions: pd.DataFrame, raw_errors: pd.DataFrame, settings: Settings
) -> pd.DataFrame:
    return autonomy.autonomy_scores(review_versions, raw_errors, settings)


@dg.asset(deps=["snapshot"], group_name="oversight", kinds={"python"}, tags={CADENCE_TAG: "daily"})
def post_mortems(workspace: WorkspaceResource) -> dg.MaterializeResult:
    """A lesson from each recent decision that missed badly."""
    held = hold_post_mortems(workspace.session())
    return dg.MaterializeResult(metadata=rows_metadata(held, ["lessons"], [[held]]))


@dg.asset(
    deps=["autonomy_scores", "calibrators", "search_index"],
    group_name="agents",
    kinds={"anthropic", "python"},
)
def task_drafts(
    context: dg.AssetExecutionContext, config: WorkConfig, workspace: WorkspaceResource
) -> dg.MaterializeResult:
    """Queued tasks taken to the approval gateway, windows that have ended, and writes that were approved."""
    moved, failures = advance_due_work(workspace.session(context.log.info), config.key)
    if failures:
        raise dg.Failure(" ".join(failures))
    return dg.MaterializeResult(metadata=rows_metadata(len(moved), ["moved_on"], [[name] for name in moved]))
