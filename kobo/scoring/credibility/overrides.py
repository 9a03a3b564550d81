"""How often people overrule an agent, and what that costs its score."""

from dataclasses import dataclass

import numpy as np

from kobo.scoring.credibility.track_records import Reviews
from kobo.scoring.running_sums import RunningSums, days, ratio
from kobo.settings import OverrideSettings


@dataclass(frozen=True)
class Overrides:
    """The number of reviews, the override rate and the factor on the score, at each of several moments."""

    reviews: np.ndarray
    rate: np.ndarray
    factor: np.ndarray


def count_overrides(
    reviews: Reviews, moments: np.ndarray, settings: OverrideSettings, window_days: float | None = None
) -> Overrides:
    """Count the reviews and overrides in the window that ends at each of the ascending `moments`."""
    ages_out = reviews.reviewed_at + days(window_days or settings.window_days)
    recent = RunningSums(moments, reviews.counts_from, np.minimum(reviews.counts_until, ages_out))
    count = recent.total()
    rate = ratio(recent.total(reviews.is_override), count)
    factor = np.select(
        [count < settings.min_reviews, rate > settings.high_rate, rate > settings.moderate_rate],
        [1.0, settings.high_factor, settings.moderate_factor],
        default=1.0,
    )
    return Overrides(count, rate, factor)
