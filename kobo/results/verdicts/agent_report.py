"""The table behind `kobo report`: each agent's record beside its baseline and its team, with a verdict."""

import numpy as np
import pandas as pd

from kobo.results.amounts import CALL_AMOUNTS, without_too_large
from kobo.results.credibility.scorer import Scorer
from kobo.results.credit.attributions import SKILL
from kobo.results.expectations import Suite
from kobo.results.interval_samples import sample_of
from kobo.results.majority_votes import MajorityVote
from kobo.results.positions import places_of, positions
from kobo.results.table import Column, Highlights, Table
from kobo.results.variants import one_call_per_agent
from kobo.results.verdicts.attempts import attempts
from kobo.results.verdicts.baseline import ConstantGrades
from kobo.scoring.means import group_means
from kobo.scoring.running_sums import MOMENT, ratio
from kobo.scoring.verdicts import NO_GRADE, UNSURE
from kobo.settings import Settings

# The states of a call that the report counts, each in a column of its name.
_STATES = ("open", "late", "ungradable", "replay", "abstained", "failed", "superseded", "void")


def _estimate_columns(name: str, description: str) -> list[Column]:
    return [
        Column(name, float, description),
        Column(f"{name}_low", float, "The lower end of its interval."),
        Column(f"{name}_high", float, "The upper end of its interval."),
    ]


AGENT_REPORT = Table(
    "agent_report",
    "Each agent's record beside the base rate and its team, with a verdict: what `kobo report` prints.",
    [
        Column("agent", "str", "The agent's name.", is_promised=True),
        Column("verdict", "str", "keep, drop, or cannot tell yet, on its variant in use.", is_promised=True),
        Column("reason", "str", "Why it has that verdict."),
        Column("credibility", float, "The chance that its next call is right, by the method in force."),
        Column("low", float, "The lower end of its interval."),
        Column("high", float, "The upper end of its interval."),
        Column(
            "effective_n",
            float,
            "How many independent observations its calls are worth, after decay and overlap.",
        ),
        Column("accuracy", float, "The mean grade of its calls."),
        Column("n", int, "How many graded calls it has. The samples of one call count once."),
        Column("doubtful", int, "How many of them have an imported grade that is in doubt."),
        Column("baseline", "str", "The best constant answer on its questions, such as always up."),
        Column("base_rate", float, "The mean grade that the baseline would have had."),
        *_estimate_columns("base_edge", "Its mean grade less the baseline's, on the same questions."),
        *_estimate_columns(
            "team_edge",
            "Its mean grade less the other agents' on the same questions, with failures as wrong.",
        ),
        *_estimate_columns("signed_return", "The mean return of holding the side that it took."),
        *_estimate_columns("credit", "Its mean Shapley value in the skill game."),
        Column("money_credit", float, "Its total share of the pnl that is measured in money."),
        Column("team_with", float, "The mean grade of the team's vote on its questions."),
        Column("team_without", float, "The same with its calls left out."),
        Column("team_return_with", float, "The mean signed return of the team's vote on its questions."),
        Column("team_return_without", float, "The same with its calls left out."),
        Column("failure_rate", float, "The share of its calls that failed."),
        Column("last_call_at", MOMENT, "When it made its latest call."),
        Column("calls", int, "How many calls it has made, in any state."),
        *(Column(state, int, f"How many of its calls have the state {state}.") for state in _STATES),
        Column("further_samples", int, "How many graded samples it has beyond the first of each call."),
        Column("cost_usd", float, "The mean cost of a call, in US dollars."),
        Column("latency_seconds", float, "The mean time that a call took."),
        Column("team", "str", "Its team, if it has made a call."),
        Column(
            "variant_in_use",
            "str",
            "The variant that is judged. Accuracy, edges and cost are of all its variants.",
        ),
        Column("standing", "str", "How that variant stands against the best in its team."),
        Column("brier", float, "That variant's mean Brier score, if it states probabilities."),
        Column("measure", "str", "What that variant is judged by: accuracy, brier or loss."),
    ],
    key=["agent"],
    checks=Suite(
        required=["agent", "verdict"],
        shares=["credibility", "accuracy", "base_rate", "failure_rate"],
        ordered=[("low", "high"), ("base_edge_low", "base_edge_high")],
    ),
    highlights=Highlights(
        figures={
            "agents to keep": "count_if(verdict = 'keep')",
            "agents to drop": "count_if(verdict = 'drop')",
        },
        own_prose=["reason"],
    ),
)


def agent_report(
    calls: pd.DataFrame,
    graded_calls: pd.DataFrame,
    questions: pd.DataFrame,
    credibility_scores: pd.DataFrame,
    credit_by_agent: pd.DataFrame,
    variant_report: pd.DataFrame,
    scorer: Scorer,
    baseline: str | None = None,
) -> pd.DataFrame:
    """One row for each agent, the most credible first and the unrated last.

    `baseline` names an agent to take the place of the best constant answer.
    """
    calls, graded_calls = (without_too_large(each, CALL_AMOUNTS) for each in (calls, graded_calls))
    scores = credibility_scores[credibility_scores["method"] == scorer.method(None)].set_index("agent")
    agents = scores.index.union(calls["agent"].unique()).sort_values()
    graded = positions(one_call_per_agent(graded_calls), questions, scorer)
    graded = graded.assign(member=places_of(graded["agent"], agents))
    in_use, settings = variant_report[variant_report["is_in_use"]].set_index("agent"), scorer.settings
    table = pd.DataFrame(
        {
            "credibility": scores["score"],
            **{name: scores[name] for name in ("low", "high", "effective_n")},
            **_activity(calls, graded_calls, agents),
            **_credit(credit_by_agent),
            **_comparisons(graded, len(agents), questions, settings),
            **_against_agents(
                calls, graded, agents, questions, settings.credibility.interval_level, baseline
            ),
            **{name: in_use[name] for name in ("verdict", "reason", "team", "standing", "brier", "measure")},
            "variant_in_use": in_use["variant"],
        },
        index=agents,
    )
    table = AGENT_REPORT.frame(table.assign(agent=agents)).fillna({"verdict": UNSURE, "reason": NO_GRADE})
    return table.sort_values("credibility", ascending=False, kind="stable", ignore_index=True)


