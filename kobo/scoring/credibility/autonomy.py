"""The autonomy score, which decides how far an agent may act alone on one type of task."""

from dataclasses import dataclass

import numpy as np

from kobo.scoring.intervals import wilson_interval
from kobo.scoring.running_sums import DAY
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
    # The lower end of the Wilson interval for the approval rate.
    low: float
    n: int
    # The penalty, not yet repaid, for errors that were found after approval.
    debt: float
    tier: str


def autonomy(
    reviewed_at: np.ndarray,
    values: np.ndarray,
    found_at: np.ndarray,
    severities: np.ndarray,
    settings: AutonomySettings,
) -> Autonomy:
    """Score an agent from its reviews, and from the errors found in work that had been approved.

    `values` are the reviews' VERDICT_VALUES, of which any above zero is an approval. The score is their
    exponentially decayed mean, minus a penalty for each error, which later approvals repay. A tier needs both
    the score and the lower bound on the approval rate to reach its threshold.
    """
    is_approval = values > 0
    repaid = np.minimum(
        ((reviewed_at > found_at[:, None]) & is_approval).sum(axis=1) / _APPROVALS_TO_REPAY, 1
    )
    debt = float(_PENALTY * severities @ (1 - repaid))
    if not len(values):
        return Autonomy(0 - debt, 0.0, 0, debt, TIERS[0])
    # Measure ages from the latest review. That gives the same mean, and the weights cannot all underflow.
    weights = np.exp(-settings.decay_per_day * ((reviewed_at.max() - reviewed_at) / DAY))
    score = float(np.average(values, weights=weights)) - debt
    low = float(
        wilson_interval(np.average(is_approval, weights=weights), weights.sum() ** 2 / (weights**2).sum())[0]
    )
    cleared = sum(min(score, low) >= threshold for threshold in settings.tier_thresholds)
    return Autonomy(
        score, low, len(values), debt, TIERS[cleared if len(values) >= settings.min_reviews else 0]
    )
