"""The agents in order, with their records: over all calls as in the report, or in one cut of them."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd

from kobo.results.positions import places_of
from kobo.results.verdicts.attempts import ACCURACY
from kobo.results.verdicts.report_sentences import with_names
from kobo.scoring.credibility.ties import are_tied
from kobo.scoring.intervals import wilson_interval
from kobo.scoring.verdicts import UNSURE
from kobo.serving.browsing.call_index import CallIndex, Cut
from kobo.serving.published import Published
from kobo.serving.report import Report, build_report

# Scoring an agent in a context takes milliseconds, so a larger field is ordered by its plain record.
MOST_SCORED = 30
EVERY_TEAM = "all"
# Each order's column, and whether less is better.
ORDERS = {
    "credibility": ("credibility", False),
    "standing": ("rank", True),
    "record": ("accuracy_low", False),
    "right": ("accuracy", False),
    "calls": ("n", False),
    "brier": ("brier", True),
    "cost": ("cost_usd", True),
}
_OF_AGENT = [
    *("agent", "team", "verdict", "reason", "credibility", "low", "high", "doubtful"),
    *("baseline", "base_rate", "base_edge"),
]
_OF_VARIANT = [
    *("variant", "standing", "rank", "measure", "calls_to_go", "n", "accuracy", "brier", "failure_rate"),
    *("cost_usd", "latency_seconds", "mean_absolute_error", "loss_vs_median", "coverage_80"),
]
_OF_GRADED_CALL = [
    "agent",
    "variant",
    "grade",
    "share",
    "is_doubtful",
    "brier",
    "cost_usd",
    "latency_seconds",
]
_SCORE = {"credibility": "score", "low": "low", "high": "high"}


@dataclass(frozen=True)
class Ranking:
    """`rows` are as `standings` gives them. In a cut, the record is that cut's and the verdict is not."""

    rows: pd.DataFrame
    order: str
    cut: Cut
    team: str
    # Every team that has a row in this cut, the largest first.
    teams: list[str]
    # Whether the cut has a credibility of its own, and whether no row's is still to be worked out.
    is_in_context: bool
    is_scored: bool

    def level_with_first(self) -> list[str]:
        """The agents that cannot be told from the first, by the measure that orders them."""
        names = ["credibility", "low", "high"] if self.order == "credibility" else []
        figures = self.rows[names or ["accuracy", "accuracy_low", "accuracy_high"]].to_numpy(float)
        return self.rows["agent"][are_tied(0, *figures.T)].tolist()


def standings(report: Report) -> pd.DataFrame:
    """A row for each agent: its verdict and credibility, the record of its variant in use, and any change."""
    variants = report.variants.assign(has_variants=report.variants["agent"].duplicated(keep=False))
    in_use = variants.loc[variants["is_in_use"].astype(bool), ["agent", "has_variants", *_OF_VARIANT]]
    changes = report.changes.sort_values("found_at").drop_duplicates(["agent", "variant"], keep="last")
    changes = changes.loc[changes["has_held"].astype(bool), ["agent", "variant", "direction", "began_at"]]
    doubtful_share = report.agents["doubtful"] / report.agents["n"]
    rows = (
        report.agents[_OF_AGENT].assign(doubtful_share=doubtful_share).merge(in_use, how="left", on="agent")
    )
    rows = rows.merge(changes, how="left", on=["agent", "variant"]).fillna({"n": 0, "has_variants": False})
    return rows.assign(n=rows["n"].astype(int))


def all_standings(published: Published) -> pd.DataFrame:
    """`standings` for every agent, with a row for each one that has joined since the report was made."""
    rows, teams = standings(published.once(build_report)), published.scorer.team_by_agent
    if joined := sorted(teams.keys() - set(rows["agent"])):
        unjudged = {"verdict": UNSURE, "reason": "has joined since the last refresh", "n": 0, "doubtful": 0}
        more = pd.DataFrame({"agent": joined, "has_variants": False, **unjudged})
        rows = pd.concat([rows, more], ignore_index=True)
    return rows.assign(team=rows["agent"].map(teams))


def variants_of(report: Report, agents: pd.DataFrame) -> pd.DataFrame:
    """The graded variants of these agents, each with its `name`, starting with those in use."""
    rows = with_names(report.variants[report.variants["n"] > 0])
    rows = rows.assign(place=places_of(rows["agent"], agents["agent"]))
    return rows[rows["place"] >= 0].sort_values(["is_in_use", "place"], ascending=[False, True])


