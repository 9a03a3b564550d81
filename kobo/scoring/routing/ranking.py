"""Putting agents in the order in which to ask them, from how they did and cost on the same questions."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from kobo.scoring.forecasts.ballots import runs
from kobo.scoring.running_sums import ratio
from kobo.settings import RoutingSettings

# What is summed for each label and agent. An edge is a grade less the mean grade on its question.
SUMS = ("questions", "grades", "edges", "squared_edges", "costed", "costs_usd")
# An edge is shrunk toward zero, and one in a context toward the agent's own, by this many questions.
_PRIOR_QUESTIONS = 10
# One-sided, at 95%.
_CLEARLY = 1.645
# A free agent counts as costing this share of the dearest, which keeps its worth finite.
_LEAST_COST_SHARE = 1e-3


@dataclass(frozen=True)
class Attempts:
    """A row for each question and agent that was asked, sorted by both. A failure has a grade of 0."""

    question: np.ndarray
    agent: np.ndarray
    grade: np.ndarray
    cost_usd: np.ndarray
    # How many labels each question has, and all of those in one sequence. Every question has the label 0,
    # and the others stand for contexts, such as domain=law.
    label_counts: np.ndarray
    labels: np.ndarray
    agent_count: int

    @cached_property
    def sizes(self) -> np.ndarray:
        """How many agents each question has."""
        return np.bincount(self.question, minlength=len(self.label_counts))

    @cached_property
    def first_row(self) -> np.ndarray:
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def _first_label(self) -> np.ndarray:
        return np.cumsum(self.label_counts) - self.label_counts

    def rows_of(self, questions: np.ndarray) -> np.ndarray:
        return runs(self.first_row[questions], self.sizes[questions])

    def by_question(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.question, values, len(self.label_counts))

    def on(self, questions: np.ndarray) -> "Attempts":
        """These questions alone, numbered afresh in this order."""
        rows, counts = self.rows_of(questions), self.label_counts[questions]
        return Attempts(
            np.repeat(np.arange(len(questions)), self.sizes[questions]),
            self.agent[rows],
            self.grade[rows],
            self.cost_usd[rows],
            counts,
            self.labels[runs(self._first_label[questions], counts)],
            self.agent_count,
        )

    def by_label(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row once for each of its question's labels, and a key for that label and the row's agent."""
        counts = self.label_counts[self.question]
        rows = np.repeat(np.arange(len(counts)), counts)
        labels = self.labels[runs(self._first_label[self.question], counts)]
        return rows, labels * self.agent_count + self.agent[rows]

    def ranked(self, *keys: np.ndarray) -> np.ndarray:
        """Each row's rank on its question, from 0, with the lowest first. Later keys break ties."""
        ranks = np.empty(len(self.question), int)
        order = np.lexsort((*(key.round(12) for key in reversed(keys)), self.question))
        ranks[order] = np.arange(len(ranks)) - self.first_row[self.question]
        return ranks


class Ratings(NamedTuple):
    """For each row of some attempts, in its question's context."""

    questions: np.ndarray
    accuracy: np.ndarray
    # The variance of the accuracy, as against the others'.
    variance: np.ndarray
    # NaN for an agent whose calls have no cost.
    cost_usd: np.ndarray


