"""The table behind `kobo report`: each agent's record beside what it should be compared with."""

import numpy as np
import pandas as pd

from kobo.results.amounts import CALL_AMOUNTS, without_too_large
from kobo.results.credibility.scorer import Scorer
from kobo.results.credit.attributions import SKILL
from kobo.results.frames import typed_frame
from kobo.results.interval_samples import sample_of
from kobo.results.majority_votes import Vote
from kobo.results.positions import places_of, positions
from kobo.results.variants import one_call_each
from kobo.results.verdicts.baseline import best_constant
from kobo.scoring.credibility.running_sums import MOMENT, ratio
from kobo.scoring.means import Sample, group_means
from kobo.scoring.verdicts import Edge, verdicts
from kobo.settings import Settings

# The states of a call that the report counts, each in a column of its name.
_STATES = ("open", "late", "ungradable", "replay", "abstained", "failed", "superseded", "void")
_COLUMNS = {
    **dict.fromkeys(("agent", "verdict", "reason"), "str"),
    **dict.fromkeys(("credibility", "low", "high", "effective_n", "accuracy"), float),
    **dict.fromkeys(("n", "doubtful"), int),
    "baseline": "str",
    "base_rate": float,
    **{
        f"{figure}{end}": float
        for figure in ("base_edge", "team_edge", "signed_return", "credit")
        for end in ("", "_low", "_high")
    },
    "money_credit": float,
    **dict.fromkeys(("team_with", "team_without", "team_return_with", "team_return_without"), float),
    "failure_rate": float,
    "last_call_at": MOMENT,
    **dict.fromkeys(("calls", *_STATES, "further_samples"), int),
    **dict.fromkeys(("cost_usd", "latency_seconds"), float),
}


def agent_report(
    calls: pd.DataFrame,
    graded_calls: pd.DataFrame,
    questions: pd.DataFrame,
    credibility_scores: pd.DataFrame,
    credit_by_agent: pd.DataFrame,
    scorer: Scorer,
) -> pd.DataFrame:
    """One row for each agent, the most credible first and the unrated last."""
    calls, graded_calls = (without_too_large(each, CALL_AMOUNTS) for each in (calls, graded_calls))
    scores = credibility_scores[credibility_scores["method"] == scorer.method(None)].set_index("agent")
    agents = scores.index.union(calls["agent"].unique()).sort_values()
    graded = positions(one_call_each(graded_calls), questions, scorer)
    graded = graded.assign(member=places_of(graded["agent"], agents))
    table = pd.DataFrame(
        {
            "credibility": scores["score"],
            **{name: scores[name] for name in ("low", "high", "effective_n")},
            **_activity(calls, graded_calls, agents),
            **_credit(credit_by_agent),
            **_comparisons(graded, len(agents), questions, scorer.settings),
        },
        index=agents,
    )
    table = typed_frame(table.assign(agent=agents), _COLUMNS)
    return table.sort_values("credibility", ascending=False, kind="stable", ignore_index=True)


def _activity(calls: pd.DataFrame, graded_calls: pd.DataFrame, agents: pd.Index) -> dict[str, object]:
    member = places_of(calls["agent"], agents)
    total = np.bincount(member, minlength=len(agents))
    counts = {state: np.bincount(member, calls["state"] == state, len(agents)) for state in _STATES}
    grader = places_of(graded_calls["agent"], agents)
    n = np.bincount(grader, minlength=len(agents))
    return {
        **counts,
        "n": n,
        "further_samples": np.bincount(member, calls["state"] == "graded", len(agents)) - n,
        "accuracy": ratio(np.bincount(grader, graded_calls["grade"], len(agents)), n),
        "doubtful": np.bincount(grader, graded_calls["is_doubtful"], len(agents)),
        **{name: calls.groupby("agent")[name].mean() for name in ("cost_usd", "latency_seconds")},
        "calls": total,
        "failure_rate": ratio(counts["failed"], total),
        "last_call_at": calls.groupby("agent")["made_at"].max(),
    }


