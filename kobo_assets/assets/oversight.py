"""The assets that run tasks, hold post-mortems, and score how far each agent may act alone."""

from dataclasses import asdict

import dagster as dg
import pandas as pd

from kobo.agents.obstacles import Setback
from kobo.oversight.due_tasks import advance_due_work
from kobo.oversight.post_mortems import hold_post_mortems
from kobo.results.credibility import autonomy
from kobo.settings import Settings
from kobo_assets.assets.councils import READ_BY_AGENTS, WorkConfig
from kobo_assets.assets.table_assets import CADENCE_TAG
from kobo_assets.metadata import rows_metadata
from kobo_assets.resources.workspace import WorkspaceResource
from kobo_assets.run_reports import RunReport, link_to_app
from kobo_assets.table_steps import table_asset


@table_asset(autonomy.AUTONOMY_SCORES)
def autonomy_scores(
    review_versions: pd.DataFrame, raw_errors: pd.DataFrame, settings: Settings
) -> pd.DataFrame:
    return autonomy.autonomy_scores(review_versions, raw_errors, settings)


@dg.asset(deps=["ledger", "snapshot"], group_name="agents", kinds={"python"}, tags={CADENCE_TAG: "daily"})
def post_mortems(workspace: WorkspaceResource) -> dg.MaterializeResult:
    """A lesson from each recent decision that missed badly.

    Lessons go to the ledger, and from there into `search_index`. That edge would close a loop.
    """
    held = hold_post_mortems(workspace.session())
    return dg.MaterializeResult(metadata=rows_metadata(held, ["lessons"], [[held]]))


@dg.asset(deps=[*READ_BY_AGENTS, "autonomy_scores"], group_name="agents", kinds={"anthropic", "python"})
def task_drafts(
    context: dg.AssetExecutionContext, config: WorkConfig, workspace: WorkspaceResource
) -> dg.MaterializeResult:
    """Each queued task drafted and handed in for approval, and each approved write carried out.

    A draft goes to the ledger as a call, and so feeds `raw_calls` at the next refresh. Its review
    feeds `raw_reviews`, and from there `autonomy_scores`, `team_preferences` and `finetune_datasets`. Those
    edges would close a loop, so they are not drawn. A task that could not be done is an observation here.
    """
    report = RunReport(context, "tasks")
    for outcome in advance_due_work(workspace.session(context.log.info), config.key):
        if isinstance(outcome, Setback):
            report.add_setback(outcome, f"{outcome.name} did not finish.", {"task": outcome.name})
        else:
            facts = {name: value for name, value in asdict(outcome).items() if value is not None}
            result = f"{outcome.tool}: {outcome.status}" if outcome.tool else outcome.status
            link = link_to_app(workspace.folder, "task", outcome.task)
            report.add_done(result, f"{outcome.task}: {result}.", facts | {"in_the_app": link})
    return report.finish()
