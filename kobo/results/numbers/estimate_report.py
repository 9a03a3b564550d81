"""The table of each agent's bias, its loss beside the median's, and whether its ranges hold."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from kobo.records.forecast_values import range_levels
from kobo.results.expectations import Suite
from kobo.results.interval_samples import sample_of
from kobo.results.numbers.forecasts import forecasts_in, one_forecast_per_agent
from kobo.results.positions import places_of
from kobo.results.table import Column, Highlights, Table
from kobo.scoring.means import Means, group_means
from kobo.scoring.numbers.losses import lead, loss_ratio, quantile_losses
from kobo.scoring.numbers.panels import panels
from kobo.scoring.running_sums import ratio
from kobo.settings import Settings

# The central ranges whose coverage is measured, in percent.
RANGES = (50, 80, 90, 95)
_SHARES = {
    "too_low": "The share of its estimates that were below the outcome.",
    "too_high": "The share that were above it.",
    **{
        f"coverage_{size}": f"How often its {size}% range held the outcome, if it gave one."
        for size in RANGES
    },
}
_AMOUNTS = {
    "mean_absolute_error": "How far its estimates were from the outcome, in the questions' own units.",
    "mean_loss": "Its mean loss, in the same units.",
}
_RELATIVE = "loss_vs_median"
_METRICS = {
    **_AMOUNTS,
    _RELATIVE: "Its typical loss as a multiple of that of the team's median, at the same levels.",
    **_SHARES,
}
ESTIMATE_REPORT = Table(
    "estimate_report",
    "Each variant's forecasts of numbers: its bias, its loss beside the median's, and how its ranges hold.",
    [
        Column("agent", "str", "The agent's name."),
        Column("variant", "str", "Its prompt or model version, if it has one."),
        Column("n", int, "How many of its forecasts have an outcome."),
        Column("typical_bias", float, "The median of its errors, each as a share of the outcome's size."),
        *(
            column
            for name, description in _METRICS.items()
            for column in (
                Column(name, float, description),
                Column(f"{name}_low", float, "The lower end of its interval."),
                Column(f"{name}_high", float, "The upper end of its interval."),
            )
        ),
    ],
    key=["agent", "variant"],
    checks=Suite(required=["agent"], shares=list(_SHARES), finite=[*_AMOUNTS, _RELATIVE]),
    highlights=Highlights(order=f"{_RELATIVE}, n desc"),
)


def estimate_report(calls: pd.DataFrame, questions: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    figures = estimate_figures(calls, questions)
    if figures.empty:
        return ESTIMATE_REPORT.frame([])
    groups = figures.groupby(["agent", "variant"], dropna=False)
    table = groups.agg(n=("place", "size"), typical_bias=("bias", "median")).reset_index()
    sample = sample_of(figures, groups.ngroup().to_numpy(), len(table), questions)
    for rows in estimate_metrics(figures, lambda values: group_means(sample, values), settings):
        name = rows["metric"].iloc[0]
        table[[name, f"{name}_low", f"{name}_high"]] = rows[["value", "low", "high"]].to_numpy()
    return ESTIMATE_REPORT.frame(table)


def estimate_figures(calls: pd.DataFrame, questions: pd.DataFrame) -> pd.DataFrame:
    """A row for each question, agent and variant that forecast a number whose outcome is known.

    It has a column for each metric, which is the mean of its samples, and those that `sample_of` needs.
    """
    calls = calls[calls["estimate"].notna() & calls["loss"].notna()].reset_index(drop=True)
    calls = calls.assign(place=places_of(calls["question"], questions["question"]))
    outcome = questions["outcome_value"].to_numpy(float)[calls["place"]]
    error, forecasts = calls["estimate"].to_numpy(float) - outcome, forecasts_in(calls)
    figures = {
        "bias": ratio(error, np.abs(outcome)),
        "mean_absolute_error": np.abs(error),
        "mean_loss": calls["loss"],
        _RELATIVE: _leads_over_median(calls, outcome),
        "too_low": (error < 0) * 1.0,
        "too_high": (error > 0) * 1.0,
    }
    for size in RANGES:
        ends = range_levels(size / 100)
        low, high = (np.array([each.get(level, np.nan) for each in forecasts]) for level in ends)
        figures[f"coverage_{size}"] = np.where(
            np.isnan(low + high), np.nan, (low <= outcome) & (outcome <= high)
        )
    key = ["place", "agent", "variant"]
    groups = calls[[*key, "made_at"]].assign(**figures).groupby(key, dropna=False, as_index=False)
    rows = groups.agg({"made_at": "min"} | dict.fromkeys(figures, "mean"))
    return rows.assign(share=1 / rows.groupby(["place", "agent"])["place"].transform("size"))


def estimate_metrics(
    figures: pd.DataFrame, means_of: Callable[[np.ndarray], Means], settings: Settings
) -> Iterator[pd.DataFrame]:
    """For each metric, a frame of metric, value, low, high and n, with a row for each group of `means_of`."""
    level = settings.credibility.interval_level
    for name in _METRICS:
        means = means_of(figures[name].to_numpy(float))
        if name in _AMOUNTS:
            value, (low, high) = (
                means.mean,
                np.maximum(means.interval(level, settings.report.min_observations), 0),
            )
        elif name == _RELATIVE:
            value, high, low = (
                np.array([*map(loss_ratio, each)])
                for each in (means.mean, *means.bounded_interval(level, -1, 1))
            )
        else:
            value, (low, high) = means.mean.clip(0, 1), means.bounded_interval(level, 0, 1)
        yield pd.DataFrame({"metric": name, "value": value, "low": low, "high": high, "n": means.n})


def _leads_over_median(calls: pd.DataFrame, outcome: np.ndarray) -> np.ndarray:
    """Each call's lead over the team's median at the call's own levels, or NaN where it had no teammate."""
    voices, by_agent = one_forecast_per_agent(calls)
    medians = {
        place: dict(zip(panel.levels.tolist(), values, strict=True))
        for panel in panels(voices["place"].to_numpy(), by_agent)
        if panel.rows.shape[1] > 1
        for place, values in zip(panel.questions.tolist(), panel.median.tolist(), strict=True)
    }
    cells = [
        (row, level, value, medians[place].get(level, np.nan))
        for row, (place, forecast) in enumerate(
            zip(calls["place"].tolist(), forecasts_in(calls), strict=True)
        )
        if place in medians
        for level, value in forecast.items()
    ]
    table = np.reshape(cells, (-1, 4))
    rows, levels, own, of_median = table[~np.isnan(table[:, 3])].T
    rows = rows.astype(int)
    losses = [
        np.bincount(rows, quantile_losses(each, levels, outcome[rows]), len(calls))
        for each in (own, of_median)
    ]
    return np.where(np.bincount(rows, minlength=len(calls)) > 0, lead(*losses), np.nan)
