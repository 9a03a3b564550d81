"""The `skill` game on number questions, which rests on the calls' losses."""

import numpy as np
import pandas as pd

from kobo.results.credit.games import GameResult
from kobo.results.numbers.forecasts import loss_columns, losses_of
from kobo.scoring.numbers.losses import mean_leads


def play_numbers(graded: pd.DataFrame, weight: np.ndarray) -> GameResult:
    """A coalition is worth its members' weighted leads over their teammates.

    Nobody can forecast a number uniformly, so the teammates take that place. The game is a plain sum: each
    Shapley value is the player's own term, and no pair interacts. `graded` has LOSS_COLUMNS.
    """
    place, member = graded["place"].to_numpy(), graded["member"].to_numpy()
    lead = mean_leads(losses_of(graded.assign(failed=0)), place, member, np.ones(len(place)))
    pairs = pd.DataFrame(np.empty((0, 5), int), columns=["account", "one", "other", "total", "n"])
    return GameResult(weight * np.nan_to_num(lead), np.zeros(len(place)), pairs)


def with_losses(
    players: pd.DataFrame, calls: pd.DataFrame, questions: pd.DataFrame, key: list[str]
) -> pd.DataFrame:
    """`players`, each with LOSS_COLUMNS: the means over the graded `calls` that have its `key`."""
    calls = calls[calls["estimate"].notna()]
    losses = (
        calls[key].assign(**loss_columns(calls, questions)).groupby(key, dropna=False, as_index=False).mean()
    )
    return players.drop(columns="loss", errors="ignore").merge(losses, on=key).dropna(subset="loss")
