"""When each scheduled job was last due, and how old its tables may grow. Cron lines are read by Dagster."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cache
from itertools import islice, pairwise

import dagster as dg

# Dagster has no public way to list a cron line's ticks, and another library might differ from it.
from dagster._utils.schedules import is_valid_cron_string, schedule_execution_time_iterator

from kobo.base.errors import KoboError
from kobo.settings import ScheduleSettings

# Enough to meet the longest gap of a line such as "every weekday".
_TICKS_COMPARED = 14
_TIME_TO_RUN = timedelta(hours=2)


def cron_of(schedule: ScheduleSettings, name: str) -> str:
    cron = getattr(schedule, name)
    if not is_valid_cron_string(cron):
        raise KoboError(
            f"schedule.{name} in kobo.toml is {cron!r}, which is not a cron line such as '0 6 * * *'."
        )
    return cron


def last_tick(schedule: ScheduleSettings, name: str, now: datetime) -> datetime:
    return next(_ticks_before(cron_of(schedule, name), schedule.time_zone, now))


def freshness_policy(schedule: ScheduleSettings, cadence: str) -> dg.FreshnessPolicy:
    """A table is late once one turn of its schedule has been missed, and stale after two."""
    gap = _longest_gap(cron_of(schedule, cadence))
    return dg.FreshnessPolicy.time_window(warn_window=gap + _TIME_TO_RUN, fail_window=2 * gap + _TIME_TO_RUN)


@cache
def _longest_gap(cron: str) -> timedelta:
    # From a fixed day, so that the definitions are the same whenever they are loaded.
    ticks = islice(_ticks_before(cron, "UTC", datetime.fromisoformat("2024-01-01T00:00Z")), _TICKS_COMPARED)
    return max(later - earlier for later, earlier in pairwise(ticks))


def _ticks_before(cron: str, time_zone: str, moment: datetime) -> Iterator[datetime]:
    return schedule_execution_time_iterator(moment.timestamp(), cron, time_zone, ascending=False)
