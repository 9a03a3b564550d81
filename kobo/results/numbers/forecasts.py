"""The warehouse's calls on number questions, as the statistics need them."""

import numpy as np
import orjson
import pandas as pd

from kobo.records.forecast_values import by_level
from kobo.results.positions import places_of
from kobo.scoring.numbers.losses import Losses
from kobo.scoring.numbers.panels import Forecast, as_one

LOSS_COLUMNS = ("loss", "error", "levels")


def is_number(questions: pd.DataFrame) -> np.ndarray:
    return (questions["kind"] == "number").to_numpy(bool)


def forecasts_in(calls: pd.DataFrame) -> list[Forecast]:
    """The forecast of each of these calls, which all have an estimate."""
    pairs = zip(calls["quantiles"].tolist(), calls["estimate"].tolist(), strict=True)
    return [by_level(orjson.loads(quantiles), estimate) for quantiles, estimate in pairs]


def one_forecast_per_agent(calls: pd.DataFrame) -> tuple[pd.DataFrame, list[Forecast]]:
    """The `place` and `agent` of each forecast, in that order, and the forecasts."""
    groups, forecasts = calls.groupby(["place", "agent"]), forecasts_in(calls)
    own: list[list[Forecast]] = [[] for _ in range(groups.ngroups)]
    for group, forecast in zip(groups.ngroup().tolist(), forecasts, strict=True):
        own[group].append(forecast)
    return groups.size().index.to_frame(index=False), list(map(as_one, own))


def loss_columns(calls: pd.DataFrame, questions: pd.DataFrame) -> dict[str, pd.Series]:
    """The columns of `Losses` for these calls, which are NaN for any that is not a graded estimate."""
    estimates = calls[calls["estimate"].notna() & calls["loss"].notna()]
    outcome = questions["outcome_value"].to_numpy(float)[
        places_of(estimates["question"], questions["question"])
    ]
    levels = estimates["quantiles"].astype("str").str.replace(r":[^,}]*", "", regex=True)
    # Small whole numbers, so that the mean over samples with the same levels is exactly their own.
    code = (pd.util.hash_pandas_object(levels, index=False) % 2**32).astype(float)
    columns = (estimates["loss"], (estimates["estimate"] - outcome).abs(), code)
    return {name: each.reindex(calls.index) for name, each in zip(LOSS_COLUMNS, columns, strict=True)}


def losses_of(rows: pd.DataFrame) -> Losses:
    """From rows that have LOSS_COLUMNS and `failed`."""
    return Losses(*(rows[name].to_numpy(float) for name in (*LOSS_COLUMNS, "failed")))
