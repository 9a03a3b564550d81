"""The two tables that store what the `adaptive` method has learned about the team."""

import numpy as np
import pandas as pd

from kobo.results.expectations import Suite
from kobo.results.table import Column, Highlights, Table
from kobo.scoring.credibility.adaptive_fit import EDGE, EffectPrior, TeamModel
from kobo.scoring.credibility.team_level import TeamLevel
from kobo.scoring.running_sums import MOMENT

TEAM_LEVELS = Table(
    "team_levels",
    "How often the team's recent calls were right, at each moment that a grade arrived.",
    [
        Column("valid_from", MOMENT, "When a grade arrived or changed."),
        Column("latest_call_at", MOMENT, "When the latest call graded by then was made."),
        Column("level", float, "The team's recent accuracy."),
        Column("lineup", float, "The mean edge over their peers of the agents that made the recent calls."),
    ],
    checks=Suite(required=["valid_from", "level", "lineup"], shares=["level"]),
    highlights=Highlights(order="valid_from desc", figures={"team level": "arg_max(level, valid_from)"}),
)
ADAPTIVE_FITS = Table(
    "adaptive_fits",
    "What the adaptive method had learned of the team at each of its fits.",
    [
        Column("fitted_at", MOMENT, "When the fit was made, from the grades known by then."),
        Column("form_half_life_days", float, "The half-life with which an agent's recent form fades."),
        Column(
            "effect", "str", "The kind of difference that this prior shrinks, such as edge, form or regime."
        ),
        Column("noise", float, "The variance of a single call."),
        Column("real_share", float, "The prior chance that such a difference is real."),
        Column("spread", float, "The prior's spread of the real differences."),
    ],
    checks=Suite(required=["noise", "spread"], shares=["real_share"]),
    highlights=Highlights(order="fitted_at desc"),
)


def team_tables(team: TeamModel | None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Build `team_levels` and `adaptive_fits`. Both are empty if there is no model yet."""
    if team is None:
        return TEAM_LEVELS.frame([]), ADAPTIVE_FITS.frame([])
    when = {"fitted_at": team.fitted_at, "form_half_life_days": team.form_half_life_days}
    fits = [ADAPTIVE_FITS.frame(when | {"effect": name} | vars(each)) for name, each in team.effects.items()]
    levels = TEAM_LEVELS.frame(vars(team.level) | {"lineup": team.lineup})
    return levels, pd.concat(fits, ignore_index=True)


def stored_team(levels: pd.DataFrame, fits: pd.DataFrame) -> TeamModel | None:
    """Rebuild the team's model from those two tables, or return None if they are empty."""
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
