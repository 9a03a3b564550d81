"""What `kobo report` shows: the published verdicts, or new ones for a context or against a chosen agent."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kobo.base.errors import KoboError, unknown_name
from kobo.base.plurals_and_lists import listed
from kobo.records.context import CONTEXT_DIMENSIONS
from kobo.results.credibility.scorer import checked_context
from kobo.results.credibility.track_records import tag_columns
from kobo.results.numbers.estimate_report import ESTIMATE_REPORT, estimate_report
from kobo.results.positions import places_of
from kobo.results.routing.savings import routed_in, savings_by_team
from kobo.results.teams import stored_teams
from kobo.results.verdicts.agent_report import agent_report
from kobo.results.verdicts.report_notes import report_notes
from kobo.results.verdicts.report_sentences import with_estimates
from kobo.results.verdicts.verdict_tables import verdict_tables
from kobo.serving.published import Published

_TABLES = ("variant_report", "agent_changes", "context_leaders")


@dataclass(frozen=True)
class Report:
    """Rows of `agent_report`, `variant_report`, `agent_changes` and `context_leaders`, and what was asked.

    `variants` has the columns of `estimate_report` too.
    """

    agents: pd.DataFrame
    variants: pd.DataFrame
    changes: pd.DataFrame
    leaders: pd.DataFrame
    notes: list[str]
    context: dict[str, str]
    baseline: str | None
    # What routing would have saved, in a sentence for each team.
    routing: list[tuple[str, str]]


def build_report(
    published: Published, context: Mapping[str, object] | None = None, baseline: str | None = None
) -> Report:
    snapshot, scorer, context = published.snapshot, published.scorer, checked_context(context)
    questions = snapshot.table("questions")
    routing = [(team, str(savings)) for team, savings in savings_by_team(routed_in(snapshot, context))]
    # An earlier release did not publish all of these.
    if not context and baseline is None and ESTIMATE_REPORT.name in snapshot.files:
        agents, variants, changes, leaders = map(snapshot.table, ("agent_report", *_TABLES))
        variants = with_estimates(variants, snapshot.table(ESTIMATE_REPORT.name))
        notes = report_notes(snapshot, agents, questions)
        return Report(agents, variants, changes, leaders, notes, {}, None, routing)
    calls, graded, scores, credit = map(
        snapshot.table, ("calls", "graded_calls", "credibility_scores", "credit_by_agent")
    )
    if snapshot.is_of_an_earlier_release:
        calls = calls.assign(sample=None, is_undated=False, tags=None)
    if baseline is not None and baseline not in (known := calls["agent"].unique().tolist()):
        raise unknown_name("agent", baseline, known)
    if context:
        _require_calls_in(context, calls, questions)
        calls, graded = (rows[_is_in(context, rows, questions)] for rows in (calls, graded))
        questions = questions[questions["question"].isin(calls["question"])].reset_index(drop=True)
        scores = pd.DataFrame(
            [
                vars(scorer.credibility(agent, snapshot.computed_at, context))
                for agent in calls["agent"].unique()
            ]
        )
        # Credit is shared out over whole questions, and is not split by context.
        credit = credit.iloc[:0]
    if baseline is not None:
        if not (calls["agent"] == baseline).any():
            raise KoboError(f"{baseline} has no call in this context, so it cannot be the baseline.")
        calls, graded, scores = (
            rows[rows["agent"].isin(scorer.teammates(baseline))] for rows in (calls, graded, scores)
        )
    found = verdict_tables(
        calls, graded, questions, stored_teams(snapshot), snapshot.settings.report, baseline
    )
    agents = agent_report(calls, graded, questions, scores, credit, found.variant_report, scorer, baseline)
    notes = report_notes(snapshot, agents, questions)
    return Report(
        agents,
        with_estimates(found.variant_report, estimate_report(calls, questions, snapshot.settings)),
        found.agent_changes,
        found.context_leaders,
        notes,
        context,
        baseline,
        routing,
    )


def _values_of(name: str, calls: pd.DataFrame, questions: pd.DataFrame) -> pd.Series | None:
    if name not in CONTEXT_DIMENSIONS:
        return tag_columns(calls["tags"]).get(name)
    return questions[name].iloc[places_of(calls["question"], questions["question"])]


def _is_in(context: Mapping[str, str], calls: pd.DataFrame, questions: pd.DataFrame) -> np.ndarray:
    is_inside = np.ones(len(calls), bool)
    for name, value in context.items():
        values = _values_of(name, calls, questions)
        is_inside &= (
            values is not None and (values.astype("str").str.casefold() == value.casefold()).to_numpy()
        )
    return is_inside


def _require_calls_in(context: Mapping[str, str], calls: pd.DataFrame, questions: pd.DataFrame) -> None:
    for name, value in context.items():
        values = _values_of(name, calls, questions)
        if values is None or not values.count():
            used = [each for each in CONTEXT_DIMENSIONS if questions[each].count()] + [
                *tag_columns(calls["tags"])
            ]
            there_is = (
                f"These calls have: {listed(used)}." if used else "These calls have no context or tags."
            )
            raise KoboError(f"No call has a context or tag named {name!r}. {there_is}")
        if not _is_in({name: value}, calls, questions).any():
            raise unknown_name(name, value, values.dropna().unique().tolist())
    if not _is_in(context, calls, questions).any():
        raise KoboError("No call has all of this context at once.")
