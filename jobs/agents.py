"""The jobs in which agents work. They never open the warehouse, so they run beside a refresh."""

from functools import partial

import dagster as dg

from kobo_assets.runtime.broker import AGENTS_QUEUE, QUEUE_TAG

_job = partial(dg.define_asset_job, tags={QUEUE_TAG: AGENTS_QUEUE})

COUNCIL_JOB = _job("council", ["council_decisions"], description="Holds the councils that are due.")
TASK_JOB = _job(
    "task", ["task_drafts"], description="Advances the tasks, and carries out the writes, that are due."
)
LEARNING_JOBS = {
    "nightly": _job("nightly_evals", ["golden_evals"], description="Runs the golden cases."),
    "refit": _job("refit", ["refits"], description="Refits what is learned from reviewed tasks."),
}
