"""The table of each variant's record. The one in use has its verdict, and its standing against the best."""

import numpy as np
import pandas as pd

from kobo.results.expectations import Suite
from kobo.results.table import Column, Highlights, Table
from kobo.results.verdicts.attempts import ACCURACY, BRIER, LOSS
from kobo.results.verdicts.head_to_head import leads_over
from kobo.results.verdicts.periods import periods_today
from kobo.results.verdicts.team_record import TeamRecord
from kobo.scoring.evidence import log_evidence_by_series
from kobo.scoring.running_sums import MOMENT
from kobo.scoring.verdicts import evidence_needed, is_unbeaten
from kobo.settings import ReportSettings

BEST, LEVEL, TRAILS = "best", "cannot be told from the best", "trails the best"
VARIANT_REPORT = Table(
    "variant_report",
    "Each variant's accuracy, cost and speed. The one in use has its verdict and its standing in its team.",
    [
        Column("team", "str", "The agent's team."),
        Column("agent", "str", "The agent's name."),
        Column("variant", "str", "Its prompt or model version, if it has one."),
        Column(
            "is_in_use",
            bool,
            "Whether its latest call had this variant, or it is the best of several that did.",
        ),
        Column("verdict", "str", "keep, drop, or cannot tell yet."),
        Column("reason", "str", "Why it has that verdict."),
        Column("calls_to_go", float, "About how many more calls a verdict takes, if its edge holds."),
        Column("standing", "str", f"{BEST}, {LEVEL}, or {TRAILS}. Empty with too few questions in common."),
        Column("rank", float, "Its place in its team by its edge, from 1, allowing for short records."),
        Column("measure", "str", "What most of its calls are judged by: accuracy, brier or loss."),
        Column("edge", float, "Its lead over its teammates on the same questions, by that measure."),
        Column("gap", float, "Its lead over the team's best agent, measured likewise."),
        Column("n", int, "How many graded calls it has."),
        Column("accuracy", float, "Their mean grade."),
        Column("success_rate", float, "The same with failures as wrong calls."),
        Column("brier", float, "The mean Brier score of its graded calls, if most state probabilities."),
        Column("failure_rate", float, "The share that failed, of its calls on questions with a result."),
        Column("cost_usd", float, "The mean cost of a call, in US dollars."),
        Column("latency_seconds", float, "The mean time that a call took."),
        Column(
            "is_unbeaten",
            bool,
            "Whether it has a cost, and no variant in its team beats it on both gap and cost.",
        ),
        Column("last_graded_at", MOMENT, "When the latest of its graded calls was made."),
    ],
    key=["agent", "variant"],
    checks=Suite(required=["team", "agent"], shares=["accuracy", "success_rate", "brier", "failure_rate"]),
    highlights=Highlights(order="team, rank", rows="is_in_use", own_prose=["reason"]),
)


def variants_of(record: TeamRecord, today: pd.DataFrame, rules: ReportSettings) -> pd.DataFrame:
    """A team's rows of `variant_report`, given the verdicts of its last day."""
    rows, today = record.rows, today.set_index("series")
    answered = rows[rows["failed"] < 1]
    # Each failure added a grade of 0 and a Brier score of 1 to its attempt's mean.
    answered = answered.assign(
        grade=answered["grade"] / (1 - answered["failed"]),
        brier=(answered["brier"] - answered["failed"]) / (1 - answered["failed"]),
    ).groupby("series")
    means = rows.groupby("series")[["grade", "failed", "cost_usd", "latency_seconds"]].mean()
    table = record.variants.join(today).join(_standings(record, today, rules)).join(means)
    measure = np.select(
        [
            answered[name].count().reindex(table.index) > answered.size().reindex(table.index) / 2
            for name in (BRIER, LOSS)
        ],
        [BRIER, LOSS],
        ACCURACY,
    )
    return table.assign(
        measure=measure,
        team=record.name,
        is_in_use=table.index.isin(today.index),
        is_unbeaten=is_unbeaten(np.zeros(len(table), int), *table[["gap", "cost_usd"]].to_numpy(float).T)[0],
        n=answered.size().reindex(table.index, fill_value=0),
        accuracy=answered["grade"].mean().clip(0, 1),
        brier=answered["brier"].mean().clip(0, 1).reindex(table.index).where(measure == BRIER),
        success_rate=table["grade"],
        failure_rate=table["failed"],
        last_graded_at=answered["made_at"].max(),
    )


def _standings(record: TeamRecord, today: pd.DataFrame, rules: ReportSettings) -> pd.DataFrame:
    rows, ranked = record.rows, today[today["shared"] >= rules.min_observations]
    if len(ranked) < 2:
        return pd.DataFrame(columns=["standing", "rank", "gap"])
    # An edge less its standard error, so that a short run of luck does not come first.
    spread = (rows["score"] - rows.groupby("place")["score"].transform("mean")).std()
    rank = (ranked["edge"] - spread / np.sqrt(ranked["shared"])).rank(method="first", ascending=False)
    best = int(rank.idxmin())
    lead, series = leads_over(rows, rows[rows["series"] == best]), rows["series"].to_numpy()
    period, count = periods_today(rows, record.questions, rules), len(record.variants)
    behind = log_evidence_by_series(series, count, period, -lead, rules.bets)
    # Any agent might have come out best, so the chance of a false finding is shared among all pairs.
    size = int(record.side_by_side[:, -1].sum())
    trails = behind >= evidence_needed(max(size * (size - 1) // 2, size), rules)
    gaps = pd.Series(lead).groupby(series).agg(["mean", "count"]).reindex(record.variants.index)
    is_doubtful = rows.groupby("series")["is_doubtful"].mean().reindex(gaps.index) > rules.doubtful_share
    standing = pd.Series(np.where(trails, TRAILS, LEVEL)).mask(gaps.index == best, BEST)
    is_compared = (gaps["count"] >= rules.min_observations) & ~is_doubtful & ~is_doubtful[best]
    standing = standing.where(is_compared & gaps.index.isin(today.index))
    return pd.DataFrame({"standing": standing, "rank": rank, "gap": gaps["mean"].where(is_compared)})
