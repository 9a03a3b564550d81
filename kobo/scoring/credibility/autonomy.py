"""How far an agent may act alone on one type of task."""

from dataclasses import dataclass

import numpy as np

from kobo.scoring.credibility.running_sums import DAY
from kobo.scoring.intervals import wilson_interval
from kobo.settings import AutonomySettings

TIERS = ("human_gate", "notify", "auto", "full")
VERDICT_VALUES = {
    "approved": 1.0,
    "minor_revision": 0.5,
    "major_revision": 0.0,
    "rejected": -0.5,
    "overridden": -0.5,
}
SEVERITIES = {"minor": 0.1, "major": 0.3, "critical": 0.8}
_PENALTY, _APPROVALS_TO_REPAY = 2, 5


@dataclass(frozen=True)
class Autonomy:
    score: float
    # The lower bound on the approval rate.
    low: float
    n: int
    # What errors found after approval still cost.
    debt: float
    tier: str


def autonomy(
    reviewed_at: np.ndarray,
    values: np.ndarray,
    found_at: np.ndarray,
    severities: np.ndarray,
    settings: AutonomySettings,
) -> Autonomy:
    """A value above zero is an approval."""
    is_approval = values > 0
    repaid = np.minimum(
        ((reviewed_at > found_at[:, None]) & is_approval).sum(axis=1) / _APPROVALS_TO_REPAY, 1
    )
    debt = float(_PENALTY * severities @ (1 - repaid))
    if not len(values):
        return Autonomy(0 - debt, 0.0, 0, debt, TIERS[0])
    # Ages are taken from the latest review, which changes no ratio and cannot underflow.
    weights = np.exp(-settings.decay_per_day * ((reviewed_at.max() - reviewed_at) / DAY))
    score = float(np.average(values, weights=weights)) - debt
    low = float(
        wilson_interval(np.average(is_approval, weights=weights), weights.sum() ** 2 / (weights**2).sum())[0]
    )
    cleared = sum(min(score, low) >= threshold for threshold in settings.tier_thresholds)
    return Autonomy(
        score, low, len(values), debt, TIERS[cleared if len(values) >= settings.min_reviews else 0]
    )
