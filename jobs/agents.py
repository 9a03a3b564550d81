"""The jobs in which agents work. They never open the warehouse, so they run beside a refresh."""

import dagster as dg

COUNCIL_JOB = dg.define_asset_job(
    "council", ["council_decisions"], description="Holds the councils that are due."
)
TASK_JOB = dg.define_asset_job(
    "task", ["task_drafts"], description="Moves on the tasks and writes that are due."
)
LEARNING_JOBS = {
    "nightly": dg.define_asset_job("nightly_evals", ["golden_evals"], description="Runs the golden cases."),
    "refit": dg.define_asset_job(
        "refit", ["refits"], description="Refits what is learned from reviewed tasks."
    ),
}
