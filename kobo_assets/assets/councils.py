"""Councils, and the traces of the model calls that they make."""

import dagster as dg

from kobo.agents.council.convening import hold
from kobo.agents.council.triggers import due_councils
from kobo.base.errors import KoboError
from kobo.ledger.leases import Busy, opaque
from kobo.tracking.traces import mirror_traces
from kobo_assets.assets.metadata import rows_metadata
from kobo_assets.assets.table_assets import CADENCE_TAG
from kobo_assets.resources.workspace import WorkspaceResource


class WorkConfig(dg.Config):
    # The hash of one question's or task's id, so that Dagster keeps no user's words. Empty is all
    # that are due.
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
    rows, failures = [], []
    for question in due_councils(workspace.ledger()):
        if config.key in ("", opaque(question)):
            try:
                minutes = hold(workspace.session(context.log.info), question)
            except Busy:
                continue
            except KoboError as error:
                failures.append(str(error))
                continue
            if minutes.status == "no_quorum":
                failures.append(" ".join({minutes.headline, *(each.error for each in minutes.positions)}))
            rows.append(
                (
                    minutes.status,
                    minutes.consensus,
                    len(minutes.seats),
                    minutes.is_certified,
                    minutes.cost_usd,
                )
            )
    if failures:
        raise dg.Failure(" ".join(failures))
    return dg.MaterializeResult(
        metadata=rows_metadata(
            len(rows), ["status", "consensus", "members", "is_certified", "cost_usd"], rows
        )
    )


@dg.asset(deps=["mlflow_run"], group_name="publishing", kinds={"mlflow"}, tags={CADENCE_TAG: "daily"})
def model_traces(workspace: WorkspaceResource) -> dg.MaterializeResult:
    """The model calls since the last refresh, as MLflow traces without their text."""
    calls = mirror_traces(workspace.folder, workspace.ledger())
    return dg.MaterializeResult(metadata=rows_metadata(calls, ["calls"], [[calls]]))
