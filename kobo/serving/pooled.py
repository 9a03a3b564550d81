"""The team's answer to a live question, and the reasons for each agent's weight in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from kobo.base.plurals_and_lists import listed

# What a weight above the average means in each pool, and one that is not.
_MEANINGS = {
    "credibility": ("That record sets its weight.",) * 2,
    "mean": ("No weighting has beaten equal shares so far.",) * 2,
    "mlpol": ("It has often beaten the pool on the same questions.", "It has seldom beaten the pool."),
    "exponential": (
        "Lately it has done better than most.",
        "Lately it has done no better than most.",
    ),
    "logit": (
        "Its calls have told more than most, once the others' are known.",
        "Its calls have added little to the others'.",
    ),
}


@dataclass(frozen=True)
class Pooled:
    """The likeliest answer to a question, and how it was reached."""

    answer: str
    probability: float
    probabilities: dict[str, float]
    # Each agent's share of the pool.
    weights: dict[str, float]
    # Whether the question fell in the challenger's share of live questions.
    is_challenger: bool = False
    # Whether the certified bound on errors covers the answer, so that it may stand without a person.
    is_answered: bool = False
    reason: str = ""
    # A sentence or two on each agent's weight.
    why: dict[str, str] = field(default_factory=dict)
    # The share of each way of pooling.
    mix: dict[str, float] = field(default_factory=dict)
    # Whether it takes in records that are newer than the last refresh.
    is_provisional: bool = False

    def __str__(self) -> str:
        verdict = "It may stand without a person." if self.is_answered else "Ask a person."
        heaviest_first = sorted(self.weights, key=lambda agent: -self.weights[agent])
        return "\n".join(
            [
                f"{self.answer}, with probability {self.probability:.2f}. {verdict} {self.reason}",
                *(f"  {self.weights[agent]:4.0%}  {agent}: {self.why[agent]}" for agent in heaviest_first),
            ]
        )


def why_weighed(
    credibility: float, is_above_average: bool, mix: Mapping[str, float], copies: Sequence[str]
) -> str:
    """Explain a weight by the agent's record, and by the pool that has the largest share of the mix."""
    if np.isnan(credibility):
        return "It has no graded call yet, so it gets a typical weight at most."
    meaning = _MEANINGS[max(mix, key=mix.__getitem__)][not is_above_average]
    shared = f" It shares some weight with {listed(list(copies))}, which it echoes." if copies else ""
    return f"Credibility {credibility:.2f} on the same questions as its teammates. {meaning}{shared}"