def _activity(calls: pd.DataFrame, graded_calls: pd.DataFrame, agents: pd.Index) -> dict[str, object]:
    """The columns that count and average each agent's calls."""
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
    # An agent that forecasts both choices and numbers has credit in two units. That of more calls stands.
    skill = by_agent[by_agent["game"] == SKILL].sort_values("n").drop_duplicates("agent", keep="last")
    skill = skill.set_index("agent")
    money = by_agent[(by_agent["game"] == "threshold") & (by_agent["unit"] == "money")].set_index("agent")
    return {
        "credit": skill["mean"],
        "credit_low": skill["low"],
        "credit_high": skill["high"],
        "money_credit": money["total"],
    }


def _comparisons(
    graded: pd.DataFrame, agent_count: int, questions: pd.DataFrame, settings: Settings
) -> dict[str, object]:
    """The columns that compare each agent with the best constant, and the team's vote with and without it."""
    member = graded["member"].to_numpy()
    grade, signed_return = (graded[name].to_numpy(float) for name in ("grade", "signed_return"))
    sample = sample_of(graded, member, agent_count, questions)
    level, min_observations = settings.credibility.interval_level, settings.report.min_observations

    def mean(values: np.ndarray) -> np.ndarray:
        return pd.Series(values).groupby(member).mean().reindex(range(agent_count)).to_numpy(float)

    constants = ConstantGrades(graded, questions, min_observations)
    base_grades = constants.at(0)
    vote = MajorityVote(_with_stand_in_answers(graded), questions, settings.attribution)
    team_with, team_without = vote.with_and_without(graded["answer_grade"].to_numpy(float))
    return_with, return_without = vote.with_and_without(signed_return)
    base, returns = group_means(sample, grade - base_grades), group_means(sample, signed_return)
    return {
        "baseline": constants.best_names().reindex(range(agent_count)).to_numpy(object),
        "base_rate": mean(base_grades),
        **_with_interval("base_edge", base.mean, *base.bounded_interval(level, -1, 1)),
        **_with_interval("signed_return", returns.mean, *returns.interval(level, min_observations)),
        "team_with": mean(team_with),
        "team_without": mean(team_without),
        "team_return_with": mean(return_with),
        "team_return_without": mean(return_without),
    }


def _against_agents(
    calls: pd.DataFrame,
    graded: pd.DataFrame,
    agents: pd.Index,
    questions: pd.DataFrame,
    level: float,
    baseline: str | None,
) -> dict[str, object]:
    """The edge over the teammates, and over an agent that is the baseline. Failures count as wrong."""
    tried = attempts(calls, questions)
    tried = tried.assign(member=places_of(tried["agent"], agents)).groupby(
        ["place", "member"], as_index=False
    )
    rows = tried.agg({"made_at": "min", "grade": "mean"}).merge(
        graded[["place", "member", "share"]], how="left"
    )
    place, grade = rows["place"].to_numpy(), rows["grade"].to_numpy(float)
    of_others = ratio(np.bincount(place, grade)[place] - grade, np.bincount(place)[place] - 1)
    sample = sample_of(rows.fillna({"share": 1}), rows["member"].to_numpy(), len(agents), questions)
    edge = group_means(sample, grade - of_others)
    columns: dict[str, object] = {
        **_with_interval("team_edge", edge.mean, *edge.bounded_interval(level, -1, 1))
    }
    if baseline:
        is_baseline = rows["member"] == agents.get_loc(baseline)
        theirs = np.where(is_baseline, np.nan, rows[is_baseline].set_index("place")["grade"].reindex(place))
        edge = group_means(sample, grade - theirs)
        columns |= {"baseline": baseline, "base_rate": group_means(sample, theirs).mean.clip(0, 1)}
        columns |= _with_interval("base_edge", edge.mean, *edge.bounded_interval(level, -1, 1))
    return columns


def _with_interval(name: str, mean: np.ndarray, low: np.ndarray, high: np.ndarray) -> dict[str, np.ndarray]:
    return {name: mean, f"{name}_low": low, f"{name}_high": high}


def _with_stand_in_answers(graded: pd.DataFrame) -> pd.DataFrame:
    """Give a stand-in answer to calls that have only a grade, so that those of like grade vote together."""
    has_no_answer = graded["choice"].isna() & graded["probability"].isna() & graded["estimate"].isna()
    is_right = graded["grade"] > 0.5
    camp = (
        graded["choice"].mask(has_no_answer & is_right, "(right)").mask(has_no_answer & ~is_right, "(wrong)")
    )
    return graded.assign(choice=camp)
