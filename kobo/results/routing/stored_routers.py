"""Each team's router of today, as the tables from which a live question is routed."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kobo.results.expectations import Suite
from kobo.results.forecasts.stored_logits import LOGIT_COLUMNS, Numbering, domains_in, logit_of, logit_rows
from kobo.results.routing.logs import EVERYWHERE, TeamLog
from kobo.results.table import Column, Highlights, Table
from kobo.results.teams import TEAM_COLUMN
from kobo.scoring.routing.ranking import SUMS, Comparison
from kobo.scoring.routing.router import Router
from kobo.warehouse.snapshot import Snapshot

ROUTER_COMPARISONS = Table(
    "router_comparisons",
    "How each agent did, and what it cost, on the latest questions that its teammates were asked too.",
    [
        TEAM_COLUMN,
        Column("has_answers", bool, "Whether this is of the team's calls with answers, or with only grades."),
        Column("label", "str", "A context, such as domain=law. Empty for all questions."),
        Column("agent", "str", "The agent's name."),
        Column("questions", float, "How many such questions it was asked."),
        Column("grades", float, "The sum of its grades. A failure or an abstention counts as wrong."),
        Column("edges", float, "The sum of its grades less the mean grade on each question."),
        Column("squared_edges", float, "The scaled sum of their squares, for the variance."),
        Column("costed", float, "On how many of them it had a cost."),
        Column("costs_usd", float, "The sum of those costs."),
        Column("is_active", bool, "Whether it was asked any of the team's latest questions."),
        Column("team_questions", int, "How many questions the team has been compared on in all."),
    ],
    key=["team", "has_answers", "label", "agent"],
    checks=Suite(counts=["questions", "costs_usd"], finite=["edges"]),
    highlights=Highlights(order="team, edges desc", rows="label = ''"),
)
ROUTER_COEFFICIENTS = Table(
    "router_coefficients",
    "The conditional logit with which each stage of a team's router judges whether to stop.",
    [TEAM_COLUMN, Column("stage", int, "How many agents have been asked by then."), *LOGIT_COLUMNS],
    key=["team", "stage", "term", "name"],
    checks=Suite(finite=["value"]),
)


@dataclass(frozen=True)
class StoredRouter:
    team: str
    has_answers: bool
    router: Router
    agents: Numbering
    labels: Numbering
    domains: Numbering
    active: list[str]
    # By label, how many questions each agent was compared on.
    records: dict[str, dict[str, float]]


def router_rows(team: TeamLog, router: Router) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A team's rows of `router_comparisons` and `router_coefficients`."""
    attempts = team.log.attempts
    # An agent that has not been compared yet still needs a row, to be asked.
    keys = np.union1d(router.comparison.keys, np.arange(attempts.agent_count))
    label, agent = np.divmod(keys, attempts.agent_count)
    comparisons = {
        "team": team.team,
        "has_answers": team.log.ballots is not None,
        "label": [team.labels[each] for each in label],
        "agent": [team.agents[each] for each in agent],
        **dict(zip(SUMS, router.comparison.sums_of(keys).T, strict=True)),
        "is_active": team.is_active[agent],
        "team_questions": router.questions,
    }
    coefficients = [
        (team.team, size, *row)
        for size, logit in router.stages.items()
        for row in logit_rows(logit, team.agents, team.domains)
    ]
    return ROUTER_COMPARISONS.frame(comparisons), ROUTER_COEFFICIENTS.frame(coefficients)


def stored_routers(snapshot: Snapshot) -> Iterator[StoredRouter]:
    """Every router in the snapshot. An earlier release published none."""
    if ROUTER_COMPARISONS.name not in snapshot.files:
        return
    coefficients = snapshot.table(ROUTER_COEFFICIENTS.name)
    for (team, has_answers), rows in snapshot.table(ROUTER_COMPARISONS.name).groupby(["team", "has_answers"]):
        overall, own = (
            rows[rows["label"] == EVERYWHERE],
            coefficients[(coefficients["team"] == team) & has_answers],
        )
        agents, labels = Numbering(sorted(overall["agent"])), Numbering(sorted(set(rows["label"])))
        domains = Numbering(domains_in(own))
        keys = labels(rows["label"].tolist()) * len(agents.names) + agents(rows["agent"].tolist())
        comparison = Comparison(np.sort(keys), rows[list(SUMS)].to_numpy(float)[np.argsort(keys)])
        stages = {
            int(size): logit_of(own[own["stage"] == size], agents.names, domains.names)
            for size in sorted(set(own["stage"]))
        }
        records: dict[str, dict[str, float]] = {}
        for label, agent, questions in zip(rows["label"], rows["agent"], rows["questions"], strict=True):
            records.setdefault(label, {})[agent] = questions
        router = Router(comparison, int(rows["team_questions"].iloc[0]), stages)
        active = sorted(overall["agent"][overall["is_active"]])
        yield StoredRouter(str(team), bool(has_answers), router, agents, labels, domains, active, records)
