"""The inputs and outputs of the credibility methods."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

UNKNOWN_REGIME = "unknown"
# The prefix of a tag's name among a track's labels, so that a tag cannot clash with a built-in label.
TAG = "tag:"


@dataclass(frozen=True)
class Labels:
    """A text column as integer codes, which are quicker to compare. A missing value is -1."""

    codes: np.ndarray
    code_of: Mapping[str, int]

    def equal(self, label: str) -> np.ndarray:
        """Return a mask of the rows that have this label, ignoring case."""
        return self.codes == self.code_of.get(label.casefold(), len(self.code_of))


@dataclass(frozen=True)
class TrackRecord:
    """The track record of one agent or of a team: its graded calls, as parallel arrays.

    A row counts from `counts_from` until `counts_until`. A corrected call has several rows, whose spans do
    not overlap.
    """

    made_at: np.ndarray
    resolved_at: np.ndarray
    counts_from: np.ndarray
    counts_until: np.ndarray
    grade: np.ndarray
    # The fraction of an independent observation that the call counts as. It is below 1 where horizons
    # overlap, or where several of the agent's variants answered.
    share: np.ndarray
    is_doubtful: np.ndarray
    # The mean grade on the call's question when it began to count, and over how many calls.
    question_accuracy: np.ndarray
    question_calls: np.ndarray
    # The agent, the regime, the variant, each dimension of context and each tag.
    labels: Mapping[str, Labels]

    def labelled(self, name: str) -> Labels:
        """Return the labels of this name. For a tag that no call has, every value is missing."""
        return self.labels.get(name) or Labels(np.broadcast_to(-1, len(self.grade)), {})


@dataclass(frozen=True)
class Reviews:
    """People's reviews of one agent, as parallel arrays."""

    reviewed_at: np.ndarray
    counts_from: np.ndarray
    counts_until: np.ndarray
    is_override: np.ndarray


@dataclass(frozen=True)
class Scores:
    """The figures of `Credibility` at each of several moments. A score is NaN while the agent is unrated."""

    score: np.ndarray
    low: np.ndarray
    high: np.ndarray
    n: np.ndarray
    effective_n: np.ndarray
    doubtful: np.ndarray
    steps: dict[str, np.ndarray]


@dataclass(frozen=True)
class Credibility:
    """The chance that an agent's next call is right. With no graded call, `score` is None."""

    agent: str
    method: str
    score: float | None = None
    low: float | None = None
    high: float | None = None
    # Graded calls, and how many independent observations they are worth after decay and overlap.
    n: int = 0
    effective_n: float = 0.0
    # How many of the calls have an imported grade that is in doubt.
    doubtful: int = 0
    # The running score after each step of the method, in order.
    steps: dict[str, float] = field(default_factory=dict)
    # Whether it takes in records that are newer than the last refresh.
    is_provisional: bool = False
