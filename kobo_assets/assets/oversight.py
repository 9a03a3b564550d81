"""Tasks, and how far each agent may act alone."""

import dagster as dg
import pandas as pd

from kobo.base.errors import KoboError
from kobo.ledger.leases import Busy, opaque
from kobo.oversight.approvals import advance, due_work
from kobo.oversight.post_mortems import hold_post_mortems
from kobo.results.credibility import autonomy
from kobo.settings import Settings
from kobo_assets.assets.councils import WorkConfig
from kobo_assets.assets.metadata import rows_metadata
from kobo_assets.assets.table_assets import CADENCE_TAG, table_asset
from kobo_assets.resources.workspace import WorkspaceResource


@table_asset()
def autonomy_scores(
    review_versions: pd.DataFrame, raw_errors: pd.DataFrame, settings: Settings
) -> pd.DataFrame:
    """Each agent's record with reviewers on each type of task, and the tier that it has earned."""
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
    session, moved, failures = workspace.session(context.log.info), [], []
    for name in due_work(session):
        try:
            if config.key in ("", opaque(name)):
                advance(session, name)
                moved.append([name])
        except Busy:
            continue
        except KoboError as error:
            failures.append(f"{name}: {error}")
    if failures:
        raise dg.Failure(" ".join(failures))
    return dg.MaterializeResult(metadata=rows_metadata(len(moved), ["moved_on"], moved))
