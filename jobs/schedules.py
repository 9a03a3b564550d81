"""When each job runs. After downtime, Dagster runs the last tick that each schedule missed."""

from typing import Any

import dagster as dg

from kobo.base.errors import KoboError
from kobo.settings import ScheduleSettings
from kobo_assets.jobs.agents import LEARNING_JOBS
from kobo_assets.jobs.digests import DIGEST_JOBS
from kobo_assets.jobs.refresh import REFRESH_JOBS

_SCHEDULED: dict[str, Any] = {**REFRESH_JOBS, **DIGEST_JOBS, **LEARNING_JOBS}


def job_schedules(settings: ScheduleSettings) -> list[dg.ScheduleDefinition]:
    return [_schedule(cadence, getattr(settings, cadence), settings.time_zone) for cadence in _SCHEDULED]


def _schedule(cadence: str, cron: str, time_zone: str) -> dg.ScheduleDefinition:
    try:
        return dg.ScheduleDefinition(
            job=_SCHEDULED[cadence],
            cron_schedule=cron,
            execution_timezone=time_zone,
            default_status=dg.DefaultScheduleStatus.RUNNING,
        )
    except dg.DagsterInvalidDefinitionError:
        raise KoboError(
            f"schedule.{cadence} in kobo.toml is {cron!r}, which is not a cron line such as '0 6 * * *'."
        ) from None
