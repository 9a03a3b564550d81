"""What every sensor shares. A sensor only looks and requests runs, since a preview in the UI evaluates it.

No request has a run key, because Dagster never repeats a key, even after a failure.
"""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import dagster as dg

from kobo.ledger.store import has_ledger
from kobo.session import Session
from kobo_assets.resources.workspace import WorkspaceResource
from kobo_assets.runtime.run_ownership import runs_under_way
from kobo_assets.sensors.retrying import seconds_until_retry

NO_LEDGER = dg.SkipReason("The workspace has no records yet.")
_REASONS_SHOWN = 10


def running_sensor(*jobs: Any, every_seconds: int) -> Callable[[Callable[..., Any]], dg.SensorDefinition]:
    """Like `dagster.sensor`, but on by default, and described by its docstring as an asset is."""
    return lambda look: dg.sensor(
        jobs=jobs,
        description=inspect.getdoc(look),
        minimum_interval_seconds=every_seconds,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )(look)


def existing_session(workspace: WorkspaceResource) -> Session | None:
    """A session, or None if there is no ledger, which opening it would create."""
    return workspace.session() if has_ledger(workspace.folder) else None


def one_at_a_time(
    context: dg.SensorEvaluationContext, session: Session, job_name: str
) -> dg.RunRequest | dg.SkipReason:
    """Request a run of this job, unless one is under way or the last failed too short a time ago."""
    if runs_under_way(context.instance, session.folder, job_name):
        return dg.SkipReason(f"A run of {job_name} is under way.")
    runs = dg.RunsFilter(job_name=job_name)
    if (seconds := seconds_until_retry(context.instance, runs, session.settings.schedule)) > 0:
        return dg.SkipReason(f"The last run of {job_name} failed. The next try is in {seconds:.0f} s.")
    return dg.RunRequest(job_name=job_name)


def skip_with(reasons: Sequence[str], if_none: str) -> dg.SkipReason:
    """Skip a tick with the first few of these sentences."""
    more = [f"And {len(reasons) - _REASONS_SHOWN:,} more."] * (len(reasons) > _REASONS_SHOWN)
    return dg.SkipReason(" ".join([*reasons[:_REASONS_SHOWN], *more]) or if_none)
