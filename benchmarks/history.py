"""`credibility_history` against the obvious way to get it: pandas, afresh for each date."""

import time
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import linregress

from kobo.results.credibility.scorer import SCORER_TABLES, Scorer
from kobo.results.credibility.scores import credibility_history
from kobo.settings import CredibilitySettings
from kobo.warehouse.snapshot import Snapshot

# Every date would take pandas a quarter of an hour, so these many stand for all, evenly spaced.
SAMPLED_DATES = 40
_DAY = pd.Timedelta(days=1)
_COLUMNS = ["agent", "made_at", "counts_from", "grade", "regime"]


@dataclass(frozen=True)
class Compared:
    seconds: float
    pandas_seconds: float
    largest_difference: float


def compare_history(snapshot: Snapshot) -> Compared:
    """For a log with no correction and no review. pandas is spared `adaptive` and the intervals."""
    calls, reviews, regimes, teams = map(snapshot.table, SCORER_TABLES)
    started = time.perf_counter()
    scorer = Scorer.of_frames(calls, reviews, regimes, teams, snapshot.settings)
    history = credibility_history(scorer, calls["agent"].unique(), snapshot.computed_at)
    seconds = time.perf_counter() - started

    dates = history["date"].drop_duplicates().sort_values()
    sampled = dates.iloc[np.linspace(0, len(dates) - 2, SAMPLED_DATES).astype(int)]
    ends = sampled + _DAY - pd.Timedelta(microseconds=1)
    calls, rules = calls[_COLUMNS], snapshot.settings.credibility
    started = time.perf_counter()
    theirs = {
        date: _scores_at(calls, end, regime, rules)
        for date, end, regime in zip(sampled, ends, scorer.regimes.at(ends.to_numpy()), strict=True)
    }
    pandas_seconds = (time.perf_counter() - started) * len(dates) / len(sampled)

    ours = history[history["date"].isin(sampled)].pivot(
        index=["date", "agent"], columns="method", values="score"
    )
    differences = pd.concat(theirs, names=["date"]) - ours[["simple", "multi_factor"]]
    return Compared(seconds, pandas_seconds, float(np.abs(differences.to_numpy()).max()))


def _scores_at(
    calls: pd.DataFrame, moment: pd.Timestamp, regime: str, rules: CredibilitySettings
) -> pd.DataFrame:
    known = calls[calls["counts_from"] <= moment]
    age = (moment - known["made_at"]) / _DAY
    weight = 0.5 ** (age / rules.half_life_days)
    known = known.assign(age=age, weight=weight, earned=weight * known["grade"])
    sums = known.groupby("agent").agg(
        simple=("grade", "mean"), weight=("weight", "sum"), earned=("earned", "sum"), age=("age", "max")
    )
    decay = sums["earned"] / sums["weight"]

    alike = known[(known["regime"] == regime) & (regime != "unknown")].groupby("agent")
    count = alike.size().reindex(sums.index, fill_value=0)
    trust = np.select(
        [count >= rules.regime_many_calls, count >= rules.regime_few_calls],
        [rules.regime_many_weight, rules.regime_few_weight],
    )
    in_regime = decay + trust * (alike["earned"].sum() / alike["weight"].sum() - decay).fillna(0)

    span = rules.trend_block_days * rules.trend_blocks
    recent = known[known["age"] < span]
    blocks = recent.groupby(["agent", recent["age"] // rules.trend_block_days])["grade"].mean()
    ahead = blocks.groupby("agent").agg(_change_ahead, rules).reindex(sums.index).where(sums["age"] >= span)
    score = (in_regime.clip(0, 1) + rules.trend_weight * ahead.fillna(0)).clip(0, 1)
    return pd.DataFrame({"simple": sums["simple"], "multi_factor": score})


def _change_ahead(accuracy: pd.Series, rules: CredibilitySettings) -> float:
    if len(accuracy) < rules.trend_min_blocks:
        return 0.0
    line = linregress(-accuracy.index.get_level_values("age") * rules.trend_block_days, accuracy.to_numpy())
    is_significant = line.rvalue**2 > rules.trend_min_r2 and line.pvalue < rules.trend_max_p
    return line.slope * rules.trend_ahead_days if is_significant else 0.0
