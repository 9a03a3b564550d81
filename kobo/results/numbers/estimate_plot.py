"""The plot of each agent's bias, loss and ranges, from the rows of `eval_metrics` about numbers."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from kobo.results.numbers.estimate_report import RANGES
from kobo.results.plotting import (
    BLUE,
    GREY,
    MOST_AGENTS,
    RED,
    as_png,
    axes_for_agents,
    name_rows,
    side_by_side,
)
from kobo.settings import Settings

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_RANGES_SHOWN = 2


def plot_estimates(eval_metrics: pd.DataFrame, settings: Settings) -> bytes | None:
    by_metric = {
        str(name): rows.set_index("scope")
        for name, rows in eval_metrics[eval_metrics["scope_kind"] == "agent"].groupby("metric")
    }
    if "too_low" not in by_metric:
        return None
    agents = by_metric["too_low"].nlargest(MOST_AGENTS, "n").index
    # Each panel's metric, what it should be, and its label.
    panels = [("too_low", 0.5, "Estimates too low")]
    if "loss_vs_median" in by_metric:
        agents = by_metric["loss_vs_median"]["value"].reindex(agents).sort_values().index
        panels.insert(0, ("loss_vs_median", 1, "Loss over the median's"))
    sizes = [size for size in RANGES if f"coverage_{size}" in by_metric][:_RANGES_SHOWN]
    panels += [(f"coverage_{size}", size / 100, f"{size}% range held") for size in sizes]
    title = (
        f"Forecasts of numbers, with {settings.credibility.interval_level * 100:g}% intervals. "
        "Grey cannot be told from the line"
    )
    first = axes_for_agents(title, len(agents), len(by_metric["too_low"]), extra_inches=0.2)
    name_rows(first, agents.tolist())
    for axes, (name, ideal, label) in zip(side_by_side(first, len(panels)), panels, strict=True):
        _draw(axes, by_metric[name].reindex(agents), ideal, is_share=name != "loss_vs_median")
        axes.set_xlabel(label, fontsize=9)
    return as_png(first)


def _draw(axes: "Axes", rows: pd.DataFrame, ideal: float, is_share: bool) -> None:
    colours = np.select([rows["low"] > ideal, rows["high"] < ideal], [RED, RED if is_share else BLUE], GREY)
    axes.hlines(range(len(rows)), rows["low"], rows["high"], color=colours.tolist(), linewidth=1)
    axes.scatter(rows["value"], range(len(rows)), s=14, color=colours.tolist())
    axes.axvline(ideal, color="black", linewidth=0.6)
    axes.grid(axis="y", alpha=0.2)
    if is_share:
        axes.set_xlim(-0.05, 1.05)
        axes.set_xticks([0, 0.5, 1], ["0", "50%", "100%"])
    else:
        axes.set_xlim(0, 1.2 * max(rows["value"].fillna(1).max(), 1.5))
