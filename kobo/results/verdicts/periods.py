"""Periods: the groups of calls that may share their luck, and so count as one piece of evidence."""

import numpy as np
import pandas as pd

from kobo.results.interval_samples import period_days
from kobo.scoring.running_sums import FOREVER, MOMENT, TICKS_A_DAY, as_ticks
from kobo.settings import ReportSettings

# Leaves room for the number of any day, below the length of a period.
_DAYS = 1 << 24


def day_numbers(moments: pd.Series | np.ndarray) -> np.ndarray:
    """The day of each moment in UTC, counted from 1970."""
    return as_ticks(np.asarray(moments, MOMENT)) // TICKS_A_DAY


def periods_of(rows: pd.DataFrame, questions: pd.DataFrame, is_batch: bool) -> np.ndarray:
    """A number for each of these `attempts`, the same within a period, and negative where that is a question.

    A period is the day of the call, or two horizons on a symbol. Each question that is undated or in a batch
    is a period of its own, unless it is on a symbol.
    """
    place = rows["place"].to_numpy()
    horizon = questions["horizon_days"].astype(float).fillna(0).where(questions["symbol"].notna())
    length = period_days(horizon.to_numpy()[place])
    is_own_period = np.isnan(length) & (is_batch | rows["is_undated"].to_numpy(bool))
    days = np.nan_to_num(length, nan=1).astype(int)
    return np.where(is_own_period, -1 - place, days * _DAYS + day_numbers(rows["made_at"]) // days)


def batch_days(rows: pd.DataFrame, rules: ReportSettings) -> tuple[int, int]:
    """From which day, and until before which, a team's `attempts` were a batch: many questions in few days.

    Such a log is an evaluation that was run in one go, and its dates say nothing about luck.
    """
    dated = rows[~rows["is_undated"]]
    never = int(day_numbers(np.array([FOREVER]))[0])
    by_day = dated.groupby(day_numbers(dated["made_at"]))["place"].nunique()
    busy = by_day.index[: rules.batch_days][by_day.iloc[: rules.batch_days] >= rules.batch_questions]
    if busy.empty:
        return never, never
    return int(busy[0]), int(by_day.index[rules.batch_days]) if len(by_day) > rules.batch_days else never


def periods_today(rows: pd.DataFrame, questions: pd.DataFrame, rules: ReportSettings) -> np.ndarray:
    """`periods_of` these `attempts`, as a batch if they still are one."""
    first, end = batch_days(rows, rules)
    return periods_of(rows, questions, first <= day_numbers(rows["made_at"]).max(initial=first - 1) < end)
