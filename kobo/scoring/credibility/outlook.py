"""The outlook: an agent's expected accuracy over a coming horizon, where `adaptive` is about its next call.

A lucky or an easy spell predicts the next call, but is usually over long before the horizon is. So the
outlook starts from a long memory. In order:

- simple: the agent's plain mean.
- team: blended with the team's long-run level plus the agent's edge.
- variant, context: the differences that `adaptive` found, which are expected to last.
- recent: part of the way to the next-call score, as far as that would have helped over past horizons.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kobo.scoring.credibility.past_horizons import Hindsight
from kobo.scoring.credibility.track_records import Scores, TrackRecord
from kobo.scoring.intervals import wilson_interval, z_score
from kobo.scoring.running_sums import TICKS_A_DAY, DecayedSums, RunningSums, as_ticks, ratio
from kobo.settings import OutlookSettings, Settings


def long_run_level(
    team: Sequence[TrackRecord], moments: np.ndarray, horizon_days: float, settings: OutlookSettings
) -> np.ndarray:
    """Return the slowly decayed mean grade of the whole team at each moment, or NaN before any grade."""
    right, calls = np.zeros((2, len(moments)))
    for track in team:
        counted = RunningSums(moments, track.counts_from, track.counts_until)
        decayed = DecayedSums(counted, track.made_at, settings.level_half_life_horizons * horizon_days)
        right += decayed.weighted(track.grade)
        calls += decayed.weighted(np.ones(len(track.grade)))
    return ratio(right, calls)


def cautious_steps(next_call: Scores, level: np.ndarray, settings: OutlookSettings) -> dict[str, np.ndarray]:
    """Return the running score after each step but the last, from `adaptive`'s steps at the same moments."""
    after = next_call.steps
    simple = after["simple"]
    # After a very long silence every weight underflows, and the level is unknown.
    by_team = np.where(np.isnan(level), simple, level + after["questions"] - after["level"])
    team = np.clip(simple + settings.team_weight * (by_team - simple), 0, 1)
    variant = np.clip(team + after["variant"] - after["questions"], 0, 1)
    context = np.clip(variant + after["context"] - after["regime"], 0, 1)
    return {"simple": simple, "team": team, "variant": variant, "context": context}


def outlook_scores(
    next_call: Scores, level: np.ndarray, hindsight: Hindsight, calls_ahead: np.ndarray, settings: Settings
) -> Scores:
    """Return the outlook at each moment, with a prediction interval for the accuracy over the horizon.

    The interval's variance adds up the noise in the record, the noise in the calls to come, and drift.
    """
    steps = cautious_steps(next_call, level, settings.outlook)
    score = steps["context"] + hindsight.recent_weight * (next_call.score - steps["context"])
    size = ratio(next_call.effective_n, 1 + next_call.effective_n * (1 / calls_ahead + hindsight.drift))
    low, high = _prediction_interval(score, size, settings.credibility.interval_level)
    return replace(next_call, score=score, low=low, high=high, steps=steps | {"recent": score})


def _prediction_interval(score: np.ndarray, size: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's interval, widened to the normal one. Wilson's never reaches 0 or 1, as a few calls can."""
    low, high = wilson_interval(score, size, level)
    half_width = z_score(level) * np.sqrt(ratio(score * (1 - score), size, np.inf))
    return np.clip(score - half_width, 0, low), np.clip(score + half_width, high, 1)


def expected_calls(track: TrackRecord, moments: np.ndarray, horizon_days: float) -> np.ndarray:
    """Return how many observations an agent will add in a horizon at its pace so far, and at least one."""
    counted = RunningSums(moments, track.counts_from, track.counts_until)
    made_days = as_ticks(track.made_at) / TICKS_A_DAY
    first, last = np.full(len(moments) + 1, np.inf), np.full(len(moments) + 1, -np.inf)
    np.minimum.at(first, counted.start, made_days)
    np.maximum.at(last, counted.start, made_days)
    span_days = (np.maximum.accumulate(last) - np.minimum.accumulate(first))[:-1]
    # A burst of calls is not taken for a pace that will be kept up.
    return np.maximum(counted.total(track.share) * horizon_days / np.maximum(span_days, horizon_days), 1)
