"""The `simple` and `multi_factor` credibility methods, and the parts that `adaptive` shares with them."""

from collections.abc import Mapping

import numpy as np

from kobo.scoring.credibility.overrides import count_overrides
from kobo.scoring.credibility.track_records import UNKNOWN_REGIME, Reviews, Scores, TrackRecord
from kobo.scoring.credibility.trend import fit_trend
from kobo.scoring.intervals import wilson_interval
from kobo.scoring.running_sums import DecayedSums, RunningSums, ratio
from kobo.settings import CredibilitySettings, Settings


def simple_scores(track: TrackRecord, moments: np.ndarray, settings: Settings) -> Scores:
    """Return an agent's unweighted mean grade at each of the ascending `moments`."""
    calls = RunningSums(moments, track.counts_from, track.counts_until)
    steps = {"simple": plain_mean(track, calls)}
    return with_interval(track, calls, steps, calls.total(track.share), settings)


def multi_factor_scores(
    track: TrackRecord,
    reviews: Reviews,
    moments: np.ndarray,
    regimes: np.ndarray,
    context: Mapping[str, str],
    half_life_days: float,
    settings: Settings,
) -> Scores:
    """Return an agent's credibility at each of the ascending `moments`, given the regime at each.

    The score starts as the exponentially decayed mean grade. It is then adjusted in turn for the context, the
    regime, the agent's trend and how often people override it.
    """
    rules = settings.credibility
    calls = DecayedSums(
        RunningSums(moments, track.counts_from, track.counts_until), track.made_at, half_life_days
    )
    simple = plain_mean(track, calls)
    decay = _accuracy(track, calls, np.ones(len(track.grade), bool), otherwise=simple)
    decay[np.isnan(simple)] = np.nan
    in_context, effective_n = _context_step(track, calls, decay, context, rules)
    in_regime = np.clip(in_context + _regime_shift(track, calls, decay, regimes, rules), 0, 1)
    trend = fit_trend(track, moments, rules)
    trending = np.clip(
        in_regime + rules.trend_weight * np.where(trend.is_significant, trend.change_ahead, 0), 0, 1
    )
    steps = {
        "simple": simple,
        "decay": decay,
        "context": in_context,
        "regime": in_regime,
        "trend": trending,
        "override": trending * count_overrides(reviews, moments, settings.overrides).factor,
    }
    return with_interval(track, calls, steps, effective_n, settings)


def plain_mean(track: TrackRecord, calls: RunningSums) -> np.ndarray:
    return np.clip(ratio(calls.total(track.grade), calls.total()), 0, 1)


def _accuracy(
    track: TrackRecord, calls: DecayedSums, chosen: np.ndarray, otherwise: np.ndarray
) -> np.ndarray:
    """Return the decayed mean grade of the `chosen` calls.

    `otherwise` is used where there are none, or where all are so old that their weights underflow.
    """
    return np.clip(ratio(calls.weighted(track.grade * chosen), calls.weighted(chosen), otherwise), 0, 1)


def _context_step(
    track: TrackRecord,
    calls: DecayedSums,
    decay: np.ndarray,
    context: Mapping[str, str],
    rules: CredibilitySettings,
) -> tuple[np.ndarray, np.ndarray]:
    """Blend in the accuracy on calls that match the context. Return the score and its effective size."""
    score, effective_n = decay, calls.weighted(track.share)
    if not context:
        return score, effective_n
    matches = np.sum([track.labelled(name).equal(value) for name, value in context.items()], axis=0)
    # Loosest first, so that a stricter level with enough calls replaces it.
    for thirds, weight in ((1, rules.context_loose_weight), (2, rules.context_close_weight), (3, 1.0)):
        chosen = 3 * matches >= thirds * len(context)
        is_enough = calls.total(chosen) >= rules.context_min_calls
        blended = weight * _accuracy(track, calls, chosen, decay) + (1 - weight) * decay
        score = np.where(is_enough, blended, score)
        if weight == 1:
            effective_n = np.where(is_enough, calls.weighted(track.share * chosen), effective_n)
    return score, effective_n


def _regime_shift(
    track: TrackRecord, calls: DecayedSums, decay: np.ndarray, regimes: np.ndarray, rules: CredibilitySettings
) -> np.ndarray:
    shift = np.zeros(len(decay))
    for regime in set(regimes) - {UNKNOWN_REGIME}:
        chosen = track.labels["regime"].equal(regime)
        count = calls.total(chosen)
        weight = np.select(
            [count >= rules.regime_many_calls, count >= rules.regime_few_calls],
            [rules.regime_many_weight, rules.regime_few_weight],
        )
        shift = np.where(regimes == regime, weight * (_accuracy(track, calls, chosen, decay) - decay), shift)
    return shift


def with_interval(
    track: TrackRecord,
    calls: RunningSums,
    steps: dict[str, np.ndarray],
    effective_n: np.ndarray,
    settings: Settings,
) -> Scores:
    """Build Scores from the last of the `steps`, with a Wilson interval on `effective_n` observations."""
    score = list(steps.values())[-1]
    effective_n = np.maximum(effective_n, 0)
    low, high = wilson_interval(score, effective_n, settings.credibility.interval_level)
    return Scores(score, low, high, calls.total(), effective_n, calls.total(track.is_doubtful), steps)
