"""Exponential backoff for the runs that sensors start: the wait doubles after each failure."""

import time
from collections.abc import Callable
from itertools import takewhile

import dagster as dg

from kobo.settings import ScheduleSettings

# Enough doublings to reach any longest wait.
_RUNS_CONSIDERED = 20


def seconds_until_retry(
    instance: dg.DagsterInstance,
    runs: dg.RunsFilter,
    schedule: ScheduleSettings,
    is_counted: Callable[[dg.DagsterRun], bool] = lambda _: True,
) -> float:
    """The seconds left to wait after the latest of these runs. Zero or less means that one may start.

    A run that is not counted ends a streak of failures, as a success does.
    """
    latest = instance.get_run_records(runs, limit=_RUNS_CONSIDERED)
    failures = list(
        takewhile(lambda each: not each.dagster_run.is_success and is_counted(each.dagster_run), latest)
    )
    if not failures:
        return 0
    wait = min(schedule.retry_seconds * 2 ** (len(failures) - 1), schedule.max_retry_seconds)
    return (failures[0].end_time or failures[0].create_timestamp.timestamp()) + wait - time.time()
