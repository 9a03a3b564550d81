"""The short jobs that do what a sensor has seen to be due. They wait for no refresh and for no worker."""

import dagster as dg

from kobo.base.errors import KoboError
from kobo.base.plurals_and_lists import counted, listed
from kobo.oversight.digests import watch
from kobo.oversight.webhook import post_signals
from kobo.oversight.webhook_receivers import webhook_advice
from kobo_assets.resources.workspace import WorkspaceResource
from kobo_assets.runtime.broker import NO_WORKER_TAG

# The priority puts them ahead of any councils in Dagster's own queue.
_PROMPTLY = {NO_WORKER_TAG: "true", "dagster/priority": "1"}

INBOX_JOB = dg.define_asset_job(
    "inbox_import", ["inbox_imports"], description="Imports files from the inbox.", run_tags=_PROMPTLY
)
REGIME_JOB = dg.define_asset_job(
    "regime_change",
    ["regime_questions"],
    description="Marks the questions that a new market regime raises, so that each gets a council.",
    run_tags=_PROMPTLY,
)


@dg.op
def raise_due_signals(context: dg.OpExecutionContext, workspace: WorkspaceResource) -> None:
    kinds = [each.kind for each in watch(workspace.session())]
    context.log.info(f"Raised {counted(len(kinds), 'signal')}. {listed(sorted(set(kinds)))}".strip())


@dg.op
def post_to_webhook(context: dg.OpExecutionContext, workspace: WorkspaceResource) -> None:
    try:
        if advice := webhook_advice():
            context.log.warning(advice)
        context.log.info(f"Posted {counted(post_signals(workspace.session()), 'signal')}.")
    except KoboError as error:
        raise dg.Failure(str(error)) from None


@dg.job(
    description="Raises the signals that time brings: a stalled task, an overdue outcome, a new tier, an "
    "agent that changed, a budget nearly spent.",
    run_tags=_PROMPTLY,
)
def signals() -> None:
    raise_due_signals()


@dg.job(description="Posts urgent signals, digests and reports to `KOBO_WEBHOOK_URL`.", run_tags=_PROMPTLY)
def webhook() -> None:
    post_to_webhook()


WATCHING_JOBS = (INBOX_JOB, REGIME_JOB, signals, webhook)