def _credit(by_agent: pd.DataFrame) -> dict[str, pd.Series]:
    skill = by_agent[by_agent["game"] == SKILL].set_index("agent")
    money = by_agent[(by_agent["game"] == "threshold") & (by_agent["unit"] == "money")].set_index("agent")
    return {
        "credit": skill["mean"],
        "credit_low": skill["low"],
        "credit_high": skill["high"],
        "money_credit": money["total"],
    }


def _comparisons(
    graded: pd.DataFrame, agent_count: int, questions: pd.DataFrame, settings: Settings
) -> dict[str, np.ndarray]:
    member, place = graded["member"].to_numpy(), graded["place"].to_numpy()
    grade, signed_return, doubt = (
        graded[name].to_numpy(float) for name in ("grade", "signed_return", "is_doubtful")
    )
    sample = sample_of(graded, member, agent_count, questions)
    level, rules = settings.credibility.interval_level, settings.report
    is_recent = _is_recent(sample, rules.recent_share)

    def mean(values: np.ndarray) -> np.ndarray:
        return pd.Series(values).groupby(member).mean().reindex(range(agent_count)).to_numpy(float)

    def of_others(values: np.ndarray) -> np.ndarray:
        return ratio(np.bincount(place, values)[place] - values, np.bincount(place)[place] - 1)

    def edge(differences: np.ndarray, doubts: np.ndarray) -> Edge:
        recent = mean(np.where(is_recent, differences, np.nan))
        return Edge(group_means(sample, differences), recent, mean(doubts) > rules.doubtful_share)

    baseline = best_constant(graded, questions, rules.min_observations)
    vote = Vote(_with_camps(graded), questions, settings.attribution)
    team_with, team_without = vote.with_and_without(graded["answer_grade"].to_numpy(float))
    return_with, return_without = vote.with_and_without(signed_return)
    base, team = edge(grade - baseline.grades, doubt), edge(grade - of_others(grade), of_others(doubt))
    n, returns = np.bincount(member, minlength=agent_count), group_means(sample, signed_return)
    verdict, reason = verdicts(n, base, team, edge(team_with - team_without, of_others(doubt)), rules)
    return {
        "verdict": verdict,
        "reason": reason,
        "baseline": baseline.names.reindex(range(agent_count)).to_numpy(object),
        "base_rate": mean(baseline.grades),
        **_with_ends("base_edge", base.overall.mean, *base.overall.bounded_interval(level, -1, 1)),
        **_with_ends("team_edge", team.overall.mean, *team.overall.bounded_interval(level, -1, 1)),
        **_with_ends("signed_return", returns.mean, *returns.interval(level, rules.min_observations)),
        "team_with": mean(team_with),
        "team_without": mean(team_without),
        "team_return_with": mean(return_with),
        "team_return_without": mean(return_without),
    }


def _with_ends(name: str, mean: np.ndarray, low: np.ndarray, high: np.ndarray) -> dict[str, np.ndarray]:
    return {name: mean, f"{name}_low": low, f"{name}_high": high}


def _is_recent(sample: Sample, share: float) -> np.ndarray:
    counts = np.bincount(sample.groups)
    later_calls = np.cumsum(counts)[sample.groups] - 1 - np.argsort(sample.order)
    return later_calls < share * counts[sample.groups]


def _with_camps(graded: pd.DataFrame) -> pd.DataFrame:
    """Calls that have a grade and no answer are taken to agree with those of the same grade."""
    has_no_answer = graded["choice"].isna() & graded["probability"].isna()
    is_right = graded["grade"] > 0.5
    camp = (
        graded["choice"].mask(has_no_answer & is_right, "(right)").mask(has_no_answer & ~is_right, "(wrong)")
    )
    return graded.assign(choice=camp)
