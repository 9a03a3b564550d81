"""The jobs that write the morning digest and the Monday report."""

import dagster as dg

from kobo.oversight.digests import watch, write_digest, write_weekly_report
from kobo_assets.resources.workspace import WorkspaceResource


@dg.op
def digest(workspace: WorkspaceResource) -> None:
    watch(session := workspace.session())
    write_digest(session)


@dg.op
def report(workspace: WorkspaceResource) -> None:
    write_weekly_report(workspace.session())


@dg.job(description="What waits for a person, and the signals since the last digest.")
def morning_digest() -> None:
    digest()


@dg.job(description="Tasks, councils and spending over the last week.")
def monday_report() -> None:
    report()


DIGEST_JOBS = {"digest": morning_digest, "report": monday_report}
