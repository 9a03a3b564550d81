"""What credibility is computed from, and what it gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

UNKNOWN_REGIME = "unknown"
# Comes before a tag's name among a track's labels, so that no tag is taken for one of the others.
TAG = "tag:"


@dataclass(frozen=True)
class Labels:
    """A text column as codes, so that comparing it costs no more than comparing numbers."""

    codes: np.ndarray
    code_of: Mapping[str, int]

    def equal(self, label: str) -> np.ndarray:
        return self.codes == self.code_of.get(label.casefold(), len(self.code_of))


@dataclass(frozen=True)
class Track:
    """Graded calls, of one agent or all. A corrected call is several rows whose spans do not overlap."""

    made_at: np.ndarray
    resolved_at: np.ndarray
    counts_from: np.ndarray
    counts_until: np.ndarray
    grade: np.ndarray
    share: np.ndarray
    is_doubtful: np.ndarray
    # The mean grade on the call's question when it began to count, and over how many calls.
    question_accuracy: np.ndarray
    question_calls: np.ndarray
    # The agent, the regime, the variant, each dimension of context and each tag.
    labels: Mapping[str, Labels]

    def labelled(self, name: str) -> Labels:
        """With no value on any call, for a tag that none has."""
        return self.labels.get(name) or Labels(np.broadcast_to(-1, len(self.grade)), {})


@dataclass(frozen=True)
class Reviews:
    """People's verdicts on one agent."""

    reviewed_at: np.ndarray
    counts_from: np.ndarray
    counts_until: np.ndarray
    is_override: np.ndarray


@dataclass(frozen=True)
class Scores:
    """An agent's credibility at each of several moments. NaN is unrated."""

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
