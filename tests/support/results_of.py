"""The credit and verdict tables of a built `pipeline.Team`, and simulated marts to test them on."""

from dataclasses import dataclass, fields

import numpy as np
import pandas as pd

from kobo.records.context import CONTEXT_DIMENSIONS


@dataclass
class Results:
    decision_outcomes: pd.DataFrame
    shapley_attributions: pd.DataFrame
    credit_by_agent: pd.DataFrame
    agent_synergy: pd.DataFrame
    elo_ratings: pd.DataFrame
    eval_metrics: pd.DataFrame
    agent_report: pd.DataFrame
    accuracy_by_context: pd.DataFrame
    credibility_scores: pd.DataFrame
    variant_report: pd.DataFrame
    verdict_history: pd.DataFrame
    agent_changes: pd.DataFrame
    context_leaders: pd.DataFrame

    def values(self, game, question):
        rows = self.shapley_attributions.query("game == @game and question == @question")
        return dict(zip(rows["agent"], rows["value"], strict=True))

    def metric(self, metric, scope):
        return self.eval_metrics.set_index(["metric", "scope"]).loc[metric, scope]

    @property
    def agents(self):
        return self.agent_report.set_index("agent")


def results_of(team):
    return Results(**team.compute(*(field.name for field in fields(Results))))


def publish_results(team):
    team.publish_with(vars(results_of(team)))


def simulated_marts(is_up, says_up, confidence=0.6, horizon_days=None):
    """Graded calls and their questions, without the cost of a ledger.

    `is_up` is by day and symbol, and `says_up` by day, symbol and agent. With a horizon, every day's window
    overlaps the next.
    """
    day, symbol, agent = (each.ravel() for each in np.indices(says_up.shape))
    names = np.arange(is_up.size).astype(str)
    outcome, choice = (np.where(each.ravel(), "up", "down") for each in (is_up, says_up))
    ticker = None if horizon_days is None else "X"
    questions = pd.DataFrame({"question": names, "outcome": outcome, "outcome_choice": outcome}).assign(
        symbol=ticker,
        horizon_days=horizon_days,
        option_count=np.nan,
        resolved_at=pd.NaT,
        kind="choice",
        outcome_value=np.nan,
        tolerance=np.nan,
        **dict.fromkeys(("options", *CONTEXT_DIMENSIONS)),
    )
    place = day * is_up.shape[1] + symbol
    calls = pd.DataFrame({"question": names[place], "agent": agent.astype(str), "choice": choice}).assign(
        made_at=np.datetime64("2020-01-01", "us") + (day * 7 // 5).astype("timedelta64[D]"),
        answer=choice,
        confidence=np.broadcast_to(confidence, says_up.shape).ravel(),
        grade=(choice == outcome[place]) * 1.0,
        share=np.where(day == 0, 1, 1 / (horizon_days or 1)),
        symbol=ticker,
        state="graded",
        is_doubtful=False,
        probability=np.nan,
        **dict.fromkeys(
            ("signed_return", "cost_usd", "latency_seconds", "estimate", "loss", "brier"), np.nan
        ),
        **dict.fromkeys(("probabilities", "quantiles")),
        variant=None,
        sample=None,
        tags=None,
        is_undated=False,
        origin="live",
    )
    return calls.assign(answer_grade=calls["grade"], resolved_at=calls["made_at"]), questions


def overlapping_sides(rng, shape, horizon_days, common=0.0):
    """Whether each day's window of a random walk rose. `common` of its variance is shared along axis 1."""
    days = shape[0] + horizon_days
    shared = rng.normal(size=(days, 1, *shape[2:]))
    walk = np.cumsum(common**0.5 * shared + (1 - common) ** 0.5 * rng.normal(size=(days, *shape[1:])), axis=0)
    return walk[horizon_days:] > walk[:-horizon_days]
