"""The calls on many questions as arrays, which every pool and the router work on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

# What the learned pools take for a call that states no confidence. They learn what it is worth.
_UNSTATED_CONFIDENCE = 0.8


@dataclass(frozen=True)
class Ballots:
    """A ballot is all that one agent said for one option. Ballots are sorted by question.

    Options are numbered in one sequence across all questions: the first question's, then the second's, and so
    on. A ballot forecasts its confidence for its option, and spreads the rest evenly over the others.

    Probabilities by option are a certain ballot for each option, whose `part` of the call is its probability.
    Their weighted mean is then exactly the forecast.
    """

    # For each ballot. Agents are numbered from 0, and a confidence may be NaN.
    question: np.ndarray
    option: np.ndarray
    agent: np.ndarray
    confidence: np.ndarray
    is_probability: np.ndarray
    # 1 for an agent's whole say. Its samples and variants divide that, and so do its near-copies.
    voice: np.ndarray
    # NaN for any ballot that is not one option of several with a probability each.
    part: np.ndarray
    # For each question. In a two-sided one, the first option is up or yes.
    option_counts: np.ndarray
    is_two_sided: np.ndarray
    # An open-ended question's options are whatever was said, and a last one for anything else.
    is_open_ended: np.ndarray
    domain: np.ndarray
    # For each option: 1 if it turned out true and 0 if not, or NaN while the question is open.
    truth: np.ndarray

    @property
    def question_count(self) -> int:
        return len(self.option_counts)

    @cached_property
    def option_question(self) -> np.ndarray:
        """The question that each option belongs to."""
        return np.repeat(np.arange(self.question_count), self.option_counts)

    @cached_property
    def first_option(self) -> np.ndarray:
        return np.cumsum(self.option_counts) - self.option_counts

    @cached_property
    def ballot_counts(self) -> np.ndarray:
        return np.bincount(self.question, minlength=self.question_count)

    @cached_property
    def first_ballot(self) -> np.ndarray:
        return np.cumsum(self.ballot_counts) - self.ballot_counts

    @cached_property
    def voices(self) -> np.ndarray:
        """How many voices each question has."""
        return self.by_question(self.voice)

    @property
    def options(self) -> np.ndarray:
        """The number of options on each ballot's question."""
        return self.option_counts[self.question]

    @cached_property
    def stated(self) -> np.ndarray:
        """Each ballot's confidence, with none missing."""
        return np.where(np.isnan(self.confidence), _UNSTATED_CONFIDENCE, self.confidence)

    def by_question(self, values: np.ndarray) -> np.ndarray:
        """Sum a value of each ballot over each question."""
        return np.bincount(self.question, values, self.question_count)

    def by_option(self, values: np.ndarray) -> np.ndarray:
        """Sum a value of each ballot over each option."""
        return np.bincount(self.option, values, len(self.truth))

    def over_options(self, values: np.ndarray) -> np.ndarray:
        """Sum a value of each option over each question."""
        return np.add.reduceat(values, self.first_option)

    def shares(self, weights: np.ndarray) -> np.ndarray:
        """Scale the ballots' weights to sum to 1 on each question."""
        return weights / self.by_question(weights)[self.question]

    def rows_of(self, questions: np.ndarray) -> np.ndarray:
        """The ballots of these questions, in their order."""
        return runs(self.first_ballot[questions], self.ballot_counts[questions])

    def options_of(self, questions: np.ndarray) -> np.ndarray:
        """The options of these questions, in their order."""
        return runs(self.first_option[questions], self.option_counts[questions])

    def on(self, questions: np.ndarray) -> "Ballots":
        """These questions alone, numbered afresh in this order."""
        rows, counts = self.rows_of(questions), self.option_counts[questions]
        question = np.repeat(np.arange(len(questions)), self.ballot_counts[questions])
        moved_by = np.cumsum(counts) - counts - self.first_option[questions]
        return Ballots(
            question,
            self.option[rows] + moved_by[question],
            self.agent[rows],
            self.confidence[rows],
            self.is_probability[rows],
            self.voice[rows],
            self.part[rows],
            counts,
            self.is_two_sided[questions],
            self.is_open_ended[questions],
            self.domain[questions],
            self.truth[self.options_of(questions)],
        )

    def among(self, is_kept: np.ndarray) -> tuple["Ballots", np.ndarray]:
        """The questions as if only these ballots had been cast, and the old number of each option.

        On an open-ended question, an answer that only the others gave becomes part of "anything else".
        """
        asked = self.option_question
        is_last = np.diff(asked, append=-1) != 0
        is_shown = ~self.is_open_ended[asked] | is_last | (self.by_option(is_kept) > 0)
        hidden_truth = self.over_options(np.where(is_shown, 0, self.truth))
        kept = replace(
            self,
            **{name: getattr(self, name)[is_kept] for name in _OF_A_BALLOT},
            option=(np.cumsum(is_shown) - 1)[self.option[is_kept]],
            option_counts=np.bincount(asked[is_shown], minlength=self.question_count),
            truth=(self.truth + is_last * hidden_truth[asked])[is_shown],
        )
        return kept, np.flatnonzero(is_shown)

    def chosen(self, probability: np.ndarray) -> np.ndarray:
        """Each question's answer, given each option's probability.

        Among many options it is the likeliest that somebody gave, since doubt about one answer is no reason
        to name another.
        """
        is_eligible = self.is_two_sided[self.option_question] | (self.by_option(self.voice) > 0)
        # Rounded, so that a tie goes to the first option whatever the order of the sums.
        ranked = np.lexsort((-np.where(is_eligible, probability.round(12), -1), self.option_question))
        return ranked[self.first_option]

    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices of every pair of ballots that share a question, each pair once."""
        rows = np.arange(len(self.question))
        later = (self.first_ballot + self.ballot_counts)[self.question] - rows - 1
        return np.repeat(rows, later), runs(rows + 1, later)

    def pairs_by_agent(self, most: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the same pairs, the lower agent first, about `most` at a time.

        All of two agents' pairs come together. 300 agents on 400 questions make 18 million.
        """
        sizes = self.ballot_counts[self.question]
        batch = (np.cumsum(np.bincount(self.agent, sizes)) // (2 * most))[self.agent]
        for number in np.unique(batch):
            rows = np.flatnonzero(batch == number)
            one = np.repeat(rows, sizes[rows])
            other = runs(self.first_ballot[self.question[rows]], sizes[rows])
            lead = self.agent[other] - self.agent[one]
            is_kept = (lead > 0) | ((lead == 0) & (other > one))
            yield one[is_kept], other[is_kept]


_OF_A_BALLOT = ("question", "agent", "confidence", "is_probability", "voice", "part")


def runs(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Join runs of consecutive integers, each with its start and its length."""
    return np.arange(lengths.sum()) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
