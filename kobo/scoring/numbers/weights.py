"""Each agent's weight in the pool of numbers, from its past losses relative to the team's median."""

from dataclasses import dataclass

import numpy as np

from kobo.scoring.forecasts.timeline import Timeline
from kobo.scoring.numbers.losses import quantile_losses
from kobo.scoring.numbers.panels import Panel
from kobo.scoring.running_sums import ratio
from kobo.settings import NumberSettings

# Losses are taken on a log scale that turns linear within this share of a question's size from zero.
_LINEAR_SHARE = 0.1
_LEAST_UNIT = 1e-100
# One call costs its agent at most this many times the typical loss on its question.
_WORST_MISS = 10
# One question counts as at most this many usual ones, as when an outcome of 0 makes every miss look huge.
_HARDEST_QUESTION = 3
# So that the lightest agent's weight never rounds to 0, and it can speak when the others have slipped.
_LARGEST_EXPONENT = 200


@dataclass(frozen=True)
class Record:
    """For each agent: its recent questions, and its loss on them relative to the median's, shrunk."""

    questions: np.ndarray
    relative_loss: np.ndarray


def scale_free_losses(panel: Panel, outcome: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By question and agent: its loss, and the median's at the same levels, both free of scale."""
    size = (np.abs(outcome) + np.abs(panel.median[:, panel.levels == 0.5][:, 0])) / 2
    # A whole outcome may be a count, on which 0.05 for 0 is a near miss and no infinite one.
    unit = np.maximum(_LINEAR_SHARE * size, np.where(outcome % 1 == 0, 1, _LEAST_UNIT))[:, None, None]

    def loss(values: np.ndarray) -> np.ndarray:
        said, happened = (np.arcsinh(each / unit) for each in (values, outcome[:, None, None]))
        is_given = ~np.isnan(panel.values + panel.median[:, None])
        return np.mean(quantile_losses(said, panel.levels, happened), axis=2, where=is_given)

    own = loss(panel.values)
    of_median = loss(np.broadcast_to(panel.median[:, None], panel.values.shape))
    return np.minimum(own, _WORST_MISS * np.median(own, axis=1, keepdims=True)), of_median


def weights_from(relative_loss: np.ndarray, settings: NumberSettings) -> np.ndarray:
    """Weights that sum to 1 along the last axis."""
    behind = relative_loss - relative_loss.min(axis=-1, keepdims=True)
    weights = np.exp(-np.minimum(settings.weight_rate * behind, _LARGEST_EXPONENT))
    return weights / weights.sum(axis=-1, keepdims=True)


def walk_records(
    question: np.ndarray,
    agent: np.ndarray,
    losses: np.ndarray,
    timeline: Timeline,
    known_day: np.ndarray,
    settings: NumberSettings,
) -> tuple[np.ndarray, Record]:
    """Each forecast's agent's relative loss when its question was asked, and every agent's final record.

    Forecasts are sorted by `question`. `losses` has two rows, the results of `scale_free_losses`.
    `known_day` is when each question's outcome became known, in days.
    """
    # The rows are each agent's questions, its loss, and the median's, all fading with age.
    sums = np.zeros((3, agent.max() + 1))
    starts = question.searchsorted(np.arange(len(timeline.place) + 1))
    by_seen = np.argsort(timeline.seen[question], kind="stable")
    asked = np.split(by_seen, timeline.seen[question][by_seen].searchsorted(np.arange(len(known_day)) + 1))
    then, usual, learned = np.empty(len(agent)), 0.0, 0
    then[asked[0]] = settings.prior_relative_loss
    fading = _fading(known_day[timeline.settled], settings)
    for count, (settled, kept) in enumerate(zip(timeline.settled.tolist(), fading.tolist(), strict=True), 1):
        rows = slice(starts[settled], starts[settled + 1])
        sums *= kept
        # An agent that called alone is its own median, which says nothing.
        if rows.stop - rows.start > 1:
            size = float(losses[:, rows].mean())
            counted = min(size, _HARDEST_QUESTION * usual) if usual else size
            learned += 1
            usual += (counted - usual) / min(learned, settings.half_life_questions)
            sums[0, agent[rows]] += 1
            sums[1:, agent[rows]] += losses[:, rows] * (counted / size if size else 0)
        if len(asked[count]):
            then[asked[count]] = _relative_loss(sums, settings)[agent[asked[count]]]
    return then, Record(sums[0], _relative_loss(sums, settings))


def _fading(days: np.ndarray, settings: NumberSettings) -> np.ndarray:
    """The share of the record that is kept as each of these outcomes arrives."""
    _, first, together = np.unique(days, return_index=True, return_counts=True)
    half_lives = np.zeros(len(days))
    half_lives[first] = np.minimum(
        np.diff(days[first], prepend=days[:1]) / settings.half_life_days,
        together / settings.half_life_questions,
    )
    return 0.5**half_lives


def _relative_loss(sums: np.ndarray, settings: NumberSettings) -> np.ndarray:
    questions, own, of_median = sums
    seen = np.minimum(ratio(own, of_median, np.where(own > 0, np.inf, 1)), _WORST_MISS)
    # Where agents err independently, all are far behind their median. Unscaled, luck would then hand the
    # whole pool to one of them, or to any newcomer.
    order = np.argsort(seen)
    typical = seen[order[questions[order].cumsum().searchsorted(questions.sum() / 2)]]
    seen, prior = seen / max(typical / settings.prior_relative_loss, 1), settings.prior_questions
    return (questions * seen + prior * settings.prior_relative_loss) / (questions + prior)