def usual_order(rows: pd.DataFrame) -> str:
    """Forecasters are judged by their Brier score or loss, which credibility does not see."""
    is_by_accuracy = rows["measure"].dropna() == ACCURACY
    return "credibility" if is_by_accuracy.empty or is_by_accuracy.mean() >= 0.5 else "standing"


def in_order(rows: pd.DataFrame, order: str) -> pd.DataFrame:
    column, is_less_better = ORDERS[order]
    return rows.sort_values([column, "n", "agent"], ascending=[is_less_better, False, True])


def ranking(published: Published, now: datetime, cut: Cut, team: str = "", order: str = "") -> Ranking:
    """With no `team` it is of the team with the most graded calls, since teams answer different questions."""
    rows, index = published.once(all_standings), published.once(CallIndex)
    is_in_context = index.is_context(cut)
    is_scored = not is_in_context if cut else published.snapshot.is_whole
    if cut:
        rows = _with_record_in(index, cut, rows, published.snapshot.settings.credibility.interval_level)
    teams = rows.groupby("team")["n"].sum().sort_values(ascending=False, kind="stable").index.tolist()
    team = team if team == EVERY_TEAM or team in teams else next(iter(teams), EVERY_TEAM)
    rows = rows if team == EVERY_TEAM else rows[rows["team"] == team]
    if not is_scored and len(rows) <= MOST_SCORED:
        rows, is_scored = with_scores(published, now, rows, cut), True
    if cut:
        usual = "credibility" if is_in_context and is_scored else "record"
        order = order if order in ORDERS.keys() - {"standing", "credibility"} else usual
    elif order not in ORDERS.keys() - {"record"}:
        order = usual_order(rows)
    return Ranking(in_order(rows, order), order, cut, team, teams, is_in_context, is_scored)


def with_scores(published: Published, now: datetime, rows: pd.DataFrame, context: Cut) -> pd.DataFrame:
    """The rows with their credibility as it is now, in this context."""
    scores = [published.scorer.credibility(agent, now, context) for agent in rows["agent"]]
    return rows.assign(
        **{
            column: np.array([getattr(each, name) for each in scores], float)
            for column, name in _SCORE.items()
        }
    )


def _with_record_in(index: CallIndex, cut: Cut, rows: pd.DataFrame, level: float) -> pd.DataFrame:
    """The agents graded in the cut, each by its variant in use, or by all if that has no grade there."""
    graded, calls = index.graded.rows[_OF_GRADED_CALL][index.graded.are_in(cut)], index.calls.rows
    failed = calls[["agent", "variant"]][index.calls.are_in(cut) & (calls["state"] == "failed")]
    rows, variants = rows.reset_index(drop=True), rows["variant"].fillna("").to_numpy(object)
    graded, failed = (each.assign(place=places_of(each["agent"], rows["agent"])) for each in (graded, failed))

    def is_in_use(calls: pd.DataFrame) -> np.ndarray:
        return calls["variant"].fillna("").to_numpy(object) == variants[calls["place"]]

    is_narrowed = np.isin(rows.index, graded["place"][is_in_use(graded)])
    graded, failed = (each[is_in_use(each) | ~is_narrowed[each["place"]]] for each in (graded, failed))
    record = graded.groupby("place").agg(
        n=("grade", "size"),
        accuracy=("grade", "mean"),
        observations=("share", "sum"),
        doubtful=("is_doubtful", "sum"),
        doubtful_share=("is_doubtful", "mean"),
        **{name: (name, "mean") for name in ("brier", "cost_usd", "latency_seconds")},
    )
    failures = failed["place"].value_counts().reindex(record.index, fill_value=0)
    low, high = wilson_interval(record["accuracy"], record["observations"], level)
    record = record.assign(
        accuracy_low=low, accuracy_high=high, failure_rate=failures / (failures + record["n"])
    )
    of_all_calls = ["standing", "mean_absolute_error", "loss_vs_median", "coverage_80"]
    rows = rows.assign(
        has_variants=rows["has_variants"].astype(bool) & is_narrowed, **dict.fromkeys(of_all_calls, np.nan)
    )
    return rows.drop(columns=record.columns, errors="ignore").join(record, how="inner")
