"""Every result table of a built `pipeline.Team`, made as the assets make them."""

from dataclasses import dataclass

import pandas as pd

from kobo.clock import naive_utc
from kobo.results.credibility import credibility_scores
from kobo.results.credit import attribute
from kobo.results.decisions import decision_outcomes
from kobo.results.elo import elo_ratings
from kobo.results.metrics import eval_metrics
from kobo.results.report import agent_report
from kobo.warehouse.snapshot import publish
from kobo.warehouse.store import open_warehouse


@dataclass
class Results:
    decision_outcomes: pd.DataFrame
    shapley_attributions: pd.DataFrame
    credit_by_agent: pd.DataFrame
    agent_synergy: pd.DataFrame
    elo_ratings: pd.DataFrame
    eval_metrics: pd.DataFrame
    agent_report: pd.DataFrame

    def values(self, game, question):
        rows = self.shapley_attributions.query("game == @game and question == @question")
        return dict(zip(rows["agent"], rows["value"], strict=True))

    def metric(self, metric, scope):
        return self.eval_metrics.set_index(["metric", "scope"]).loc[metric, scope]

    @property
    def agents(self):
        return self.agent_report.set_index("agent")


def results_of(team):
    calls, graded, questions, scorer = team["calls"], team["graded_calls"], team["questions"], team.scorer
    decisions = decision_outcomes(graded, questions, team["recorded_decisions"], scorer)
    credit = attribute(graded, calls, questions, decisions, scorer)
    scores = credibility_scores(scorer, calls["agent"].unique(), naive_utc(team.ledger.clock()))
    return Results(
        decisions,
        credit.attributions,
        credit.by_agent,
        credit.synergy,
        elo_ratings(graded, credit.attributions, team.settings),
        eval_metrics(graded, questions, decisions, team.settings),
        agent_report(calls, graded, questions, scores, credit.by_agent, scorer),
    )


def publish_results(team):
    tables = vars(results_of(team))
    with open_warehouse(team.folder) as warehouse:
        for name, table in tables.items():
            warehouse.write(name, table)
        publish(warehouse, team.folder, [*team.tables, *tables], team.settings)
