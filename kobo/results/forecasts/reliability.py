"""How far stated and calibrated confidence can be relied on: figures and pictures."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from kobo.results.frames import typed_frame
from kobo.results.plotting import BLUE, GREY, RED, as_png, new_axes, readable
from kobo.results.verdicts.metrics import TEAM
from kobo.scoring.forecasts.calibrators import brier_decomposition
from kobo.scoring.forecasts.metrics import calibration_error
from kobo.settings import Settings

_KINDS = {"stated": "confidence", "calibrated": "calibrated"}
_PARTS = ("brier", "miscalibration", "discrimination", "uncertainty")
_COLUMNS = {"scope": "str", "scope_kind": "str", "confidence": "str", "n": int, "ece": float} | dict.fromkeys(
    _PARTS, float
)
_MOST_DOMAINS = 8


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
    return typed_frame(rows, _COLUMNS)


def reliability_diagram(calibrated_calls: pd.DataFrame, settings: Settings) -> bytes | None:
    graded = calibrated_calls[["grade", *_KINDS.values()]].dropna()
    if graded.empty:
        return None
    forecasts = {kind: graded[column].to_numpy() for kind, column in _KINDS.items()}
    return reliability_of(forecasts, graded["grade"].to_numpy(), settings)


def reliability_of(forecasts: Mapping[str, np.ndarray], grade: np.ndarray, settings: Settings) -> bytes:
    """One or two series, of which the last is drawn in blue."""
    axes = new_axes("Reliability: how often calls were right at each confidence (area shows calls)", 5)
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=1, linestyle=":")
    bins = settings.metrics.ece_bins
    for (name, forecast), colour in zip(forecasts.items(), (RED, BLUE)[-len(forecasts) :], strict=True):
        binned = pd.DataFrame({"said": forecast, "right": grade}).groupby(
            np.minimum((forecast * bins).astype(int), bins - 1)
        )
        means, areas = binned.mean(), 4 + 600 * binned.size() / len(grade)
        axes.plot(means["said"], means["right"], color=colour, linewidth=1, label=name)
        axes.scatter(means["said"], means["right"], areas, colour, alpha=0.6, clip_on=False)
    axes.set(xlabel="confidence", ylabel="share right", xlim=(0, 1), ylim=(0, 1))
    axes.legend(frameon=False, loc="upper left")
    return as_png(axes)


def coverage_and_error(abstention_curve: pd.DataFrame, settings: Settings) -> bytes | None:
    if abstention_curve.empty:
        return None
    axes = new_axes("The trade between answering more calls and being wrong (shaded up to the bound)", 4.5)
    largest = abstention_curve.groupby("domain")["questions"].max().nlargest(_MOST_DOMAINS).index
    lines = []
    for domain in largest:
        own = abstention_curve[
            (abstention_curve["domain"] == domain)
            & (abstention_curve["questions"] >= settings.abstention.min_questions)
        ]
        lines += axes.plot(own["coverage"], own["error"], marker=".")
        axes.fill_between(
            own["coverage"], own["error"], own["error_bound"], color=lines[-1].get_color(), alpha=0.15
        )
    lines.append(axes.axhline(settings.abstention.alpha, color=GREY, linewidth=1, linestyle=":"))
    legend = axes.legend(
        lines, [*(readable(domain) or "no domain" for domain in largest), "α"], frameon=False
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    axes.set(xlabel="share of calls answered", ylabel="share of those wrong", xlim=(0, 1), ylim=(0, None))
    return as_png(axes)
