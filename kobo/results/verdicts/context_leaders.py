"""The table of who leads each team in each context, and where the order of agents clearly changes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from kobo.records.context import CONTEXT_DIMENSIONS
from kobo.results.credibility.track_records import tag_columns
from kobo.results.expectations import Suite
from kobo.results.table import Column, Highlights, Table
from kobo.results.verdicts.head_to_head import leads_over
from kobo.results.verdicts.periods import periods_today
from kobo.results.verdicts.team_record import TeamRecord
from kobo.scoring.evidence import log_evidence_by_series
from kobo.scoring.verdicts import evidence_needed
from kobo.settings import ReportSettings

# These bound the work, and the number of comparisons among which the chance of a false finding is shared.
_TOP_AGENTS = 12
_COMMONEST_VALUES = 40
CONTEXT_LEADERS = Table(
    "context_leaders",
    "Who leads each team in each context, of its twelve best agents, and where the order clearly changes.",
    [
        Column("team", "str", "The team."),
        Column("dimension", "str", "A dimension of context, or a tag."),
        Column("value", "str", "Its value, in lower case if it is spelled in several ways."),
        Column("n", int, "How many questions have it."),
        Column("leader", "str", "Who has done best on them so far, which may be luck."),
        Column(
            "riser", "str", "An agent that here clearly beats one that ranks above it overall, if any does."
        ),
        Column("overtaken", "str", "The highest agent that it clearly beats here."),
        Column("lead", float, "By how much, in accuracy, Brier score or loss."),
    ],
    key=["team", "dimension", "value"],
    checks=Suite(required=["leader"], counts=["n"]),
    highlights=Highlights(order="riser is null, n desc"),
)


def leaders_in(record: TeamRecord, variants: pd.DataFrame, rules: ReportSettings) -> pd.DataFrame:
    """A team's rows of `context_leaders`, given its rows of `variant_report` by series."""
    top = variants[variants["standing"].notna()].sort_values("rank").head(_TOP_AGENTS)
    rows = record.rows.assign(period=periods_today(record.rows, record.questions, rules))
    rows = rows[rows["series"].isin(top.index)]
    rows = rows.assign(rank=top.index.get_indexer(rows["series"]))
    cuts = dict(_cuts(rows, record.questions, rules)) if len(top) > 1 else {}
    if not cuts:
        return CONTEXT_LEADERS.frame([])
    contexts = sum(len(values.categories) for values in cuts.values())
    needed = float(evidence_needed(contexts * len(top) * (len(top) - 1) // 2, rules))
    leads = [leads_over(rows, rows[rows["rank"] == rank]) for rank in range(len(top))]
    found = [
        {"team": record.name, "dimension": dimension} | each
        for dimension, values in cuts.items()
        for each in _leaders(rows, values, leads, top["agent"].tolist(), needed, rules)
    ]
    return CONTEXT_LEADERS.frame(found)


def _cuts(
    rows: pd.DataFrame, questions: pd.DataFrame, rules: ReportSettings
) -> Iterator[tuple[str, pd.Categorical]]:
    """Each dimension or tag that splits the rows, with its common values."""
    columns = {
        name: questions[name].iloc[rows["place"]] for name in CONTEXT_DIMENSIONS if questions[name].count()
    }
    for name, column in (columns | tag_columns(rows["tags"])).items():
        values = column.astype("str").set_axis(rows.index)
        folded = values.str.casefold()
        values = values.where(values.groupby(folded).transform("nunique") == 1, folded)
        sizes = rows["place"].groupby(values).nunique().nlargest(_COMMONEST_VALUES)
        sizes = sizes[sizes.between(rules.min_observations, rows["place"].nunique() - 1)]
        if len(sizes):
            yield name, pd.Categorical(values.where(values.isin(sizes.index)), sizes.index)


def _leaders(
    rows: pd.DataFrame,
    values: pd.Categorical,
    leads: list[np.ndarray],
    agents: list[str],
    needed: float,
    rules: ReportSettings,
) -> Iterator[dict[str, Any]]:
    is_inside, shape = values.codes >= 0, (len(values.categories), len(agents))
    cell, cells = (
        (values.codes.astype(int) * len(agents) + rows["rank"].to_numpy())[is_inside],
        shape[0] * shape[1],
    )
    period = rows["period"].to_numpy()[is_inside]
    # Each is by value, agent and rival.
    evidence, mean, shared = (np.zeros((*shape, len(agents))) for _ in range(3))
    for rival, lead in enumerate(leads):
        evidence[..., rival] = log_evidence_by_series(
            cell, cells, period, lead[is_inside], rules.bets
        ).reshape(shape)
        figures = (
            pd.Series(lead[is_inside]).groupby(cell).agg(["mean", "count"]).reindex(range(cells)).fillna(0)
        )
        mean[..., rival], shared[..., rival] = (figures[name].to_numpy().reshape(shape) for name in figures)
    sizes = rows["place"].groupby(values, observed=False).nunique()
    for code, value in enumerate(values.categories):
        met = shared[code] * ~np.eye(len(agents), dtype=bool)
        if met.max() < rules.min_observations:
            continue
        edge = (mean[code] * met).sum(axis=1) / np.maximum(met.sum(axis=1), 1)
        leader = np.where(met.max(axis=1) >= rules.min_observations, edge.round(9), -np.inf).argmax()
        found = {"value": value, "n": sizes[value], "leader": agents[leader]}
        rivals, risers = np.nonzero(np.tril(evidence[code] >= needed, -1).T)
        if len(risers):
            rival, above_it = rivals[0], risers[rivals == rivals[0]]
            riser = above_it[mean[code, above_it, rival].argmax()]
            found |= {"riser": agents[riser], "overtaken": agents[rival], "lead": mean[code, riser, rival]}
        yield found
