"""What a comparison found, and the same in plain sentences."""

from dataclasses import dataclass, field

from kobo.base.plurals_and_lists import counted
from kobo.results.verdicts.attempts import BRIER, LOSS
from kobo.scoring.numbers.losses import loss_ratio

# A gap that needs more questions than this is too small to plan for.
_MOST_QUESTIONS = 100_000


@dataclass(frozen=True)
class ContextGap:
    """The comparison within one value of a context. `part` is how much of the whole difference it makes."""

    name: str
    value: str
    n: int
    difference: float
    part: float
    wins: int
    losses: int


@dataclass(frozen=True)
class DifferingQuestion:
    """A question that one side won. The scores are in the comparison's measure. A failure has no loss."""

    question: str
    text: str | None
    better: str
    score_a: float | None
    score_b: float | None
    has_a_failed: bool
    has_b_failed: bool


@dataclass(frozen=True)
class Comparison:
    """Two sides on the `n` questions that both answered.

    A positive `difference` always means that `a` did better: it is a's accuracy less b's, or b's Brier score
    less a's, or on numbers the mean of b's loss less a's as a share of their sum. `better` is a name exactly
    when the interval from `low` to `high` leaves out zero.
    """

    a: str
    b: str
    better: str | None
    n: int
    measure: str
    difference: float
    low: float
    high: float
    wins: int
    losses: int
    ties: int
    # With no winner, about how many more it would take. None where there is no gap to go by, or too little.
    more_questions: int | None
    accuracy_a: float
    accuracy_b: float
    brier_a: float | None
    brier_b: float | None
    loss_a: float | None
    loss_b: float | None
    failures_a: int
    failures_b: int
    cost_usd_a: float | None
    cost_usd_b: float | None
    latency_seconds_a: float | None
    latency_seconds_b: float | None
    notes: list[str] = field(repr=False)
    by_context: list[ContextGap] = field(repr=False)
    questions: list[DifferingQuestion] = field(repr=False)
    # Whether it takes in records that are newer than the last refresh.
    is_provisional: bool = False

    def __str__(self) -> str:
        return "\n".join(filter(None, (self._answer(), self._gap(), self._range(), self._next_step())))

    @property
    def _leader(self) -> str:
        return self.b if self.difference < 0 else self.a

    def _answer(self) -> str:
        if self.better is None:
            return f"No clear winner between {self.a} and {self.b}."
        return f"{self.better} is clearly better than {self.b if self.better == self.a else self.a}."

    def _gap(self) -> str:
        shared = f"On the {counted(self.n, 'question')} that both answered"
        measure = "the Brier score" if self.measure == BRIER else self.measure
        if not self.difference:
            return f"{shared}, they are level on {measure}."
        leader = self._leader if self.better is None else "it"
        if self.measure == LOSS:
            times = loss_ratio(abs(self.difference))
            return f"{shared}, {leader} typically has {times:.2f} times the other's loss."
        return f"{shared}, {leader} leads by {self._amount(self.difference)} on {measure}."

    def _range(self) -> str | None:
        if (self.low, self.high) == (-1, 1):
            return None
        least, most = (-self.high, -self.low) if self.difference < 0 else (self.low, self.high)
        if self.measure == LOSS:
            return f"Allowing for luck, that is {loss_ratio(most):.2f} to {loss_ratio(least):.2f} times."
        if self.better is not None:
            return f"Allowing for luck, its true lead is {self._figure(least)} to {self._amount(most)}."
        return (
            f"Allowing for luck, {'it' if self.difference else self.a} could be anywhere from "
            f"{self._amount(least)} behind to {self._figure(most)} ahead."
        )

    def _next_step(self) -> str | None:
        if self.more_questions is None:
            return None
        if self.more_questions > _MOST_QUESTIONS:
            return f"A gap this small would take over {_MOST_QUESTIONS:,} more questions to confirm."
        return f"If that lead is real, about {counted(self.more_questions, 'more question')} would show it."

    def _figure(self, gap: float) -> str:
        size, digits = (abs(gap), 3) if self.measure == BRIER else (100 * abs(gap), 1)
        # A clear lead must not read as zero.
        return f"{size:.{digits}f}" if round(size, digits) or not size else f"{size:.{digits + 2}f}"

    def _amount(self, gap: float) -> str:
        return self._figure(gap) + ("" if self.measure == BRIER else " points")
