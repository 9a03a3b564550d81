"""When each job runs. The sensor `catch_up_schedules` makes good a turn that was missed or killed."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import dagster as dg

from kobo.results.monthly_reviews import end_of, last_ended_month
from kobo.settings import ScheduleSettings
from kobo_assets.jobs.agents import LEARNING_JOBS
from kobo_assets.jobs.digests import DIGEST_JOBS
from kobo_assets.jobs.refresh import REFRESH_JOBS
from kobo_assets.jobs.reviews import REVIEW_JOB
from kobo_assets.timetable import cron_of

# No time zone is further ahead of UTC.
_FURTHEST_AHEAD = timedelta(hours=14)


@dataclass(frozen=True)
class Turn:
    """The run that one tick of a schedule asks for."""

    due_at: datetime
    partition_key: str | None = None


@dataclass(frozen=True)
class Scheduled:
    job: Any
    # The field of the settings' [schedule] that holds its cron line.
    setting: str
    description: str

    @property
    def name(self) -> str:
        return f"{self.job.name}_schedule"

    def turn_at(self, tick: datetime) -> Turn:
        if self.job is not REVIEW_JOB:
            return Turn(tick)
        # Months end in UTC, where the morning of the 1st in Tokyo is still the month before.
        month = last_ended_month(tick + _FURTHEST_AHEAD)
        return Turn(max(tick, end_of(month).replace(tzinfo=UTC)), month.isoformat())


# The larger refreshes come first, since each does the work of the smaller ones.
SCHEDULED = [
    Scheduled(
        REFRESH_JOBS["monthly"], "monthly", "Verifies the ledger, rebuilds every table from it, and tunes."
    ),
    Scheduled(REFRESH_JOBS["weekly"], "weekly", "Refreshes the results, with back-tests and datasets."),
    Scheduled(REFRESH_JOBS["daily"], "daily", "Fetches market data and refreshes the results."),
    Scheduled(REVIEW_JOB, "monthly", "Fills the month that has just ended in monthly_reviews."),
    Scheduled(DIGEST_JOBS["digest"], "digest", "Writes the digest of what waits for a person."),
    Scheduled(DIGEST_JOBS["report"], "report", "Writes the week's report of tasks, councils and spending."),
    Scheduled(LEARNING_JOBS["nightly"], "nightly", "Runs the golden cases."),
    Scheduled(LEARNING_JOBS["refit"], "refit", "Refits what is learned from reviewed tasks."),
]


def job_schedules(settings: ScheduleSettings) -> list[dg.ScheduleDefinition]:
    return [_schedule(each, settings) for each in SCHEDULED]


def _schedule(scheduled: Scheduled, settings: ScheduleSettings) -> dg.ScheduleDefinition:
    @dg.schedule(
        name=scheduled.name,
        job=scheduled.job,
        cron_schedule=cron_of(settings, scheduled.setting),
        execution_timezone=settings.time_zone,
        description=f"{scheduled.description} Its time is `schedule.{scheduled.setting}` in kobo.toml.",
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def schedule(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        if scheduled.job is not REVIEW_JOB:
            return dg.RunRequest()
        turn = scheduled.turn_at(context.scheduled_execution_time)
        if turn.due_at > context.scheduled_execution_time:
            return dg.SkipReason("The month has not ended in UTC. catch_up_schedules reviews it once it has.")
        return dg.RunRequest(partition_key=turn.partition_key)

    return schedule
