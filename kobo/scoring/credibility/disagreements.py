"""When credibility is enough to settle something without asking a person."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc

from kobo.scoring.credibility.track_records import Credibility
from kobo.settings import ResolutionSettings


def more_credible(one: Credibility, other: Credibility, settings: ResolutionSettings) -> Credibility | None:
    """Return the side that prevails in a disagreement, or None if a person must decide."""
    if one.score is None or other.score is None:
        return None
    half_widths = _half_width(one) + _half_width(other)
    if not is_clear_gap(one.score - other.score, half_widths, min(one.n, other.n), settings):
        return None
    return one if one.score > other.score else other


def is_clear_gap(
    gap: ArrayLike, half_widths: ArrayLike, fewest_calls: ArrayLike, settings: ResolutionSettings
) -> np.ndarray:
    """Whether two agents have enough calls, and a gap above both `min_gap` and their summed half-widths."""
    is_wide = np.abs(gap) > np.maximum(settings.min_gap, half_widths)
    return is_wide & (np.asarray(fewest_calls) >= settings.min_calls)


def wins_head_to_head(differences: np.ndarray, settings: ResolutionSettings) -> bool:
    """Whether an agent was nearly always the right one where it and another differed, on the same questions.

    `differences` are its grades less the other's. Its lead must also pass McNemar's exact test at 5%.
    """
    wins, losses = np.count_nonzero(differences > 0), np.count_nonzero(differences < 0)
    is_lopsided = wins + losses >= settings.min_calls and wins >= settings.min_win_share * (wins + losses)
    return bool(is_lopsided and betainc(wins, losses + 1, 0.5) < 0.025)


def lesson_owner(candidates: Iterable[Credibility], settings: ResolutionSettings) -> Credibility | None:
    """Return the agent that should learn a post-mortem's lesson, or None if it goes to a person."""
    proven = [each for each in candidates if each.n > settings.lesson_min_calls]
    best = max(proven, key=lambda each: each.score or 0, default=None)
    return best if best and (best.score or 0) > settings.lesson_min_score else None


def _half_width(credibility: Credibility) -> float:
    return ((credibility.high or 0) - (credibility.low or 0)) / 2
