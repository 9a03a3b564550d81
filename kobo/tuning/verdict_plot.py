"""The plot of a tuning run against the settings that were in force: the held-out test, then the search."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from kobo.results.plotting import BLUE, GREY, RED, as_png, new_axes
from kobo.tracking.statuses import HELD_BACK, PROMOTED, REJECTED
from kobo.tuning.settings_contest import Judgement

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLOURS = {PROMOTED: BLUE, HELD_BACK: BLUE, REJECTED: RED}


def plot_verdict(
    title: str, result: str, judgement: Judgement | None, search_gains: Sequence[float], min_gain: float
) -> bytes:
    """Draw the held-out gain with its interval and, if there was a search, each trial's gain in it."""
    axes = new_axes(title, 3.8 if search_gains else 2.3)
    if search_gains:
        figure = axes.get_figure(root=True)
        assert figure is not None
        rows = figure.add_gridspec(2, 1)
        axes.set_subplotspec(rows[0])
        _draw_search(figure.add_subplot(rows[1]), search_gains)
    _draw_test(axes, judgement, _COLOURS.get(result, GREY), min_gain)
    return as_png(axes)


def _draw_test(axes: "Axes", judgement: Judgement | None, colour: str, min_gain: float) -> None:
    if judgement is None or np.isnan(judgement.low):
        why = "no trial beat the settings in force" if judgement is None else "too few later questions"
        axes.text(0.5, 0.5, f"No held-out test: {why}.", ha="center", transform=axes.transAxes)
        axes.set_axis_off()
        return
    gain, low, high = judgement.gain, judgement.low, judgement.high
    axes.plot([low, high], [0, 0], color=colour, linewidth=3)
    axes.scatter([gain], [0], 70, colour, zorder=3)
    axes.axvline(min_gain, color=GREY, linewidth=1, linestyle="--", label=f"least gain to win, {min_gain:g}")
    _frame(axes, f"The held-out test, which decides: {gain:+.4f} ({low:+.4f} to {high:+.4f})")


def _draw_search(axes: "Axes", gains: Sequence[float]) -> None:
    # These stay grey whatever the verdict: the best of many trials gains even by chance.
    axes.scatter(gains, np.zeros(len(gains)), 40, GREY, alpha=0.5, label="a trial")
    _frame(axes, "The search, on earlier questions. It only picks the trial to test")


def _frame(axes: "Axes", title: str) -> None:
    axes.axvline(0, color="black", linewidth=1, label="in force at the time")
    # Symmetric about no gain, so that the side of the line is what the eye sees first.
    reach = 1.1 * max(map(abs, axes.get_xlim()))
    axes.set(xlim=(-reach, reach), ylim=(-1, 1), yticks=[])
    axes.set_title(title, loc="left", fontsize=10)
    axes.set_xlabel("← worse          gain over the settings in force          better →", fontsize=9)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(labelsize=9)
    axes.legend(frameon=False, fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