@dataclass(frozen=True)
class Comparison:
    """A row of SUMS for each of the ascending `keys`, which are as in `Attempts.by_label`."""

    keys: np.ndarray
    sums: np.ndarray

    @classmethod
    def of(cls, settled: Attempts) -> "Comparison":
        """Compare the agents on these questions, each of which has two or more."""
        size = settled.sizes[settled.question]
        edge = settled.grade - settled.by_question(settled.grade)[settled.question] / size
        has_cost = ~np.isnan(settled.cost_usd)
        # The squares are scaled so that two agents' add up to the variance of the difference between them.
        values = (
            size > 0,
            settled.grade,
            edge,
            edge**2 * size / (size - 1),
            has_cost,
            np.nan_to_num(settled.cost_usd),
        )
        rows, keys = settled.by_label()
        keys, place = np.unique(keys, return_inverse=True)
        return cls(keys, np.column_stack([np.bincount(place, each[rows], len(keys)) for each in values]))

    def rate(self, asked: Attempts) -> Ratings:
        """Each agent's overall figures, moved by how it differs under each of the question's labels."""
        rows, keys = asked.by_label()
        questions, grades, edges, squares, costed, costs = self.sums_of(keys).T
        overall = keys < asked.agent_count
        n = questions[overall]

        def in_context(totals: np.ndarray, counts: np.ndarray, usual: np.ndarray) -> np.ndarray:
            shifts = (totals - counts * usual[rows]) / (counts + _PRIOR_QUESTIONS)
            return usual + np.bincount(rows, shifts * ~overall, len(usual))

        edge = in_context(edges, questions, edges[overall] / (n + _PRIOR_QUESTIONS))
        ease = in_context(grades - edges, questions, ratio((grades - edges)[overall], n, 0.5))
        level = ratio(asked.by_question(ease * n), asked.by_question(n), 0.5)[asked.question]
        # A rating is only as sure as the narrowest context that has moved it.
        evidence = n.copy()
        np.minimum.at(evidence, rows[questions > 0], questions[questions > 0] + _PRIOR_QUESTIONS)
        variance = (squares[overall] + 0.5) / (n + 1) / np.maximum(evidence, 1)
        cost = np.maximum(in_context(costs, costed, ratio(costs[overall], costed[overall])), 0)
        return Ratings(n, level + edge, variance, cost)

    def sums_of(self, keys: np.ndarray) -> np.ndarray:
        if not len(self.keys):
            return np.zeros((len(keys), len(SUMS)))
        place = np.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
        return self.sums[place] * (self.keys[place] == keys)[:, None]


def by_worth(asked: Attempts, ratings: Ratings, settings: RoutingSettings) -> np.ndarray:
    """Rank by the odds of being right for the money. Cheapest-first would stop on weak agents' word."""
    odds = logit(np.clip(ratings.accuracy, 0.01, 0.99))
    return asked.ranked(
        settings.cost_exponent * np.log(_cost_shares(asked, ratings)) - odds, -ratings.accuracy
    )


def by_accuracy(asked: Attempts, ratings: Ratings) -> np.ndarray:
    return asked.ranked(~_is_rated(ratings) * 1.0, -ratings.accuracy)


def is_clearly_worse(asked: Attempts, ratings: Ratings) -> np.ndarray:
    """Whether each agent trails the most accurate by more than chance explains."""
    best = np.flatnonzero(by_accuracy(asked, ratings) == 0)[asked.question]
    gap = ratings.accuracy[best] - ratings.accuracy
    return _is_rated(ratings) & (gap > _CLEARLY * np.sqrt(ratings.variance[best] + ratings.variance))


def by_thrift(asked: Attempts, ratings: Ratings) -> np.ndarray:
    """Rank by cost those that are rated and not clearly worse, and then the others by accuracy."""
    cost = np.where(is_clearly_worse(asked, ratings) | ~_is_rated(ratings), 2, _cost_shares(asked, ratings))
    return asked.ranked(cost, -ratings.accuracy)


def _is_rated(ratings: Ratings) -> np.ndarray:
    return ratings.questions >= _PRIOR_QUESTIONS


def _cost_shares(asked: Attempts, ratings: Ratings) -> np.ndarray:
    """Each cost over the dearest on its question. An unknown cost counts as the dearest."""
    dearest = np.fmax.reduceat(ratings.cost_usd, asked.first_row)[asked.question]
    return np.maximum(np.nan_to_num(ratio(ratings.cost_usd, dearest), nan=1), _LEAST_COST_SHARE)
