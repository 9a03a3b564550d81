"""A council's record: who said what on which evidence, how it was counted, and what was decided."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, field_validator

from kobo.agents.messages import Evidence, Output
from kobo.ledger.reading import Reader
from kobo.records.ledger_schema import COUNCIL
from kobo.serving.live_estimates import USUAL_RANGE, in_words


def in_words_of(output: Output) -> str:
    """A member's estimate, with its range if it gave one."""
    level = USUAL_RANGE if output.low != output.high else None
    return in_words(output.estimate or 0, output.low, output.high, level, None)


class Position(BaseModel):
    member: str
    variant: str | None = None
    round: int = 0
    status: Literal["answered", "abstained", "failed"] = "answered"
    output: Output | None = None
    error: str = ""
    is_key_rejected: bool = False
    steelman: str = ""
    attack: str = ""


class Seat(BaseModel):
    member: str
    credibility: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0
    weight: float
    calibrated: float
    vote: float
    is_certified: bool = False
    # The option that its vote went to in the end.
    backs: str = ""
    has_conformed: bool = False


class Minutes(BaseModel):
    question: str
    text: str
    status: Literal["decided", "needs_person", "no_quorum"]
    held_at: datetime
    options: list[str]
    answer: str | None = None
    # On a number question: the members' pooled estimate, its 80% range, and their unit.
    estimate: float | None = None
    low: float | None = None
    high: float | None = None
    unit: str | None = None
    decided_by: str = ""
    # The chance of the answer, by the pool of the first positions. None before the first refresh.
    probability: float | None = None
    # The pool's answer is this one and is certified, or else a backer's own call is.
    is_certified: bool = False
    # Whether it stands without a person, which takes a certificate and the rules of autonomy, and why.
    is_answered: bool = False
    reason: str = ""
    # The members whom a frugal council left out, and why it stopped where it did.
    not_asked: list[str] = []
    why_stopped: str = ""
    consensus: float = 0.0
    # Whether its weights took in records that were newer than the last refresh.
    is_provisional: bool = False
    totals: dict[str, float] = {}
    seats: list[Seat] = []
    positions: list[Position] = []
    evidence: list[Evidence] = []
    summary: str = ""
    dissent: list[str] = []
    trade_offs: list[str] = []
    wrong_if: list[str] = []
    conflicts: list[str] = []
    questions: list[str] = []
    flags: list[str] = []
    reviewed_by: str = ""
    review_note: str = ""
    # The council's own answer, where a person replaced it.
    overridden: str | None = None
    model_calls: int = 0
    cost_usd: float = 0.0
    seconds: float = 0.0

    @field_validator("totals")
    @classmethod
    def _highest_first(cls, totals: dict[str, float]) -> dict[str, float]:
        """Put the highest value first again, since the ledger stores keys in alphabetical order."""
        return dict(sorted(totals.items(), key=lambda pair: -pair[1]))

    @property
    def weights(self) -> dict[str, float]:
        total = sum(seat.weight for seat in self.seats)
        return {seat.member: seat.weight / total for seat in self.seats}

    @property
    def headline(self) -> str:
        if self.status == "no_quorum":
            return "No decision: too few members answered."
        if self.status == "needs_person":
            return "No decision yet: a person must choose between {} and {}.".format(*self.totals)
        if self.estimate is not None and not self.overridden:
            said = in_words(
                self.estimate, self.low, self.high, None if self.low is None else USUAL_RANGE, self.unit
            )
            return f"Estimate: {said}, by the council, with consensus {self.consensus:.2f}"
        return f"Decision: {self.answer} (by {self.decided_by}; consensus {self.consensus:.2f})"

    @property
    def standing(self) -> str:
        """Whether a person should check the council's own answer, and why."""
        # Minutes of an earlier release have no reason, and stood whenever they were certified.
        if self.is_answered or (self.is_certified and not self.reason):
            return f"It stands without a person. {self.reason}".strip()
        lead = (
            "A person should check it." if self.is_certified else "Uncertified, so a person should check it."
        )
        return f"{lead} {self.reason}".strip()

    @property
    def frugality(self) -> str:
        left_out = f" Not asked: {', '.join(self.not_asked)}." if self.not_asked else ""
        return f"{self.why_stopped}{left_out}"

    def __str__(self) -> str:
        lines = [self.text, "", self.headline]
        if self.status == "decided" and self.decided_by == "council":
            lines.append(self.standing)
        if self.why_stopped:
            lines.append(self.frugality)
        if self.overridden:
            lines.append(f"The council had chosen {self.overridden}. It was overridden: {self.review_note}")
        sections = {
            "The council's view": [self.summary] * bool(self.summary),
            "Votes": [f"{option}: {total:.3f}" for option, total in self.totals.items()],
            "Members": [self._member(position) for position in self.positions if not position.round],
            "Dissent": self.dissent,
            "Conflicts": self.conflicts,
            "Trade-offs": self.trade_offs,
            "Its view is wrong if": self.wrong_if,
            "Questions for you": self.questions,
            "Flags": self.flags,
            "Evidence": [
                f"[{each.label}] {each.citation}: {' '.join(each.text.split())[:160]}"
                for each in self.evidence
            ],
        }
        for title, entries in sections.items():
            lines += ["", title, *(f"  {entry}" for entry in entries)] if entries else []
        return "\n".join(
            [
                *lines,
                "",
                f"{self.model_calls} model calls, ${self.cost_usd:.3f}, {self.held_at:%Y-%m-%d %H:%M} UTC",
            ]
        )

    def _member(self, position: Position) -> str:
        seat = next((seat for seat in self.seats if seat.member == position.member), None)
        if position.status != "answered" or position.output is None:
            return f"{position.member}: {position.status}. {position.error}".rstrip()
        if seat is None:
            return f"{position.member}: {position.output.answer}"
        rating = (
            "unrated"
            if seat.credibility is None
            else f"credibility {seat.credibility:.2f} ({seat.low:.2f} to {seat.high:.2f})"
        )
        moved = f", then {seat.backs} on new evidence" if seat.backs != position.output.answer else ""
        cited = "".join(f" [{claim.evidence}]" for claim in position.output.verified)
        if self.estimate is not None:
            return f"{seat.member}: {seat.backs}{cited}; {rating}, weight {self.weights[seat.member]:.0%}"
        return (
            f"{seat.member}: {position.output.answer} at {seat.calibrated:.2f}{cited}{moved}; {rating}, "
            f"weight {self.weights[seat.member]:.0%}"
        )


def read_minutes(reader: Reader, questions: list[str]) -> list[Minutes]:
    """The minutes of these questions' councils."""
    return [Minutes.model_validate(each["minutes"]) for each in reader.current(COUNCIL, questions)]
