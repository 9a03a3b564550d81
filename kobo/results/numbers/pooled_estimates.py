"""The table of the team's forecast of each number, and that of the weights which its pool has learned."""

import numpy as np
import pandas as pd

from kobo.results.expectations import Suite
from kobo.results.forecasts.polls import timeline_for
from kobo.results.numbers.forecasts import one_forecast_per_agent
from kobo.results.positions import places_of
from kobo.results.table import Column, Highlights, Table
from kobo.results.teams import TEAM_COLUMN, team_by_agent
from kobo.scoring.numbers.panels import Panel, panels
from kobo.scoring.numbers.weights import scale_free_losses, walk_records, weights_from
from kobo.scoring.running_sums import TICKS_A_DAY, as_ticks
from kobo.settings import NumberSettings

_LOSS = "sum(abs(outcome - {0}) * if(outcome < {0}, 1 - level, level))"
POOLED_ESTIMATES = Table(
    "pooled_estimates",
    "The team's forecast for each number question, as quantiles. The agents' weights come only "
    "from outcomes that were known when the question was asked.",
    [
        Column("question", "str", "The question's id.", is_promised=True),
        Column(
            "level",
            float,
            "The quantile's level, such as 0.1. There is a row for each level that any call gave. Level "
            "0.5 is the team's estimate.",
            is_promised=True,
        ),
        Column("value", float, "The pooled quantile at that level.", is_promised=True),
        Column("median", float, "The median of the agents' values, for comparison."),
        Column("calls", int, "How many agents' calls were pooled."),
        Column("outcome", float, "What turned out true. Empty while the question is open."),
    ],
    key=["question", "level"],
    checks=Suite(required=["question", "level", "value"], finite=["value"], shares=["level"]),
    highlights=Highlights(
        order="rowid desc",
        figures={"loss over the median's": f"{_LOSS.format('value')} / nullif({_LOSS.format('median')}, 0)"},
    ),
)
ESTIMATE_WEIGHTS = Table(
    "estimate_weights",
    "What the pool of numbers knows of each agent today.",
    [
        TEAM_COLUMN,
        Column("agent", "str", "The agent's name."),
        Column("questions", float, "How many settled questions it shared with others. Old ones count less."),
        Column("relative_loss", float, "Its loss on them over the median's, scaled and shrunk."),
        Column("weight", float, "Its share of the pool, were the whole team to answer."),
    ],
    key=["agent"],
    checks=Suite(required=["relative_loss"], finite=["relative_loss"], shares=["weight"]),
    highlights=Highlights(order="team, weight desc"),
)


def estimate_tables(
    calls: pd.DataFrame,
    questions: pd.DataFrame,
    versions: pd.DataFrame,
    teams: pd.DataFrame,
    settings: NumberSettings,
) -> list[pd.DataFrame]:
    """Build `pooled_estimates` and `estimate_weights`. `versions` is `graded_call_versions`."""
    calls = calls[calls["estimate"].notna() & calls["state"].isin(("graded", "open"))]
    pools, weights = [POOLED_ESTIMATES.frame([])], [ESTIMATE_WEIGHTS.frame([])]
    for team, own in calls.groupby(calls["agent"].map(team_by_agent(teams))):
        asked = questions[places_of(questions["question"], own["question"]) >= 0].reset_index(drop=True)
        own = own.assign(place=places_of(own["question"], asked["question"]))
        pooled, learned = _pool_team(own, asked, versions, settings)
        pools.append(POOLED_ESTIMATES.frame(pooled))
        weights.append(ESTIMATE_WEIGHTS.frame(learned.assign(team=team)))
    return [pd.concat(parts, ignore_index=True) for parts in (pools, weights)]


def _pool_team(
    calls: pd.DataFrame, questions: pd.DataFrame, versions: pd.DataFrame, settings: NumberSettings
) -> tuple[pd.DataFrame, pd.DataFrame]:
    voices, forecasts = one_forecast_per_agent(calls)
    place, (agent, agents) = voices["place"].to_numpy(), pd.factorize(voices["agent"], sort=True)
    is_graded = np.bincount(calls["place"], calls["loss"].notna()) > 0
    outcome = questions["outcome_value"].where(is_graded).to_numpy(float)
    timeline, _, known_at = timeline_for(
        questions["question"], calls["place"].to_numpy(), calls, is_graded, versions
    )
    laid_out, losses = list(panels(place, forecasts)), np.empty((2, len(place)))
    for panel in laid_out:
        losses[:, panel.rows] = scale_free_losses(panel, np.nan_to_num(outcome[panel.questions]))
    then, record = walk_records(place, agent, losses, timeline, as_ticks(known_at) / TICKS_A_DAY, settings)
    rows = pd.concat([_rows_of(panel, weights_from(then[panel.rows], settings)) for panel in laid_out])
    rows = rows.dropna().sort_values(["place", "level"])
    place = rows["place"].to_numpy()
    learned = pd.DataFrame(
        {"agent": agents, **vars(record), "weight": weights_from(record.relative_loss, settings)}
    )
    return rows.assign(question=questions["question"].array[place], outcome=outcome[place]), learned


def _rows_of(panel: Panel, weights: np.ndarray) -> pd.DataFrame:
    count = len(panel.levels)
    return pd.DataFrame(
        {
            "place": panel.questions.repeat(count),
            "level": np.tile(panel.levels, len(panel.questions)),
            "value": panel.pooled(weights).ravel(),
            "median": panel.median.ravel(),
            "calls": (~panel.has_slipped).sum(axis=1).repeat(count),
        }
    )
