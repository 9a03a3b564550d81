"""Clustering calls or decisions in time, so that the intervals of their means allow for correlation."""

import numpy as np
import pandas as pd

from kobo.scoring.means import GroupedRows

_CALENDAR_DAYS_PER_TRADING_DAY = 7 / 5
# A period two horizons long shares little of its market moves with the next.
_HORIZONS_PER_PERIOD = 2
# The period suits nearly all of a group's windows, without letting one long call set it.
_LONG_HORIZON_QUANTILE = 0.9


def sample_of(
    rows: pd.DataFrame, groups: np.ndarray, group_count: int, questions: pd.DataFrame
) -> GroupedRows:
    """Order the rows in time within each group, and assign each to a period (its cluster).

    `rows` has `place` (the question's row), `made_at` and `share`. Where a group's rows are mostly on
    symbols, a period is a stretch of days, since all symbols move together. Otherwise each question is a
    period of its own.
    """
    place, made_at = rows["place"].to_numpy(), rows["made_at"].to_numpy("datetime64[us]")
    on_symbols = questions["horizon_days"].astype(float).fillna(0).where(questions["symbol"].notna())
    # Rows come nearly in order of time, and small whole numbers sort in one pass.
    by_time = np.argsort(made_at.view(np.int64), kind="stable")
    order = by_time[np.argsort(groups[by_time].astype(np.min_scalar_type(group_count)), kind="stable")]
    if on_symbols.isna().all():
        return GroupedRows(groups, group_count, order, place, rows["share"].to_numpy(float))
    by_group = pd.Series(on_symbols.to_numpy()[place]).groupby(groups)
    horizon = by_group.quantile(_LONG_HORIZON_QUANTILE).where(2 * by_group.count() >= by_group.size())
    days = period_days(horizon.reindex(range(group_count)).to_numpy(float))[groups]
    periods = np.where(np.isnan(days), place, made_at.astype("datetime64[D]").astype(int) // days)
    return GroupedRows(groups, group_count, order, periods, rows["share"].to_numpy(float))


def period_days(horizon_days: np.ndarray) -> np.ndarray:
    """The calendar days in a period of calls on symbols, for horizons in trading days."""
    return np.maximum(np.ceil(horizon_days * _HORIZONS_PER_PERIOD * _CALENDAR_DAYS_PER_TRADING_DAY), 1)


def question_shares(graded: pd.DataFrame, question_count: int) -> np.ndarray:
    """How much of an observation each question is: the mean share of its graded calls, or else 1."""
    shares = graded.groupby("place")["share"].mean()
    return shares.reindex(range(question_count), fill_value=1).to_numpy(float)
