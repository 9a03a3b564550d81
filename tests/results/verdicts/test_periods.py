import numpy as np
import pandas as pd
import pytest

from kobo.results.verdicts.periods import batch_days, day_numbers, periods_today
from kobo.settings import ReportSettings

RULES = ReportSettings()


def log(questions_a_day, start="2026-01-01", horizon_days=None, is_undated=False):
    """Two agents' attempts, and their questions."""
    days = np.repeat(np.arange(len(questions_a_day)), questions_a_day)
    made_at = np.datetime64(f"{start}T09:00", "us") + days.astype("timedelta64[D]")
    rows = pd.DataFrame({"place": np.arange(len(days)), "made_at": made_at, "is_undated": is_undated})
    symbol = None if horizon_days is None else "SPY"
    questions = pd.DataFrame({"symbol": symbol, "horizon_days": horizon_days}, rows.index)
    return pd.concat([rows, rows], ignore_index=True), questions


@pytest.mark.parametrize(
    ("made", "count"),
    [
        (log([3] * 20), 20),
        (log([3] * 3), 3),
        (log([50]), 50),
        (log([2, 50, 2, 2, 2]), 58),
        (log([50] * 6), 6),
        (log([4], is_undated=True), 4),
        (log([50], horizon_days=5), 1),
        (log([2] * 20, horizon_days=0), 20),
        (log([1] * 140, start="1970-01-01", horizon_days=5), 10),
    ],
)
def test_a_period_is_a_day_or_two_horizons_or_in_a_batch_a_question(made, count):
    assert len(set(periods_today(*made, RULES))) == count


def test_only_a_question_has_a_negative_number_even_before_1970():
    assert (periods_today(*log([3] * 20, start="1968-11-15"), RULES) > 0).all()
    assert (periods_today(*log([50], start="1968-11-15"), RULES) < 0).all()


def test_a_log_is_a_batch_from_its_first_busy_day_until_it_has_too_many_days():
    rows, _ = log([2, 50, 2, 2, 2, 2, 2])
    first_day = day_numbers(rows["made_at"]).min()
    assert batch_days(rows, RULES) == (first_day + 1, first_day + RULES.batch_days)


def test_an_empty_log_has_no_periods():
    rows, questions = log([1])
    assert len(periods_today(rows[:0], questions, RULES)) == 0
