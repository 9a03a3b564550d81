"""Judging every team, for the four tables that come of it."""

from typing import NamedTuple

import pandas as pd

from kobo.results.table import Table
from kobo.results.verdicts.agent_changes import AGENT_CHANGES
from kobo.results.verdicts.attempts import NO_VARIANT
from kobo.results.verdicts.context_leaders import CONTEXT_LEADERS, leaders_in
from kobo.results.verdicts.judging import Judge
from kobo.results.verdicts.team_record import team_records
from kobo.results.verdicts.variant_report import VARIANT_REPORT, variants_of
from kobo.results.verdicts.verdict_history import VERDICT_HISTORY, history_of
from kobo.settings import ReportSettings

VERDICT_TABLES = (VARIANT_REPORT, VERDICT_HISTORY, AGENT_CHANGES, CONTEXT_LEADERS)


class VerdictTables(NamedTuple):
    variant_report: pd.DataFrame
    verdict_history: pd.DataFrame
    agent_changes: pd.DataFrame
    context_leaders: pd.DataFrame


def verdict_tables(
    calls: pd.DataFrame,
    graded_calls: pd.DataFrame,
    questions: pd.DataFrame,
    teams: pd.DataFrame,
    rules: ReportSettings,
    baseline: str | None = None,
) -> VerdictTables:
    """The report's verdict is the last of the history, so the two cannot disagree.

    `baseline` names an agent to take the place of the constant answers, in its own team.
    """
    parts = []
    for record in team_records(calls, questions, teams):
        judge = Judge(record, graded_calls, rules, baseline if baseline in record.agents else None)
        judged = judge.in_use_on(record.days)
        variants = variants_of(record, judged[judged["day"] == record.days[-1]], rules)
        parts.append(
            (variants, history_of(record, judged), judge.changes, leaders_in(record, variants, rules))
        )
    return VerdictTables(
        *(_joined(table, [each[n] for each in parts]) for n, table in enumerate(VERDICT_TABLES))
    )


def _joined(table: Table, parts: list[pd.DataFrame]) -> pd.DataFrame:
    rows = pd.concat([table.frame(each) for each in parts] or [table.frame([])], ignore_index=True)
    return (
        rows.assign(variant=rows["variant"].mask(rows["variant"] == NO_VARIANT))
        if "variant" in rows
        else rows
    )
