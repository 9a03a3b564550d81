"""The job that reviews the month that has ended. A backfill of it reviews any others."""

import dagster as dg

REVIEW_JOB = dg.define_asset_job(
    "monthly_review",
    ["monthly_reviews"],
    description="Each agent's score, verdict and credit as they were known at a month's end.",
)
