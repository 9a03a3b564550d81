"""The table and the reliability diagram that compare stated and calibrated confidence with grades."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from kobo.results.expectations import Suite
from kobo.results.plotting import BLUE, GREY, RED, as_png, new_axes
from kobo.results.table import Column, Highlights, Table
from kobo.results.verdicts.metrics import TEAM
from kobo.scoring.forecasts.calibrators import brier_decomposition
from kobo.scoring.forecasts.metrics import calibration_error, confidence_bin
from kobo.settings import Settings

_KINDS = {"stated": "confidence", "calibrated": "calibrated"}

CALIBRATION_SUMMARY = Table(
    "calibration_summary",
    "ECE and the parts of the Brier score, before and after calibration.",
    [
        Column("scope", "str", "An agent's name, or team."),
        Column("scope_kind", "str", "agent or team."),
        Column("confidence", "str", "Which confidence is measured: stated or calibrated."),
        Column("n", int, "How many graded calls have both."),
        Column("ece", float, "The expected calibration error."),
        Column("brier", float, "The Brier score: miscalibration less discrimination plus uncertainty."),
        Column("miscalibration", float, "The part of the Brier score that perfect calibration would remove."),
        Column("discrimination", float, "How far confidence tells right calls from wrong ones."),
        Column("uncertainty", float, "The Brier score of always giving the base rate."),
    ],
    checks=Suite(required=["scope", "brier"], shares=["ece", "brier", "miscalibration"]),
    highlights=Highlights(
        figures={
            "ECE as stated": "max(ece) filter (scope_kind = 'team' and confidence = 'stated')",
            "ECE once calibrated": "max(ece) filter (scope_kind = 'team' and confidence = 'calibrated')",
        }
    ),
)


def calibration_summary(calibrated_calls: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """ECE and the parts of the Brier score before and after calibration, on the same calls."""
    graded = calibrated_calls[["agent", "grade", *_KINDS.values()]].dropna()
    scopes = [(TEAM, TEAM, graded)] if len(graded) else []
    scopes += [(str(agent), "agent", own) for agent, own in graded.groupby("agent")]
    rows = []
    for scope, scope_kind, calls in scopes:
        grade, size = calls["grade"].to_numpy(), np.array([float(len(calls))])
        for kind, column in _KINDS.items():
            forecast, level = calls[column].to_numpy(), settings.credibility.interval_level
            ece = calibration_error(
                np.zeros(len(calls), int), forecast, grade, size, settings.metrics.ece_bins, level
            )[0]
            rows.append((scope, scope_kind, kind, len(calls), ece[0], *brier_decomposition(forecast, grade)))
    return CALIBRATION_SUMMARY.frame(rows)


def plot_reliability(calibrated_calls: pd.DataFrame, settings: Settings) -> bytes | None:
    graded = calibrated_calls[["grade", *_KINDS.values()]].dropna()
    if graded.empty:
        return None
    forecasts = {kind: graded[column].to_numpy() for kind, column in _KINDS.items()}
    return reliability_of(forecasts, graded["grade"].to_numpy(), settings)


def reliability_of(forecasts: Mapping[str, np.ndarray], grade: np.ndarray, settings: Settings) -> bytes:
    """Draw a reliability diagram of one or two series of forecasts. The last is drawn in blue."""
    axes = new_axes("Reliability: how often calls were right at each confidence (area shows calls)", 5)
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=1, linestyle=":")
    bins = settings.metrics.ece_bins
    for (name, forecast), colour in zip(forecasts.items(), (RED, BLUE)[-len(forecasts) :], strict=True):
        binned = pd.DataFrame({"said": forecast, "right": grade}).groupby(confidence_bin(forecast, bins))
        means, areas = binned.mean(), 4 + 600 * binned.size() / len(grade)
        axes.plot(means["said"], means["right"], color=colour, linewidth=1, label=name)
        axes.scatter(means["said"], means["right"], areas, colour, alpha=0.6, clip_on=False)
    axes.set(xlabel="confidence", ylabel="share right", xlim=(0, 1), ylim=(0, 1))
    axes.legend(frameon=False, loc="upper left")
    return as_png(axes)
