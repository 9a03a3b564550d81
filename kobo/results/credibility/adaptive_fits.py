"""What the `adaptive` method has learned, as the two tables that carry it to the snapshot."""

import numpy as np
import pandas as pd

from kobo.results.frames import typed_frame
from kobo.scoring.credibility.adaptive_fit import EDGE, Effect, TeamModel
from kobo.scoring.credibility.running_sums import MOMENT
from kobo.scoring.credibility.team_level import Level

_LEVEL_COLUMNS = {"valid_from": MOMENT, "latest_call_at": MOMENT, "level": float, "lineup": float}
_EFFECT_COLUMNS = {"noise": float, "real_share": float, "spread": float}
_FIT_COLUMNS = {"fitted_at": MOMENT, "form_half_life_days": float, "effect": "str"} | _EFFECT_COLUMNS


def team_tables(team: TeamModel | None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`team_levels` and `adaptive_fits`."""
    if team is None:
        return typed_frame([], _LEVEL_COLUMNS), typed_frame([], _FIT_COLUMNS)
    when = {"fitted_at": team.fitted_at, "form_half_life_days": team.form_half_life_days}
    fits = [
        typed_frame(when | {"effect": name} | vars(each), _FIT_COLUMNS) for name, each in team.effects.items()
    ]
    levels = typed_frame(vars(team.level) | {"lineup": team.lineup}, _LEVEL_COLUMNS)
    return levels, pd.concat(fits, ignore_index=True)


def stored_team(levels: pd.DataFrame, fits: pd.DataFrame) -> TeamModel | None:
    if levels.empty:
        return None
    edges = fits[fits["effect"] == EDGE]
    return TeamModel(
        level=Level(*(levels[name].to_numpy() for name in ("valid_from", "latest_call_at", "level"))),
        lineup=levels["lineup"].to_numpy(),
        fitted_at=edges["fitted_at"].to_numpy(MOMENT),
        form_half_life_days=edges["form_half_life_days"].to_numpy(),
        effects={
            str(name): Effect(*np.array(rows[list(_EFFECT_COLUMNS)]).T)
            for name, rows in fits.groupby("effect")
        },
    )
