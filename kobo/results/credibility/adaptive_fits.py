"""The two tables that store what the `adaptive` method has learned about each team."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from kobo.results.expectations import Suite
from kobo.results.table import Column, Highlights, Table
from kobo.results.teams import TEAM_COLUMN, TEAMS
from kobo.scoring.credibility.adaptive_fit import EDGE, EffectPrior, TeamModel
from kobo.scoring.credibility.team_level import TeamLevel
from kobo.scoring.running_sums import MOMENT
from kobo.warehouse.snapshot import Snapshot

TEAM_LEVELS = Table(
    "team_levels",
    "How often each team's recent calls were right, at each moment that a grade arrived.",
    [
        TEAM_COLUMN,
        Column("valid_from", MOMENT, "When a grade arrived or changed."),
        Column("latest_call_at", MOMENT, "When the latest call graded by then was made."),
        Column("level", float, "The team's recent accuracy."),
        Column("lineup", float, "The mean edge over their peers of the agents that made the recent calls."),
    ],
    checks=Suite(required=["team", "valid_from", "level", "lineup"], shares=["level"]),
    highlights=Highlights(order="valid_from desc", figures={"team level": "arg_max(level, valid_from)"}),
)
ADAPTIVE_FITS = Table(
    "adaptive_fits",
    "What the adaptive method had learned of each team at each of its fits.",
    [
        TEAM_COLUMN,
        Column("fitted_at", MOMENT, "When the fit was made, from the grades known by then."),
        Column("form_half_life_days", float, "The half-life with which an agent's recent form fades."),
        Column(
            "effect", "str", "The kind of difference that this prior shrinks, such as edge, form or regime."
        ),
        Column("noise", float, "The variance of a single call."),
        Column("real_share", float, "The prior chance that such a difference is real."),
        Column("spread", float, "The prior's spread of the real differences."),
    ],
    checks=Suite(required=["team", "noise", "spread"], shares=["real_share"]),
    highlights=Highlights(order="fitted_at desc"),
)


def team_tables(models: Mapping[str, TeamModel]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Build `team_levels` and `adaptive_fits` from each team's model, by the team's name."""
    levels, fits = [], []
    for team, model in models.items():
        levels.append(
            vars(model.level) | {"team": np.full(len(model.lineup), team, object), "lineup": model.lineup}
        )
        when = {"fitted_at": model.fitted_at, "form_half_life_days": model.form_half_life_days}
        for effect, prior in model.effects.items():
            names = {"team": team, "effect": effect}
            repeated = {column: np.full(len(model.fitted_at), name, object) for column, name in names.items()}
            fits.append(repeated | when | vars(prior))
    return _stacked(TEAM_LEVELS, levels), _stacked(ADAPTIVE_FITS, fits)


def _stacked(table: Table, parts: list[dict[str, np.ndarray]]) -> pd.DataFrame:
    """One frame from parts that have every column. A frame for each part would be slow for many teams."""
    if not parts:
        return table.frame([])
    return table.frame({name: np.concatenate([part[name] for part in parts]) for name in table.column_names})


def stored_model(snapshot: Snapshot, team: str) -> TeamModel | None:
    """Rebuild a team's model from those two tables, or return None if none of its calls has a grade."""
    # An earlier release fitted one model to everyone, and named no team.
    own = {"team": team} if TEAMS.name in snapshot.files else {}
    levels, fits = (snapshot.table(table.name, None, **own) for table in (TEAM_LEVELS, ADAPTIVE_FITS))
    if levels.empty:
        return None
    edges = fits[fits["effect"] == EDGE]
    return TeamModel(
        level=TeamLevel(*(levels[name].to_numpy() for name in ("valid_from", "latest_call_at", "level"))),
        lineup=levels["lineup"].to_numpy(),
        fitted_at=edges["fitted_at"].to_numpy(MOMENT),
        form_half_life_days=edges["form_half_life_days"].to_numpy(),
        effects={
            str(name): EffectPrior(*np.array(rows[["noise", "real_share", "spread"]]).T)
            for name, rows in fits.groupby("effect")
        },
    )
