"""Which outcomes each question may learn from, so that a replay never sees the future."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

# The place in the order of a question that has no outcome yet.
NEVER = np.iinfo(np.int64).max


@dataclass(frozen=True)
class Timeline:
    """Time counted in outcomes. For each question:

    place: how many outcomes became known before its own, or NEVER.
    seen: how many were known when it was asked. It may learn from those whose place is below this.
    """

    place: np.ndarray
    seen: np.ndarray

    @cached_property
    def settled(self) -> np.ndarray:
        """The questions that have an outcome, in the order in which those became known."""
        return np.argsort(self.place)[: np.count_nonzero(self.place < NEVER)]

    def on(self, questions: np.ndarray) -> "Timeline":
        """The timeline of these questions alone."""
        place = self.place[questions]
        known = np.sort(place[place < NEVER])
        return Timeline(
            np.where(place < NEVER, known.searchsorted(place), NEVER),
            known.searchsorted(self.seen[questions]),
        )

    def steps(self, growth: float, least: int = 1, most: int = 5000) -> np.ndarray:
        """The numbers of outcomes at which to learn again: at 0, and whenever they have grown by `growth`.

        A step is from `least` to `most` outcomes long. Later outcomes never move an earlier step.
        """
        steps = [0]
        while (due := steps[-1] + min(max(int(steps[-1] * growth), least), most)) <= len(self.settled):
            steps.append(due)
        return np.array(steps)

    def step_of(self, steps: np.ndarray) -> np.ndarray:
        """For each question, the index of the last of `steps` that had been reached when it was asked."""
        return steps.searchsorted(self.seen, "right") - 1

    def walk(self, steps: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield for each step the questions settled by then, and those asked from then until the next."""
        step = self.step_of(steps)
        order = np.argsort(step, kind="stable")
        asked = np.split(order, step[order].searchsorted(np.arange(1, len(steps))))
        return zip((self.settled[:count] for count in steps), asked, strict=True)


def timeline_of(
    asked_at: np.ndarray, known_at: np.ndarray, last_call_at: np.ndarray, lot: np.ndarray
) -> Timeline:
    """Order questions by `known_at`, which is NaT for an open one, and then by a random `lot`.

    An evaluation or an undated batch grades each question in the instant of its last call, so by the clock
    it would teach nothing. Such a question sees those that come before it in this order.
    """
    settled = np.flatnonzero(~np.isnat(known_at))
    settled = settled[np.lexsort((lot[settled], known_at[settled]))]
    place = np.full(len(asked_at), NEVER)
    place[settled] = np.arange(len(settled))
    seen = np.minimum(known_at[settled].searchsorted(asked_at), place)
    return Timeline(place, np.where(known_at <= last_call_at, place, seen))
