"""Councils, and the traces of the model calls that they make."""

import dagster as dg

from kobo.agents.council.due_councils import hold_due_councils
from kobo.tracking.traces import mirror_traces
from kobo_assets.assets.table_assets import CADENCE_TAG
from kobo_assets.metadata import rows_metadata
from kobo_assets.resources.workspace import WorkspaceResource


class WorkConfig(dg.Config):
    # The hash of one question's or task's id, so that Dagster keeps no user's words. If it is empty,
    # all the work that is due is done.
    key: str = ""


@dg.asset(
    deps=["credibility_scores", "calibrators", "elo_ratings", "market_regimes", "search_index"],
    group_name="agents",
    kinds={"anthropic", "python"},
)
def council_decisions(
    context: dg.AssetExecutionContext, config: WorkConfig, workspace: WorkspaceResource
) -> dg.MaterializeResult:
    """Councils on the questions marked `convene`.

    Their calls and decisions go to the ledger, and so to the next refresh.
    """
    held, failures = hold_due_councils(workspace.session(context.log.info), config.key)
    if failures:
        raise dg.Failure(" ".join(failures))
    columns = ["status", "consensus", "members", "is_certified", "cost_usd"]
    rows = [(each.status, each.consensus, len(each.seats), each.is_certified, each.cost_usd) for each in held]
    return dg.MaterializeResult(metadata=rows_metadata(len(rows), columns, rows))


@dg.asset(deps=["mlflow_run"], group_name="publishing", kinds={"mlflow"}, tags={CADENCE_TAG: "daily"})
def model_traces(workspace: WorkspaceResource) -> dg.MaterializeResult:
    """The model calls since the last refresh, as MLflow traces without their text."""
    calls = mirror_traces(workspace.folder, workspace.ledger())
    return dg.MaterializeResult(metadata=rows_metadata(calls, ["calls"], [[calls]]))
