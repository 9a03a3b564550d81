"""The six records that scores are made of. Building one checks it, so an invalid record cannot exist.

A field that is added here is stored in the ledger, loaded into the warehouse, and taken as a column by
`kobo import` and as an argument by `Workspace.record_call` and its like.
"""

from collections.abc import Mapping, Sequence
from dataclasses import MISSING, dataclass, fields
from datetime import datetime
from functools import cache
from typing import Annotated, Any, Self

from kobo.base.clock import stamp
from kobo.records import field_rules as rule
from kobo.records.answer_matching import NO, YES, as_choice
from kobo.records.field_rules import FieldRule
from kobo.records.forecast_values import by_level, check_quantiles
from kobo.records.limits import MAX_ROW_CHARACTERS, TOO_LONG
from kobo.records.refusals import BadValue, FieldRefusal, Refusal

# A record's content as the ledger stores it: JSON values, with absent fields left out.
Fields = dict[str, Any]

AGAINST_THE_ANSWER = "is the chance of yes, against the answer"
# The fields in which a call forecasts a number, and all in which it makes a forecast that has a loss.
NUMBER_FORECASTS = ("estimate", "quantiles")
FORECASTS = ("probability", "probabilities", *NUMBER_FORECASTS)


@dataclass(frozen=True, kw_only=True)
class Record:
    def __post_init__(self) -> None:
        characters = 0
        for name, field_rule, is_required in self._declared():
            value = getattr(self, name)
            if value is None and is_required:
                raise FieldRefusal(name, None, "is missing")
            try:
                object.__setattr__(self, name, None if value is None else field_rule.clean(value))
            except BadValue as error:
                raise FieldRefusal(name, value, str(error)) from None
            characters += len(value) if isinstance(value, str) else 0
        if characters > MAX_ROW_CHARACTERS:
            raise Refusal(f"The record {TOO_LONG}.")

    @classmethod
    @cache
    def _declared(cls) -> list[tuple[str, FieldRule, bool]]:
        """Each field's name and rule, and whether it is required."""
        return [
            (each.name, each.type.__metadata__[0], each.default is MISSING)  # type: ignore[union-attr]
            for each in fields(cls)
        ]

    @classmethod
    def rules(cls) -> dict[str, FieldRule]:
        return {name: field_rule for name, field_rule, _ in cls._declared()}

    @classmethod
    def amounts(cls) -> list[str]:
        """The fields that measure something, such as a cost or a duration."""
        return [name for name, field_rule in cls.rules().items() if field_rule is rule.AMOUNT]

    @classmethod
    def from_fields(cls, stored: Mapping[str, Any]) -> Self:
        """The record that the ledger's spelling stands for."""
        times = {name for name, field_rule in cls.rules().items() if field_rule.stored_as == "time"}
        return cls(**{**stored, **{name: datetime.fromisoformat(stored[name]) for name in times & {*stored}}})

    def as_fields(self) -> Fields:
        values = ((name, getattr(self, name)) for name, _, _ in self._declared())
        return {
            name: stamp(value) if isinstance(value, datetime) else value
            for name, value in values
            if value is not None
        }


@dataclass(frozen=True, kw_only=True)
class Question(Record):
    """Something that will have an answer. A later record changes only the fields that it gives."""

    question: Annotated[str, rule.NAME]
    text: Annotated[str | None, rule.PROSE] = None
    options: Annotated[Sequence[str] | None, rule.OPTIONS] = None
    symbol: Annotated[str | None, rule.SYMBOL] = None
    horizon_days: Annotated[int | None, rule.DAYS] = None
    # Only "number" decides anything. Recording sets it with a question's first estimate.
    kind: Annotated[str | None, rule.KIND] = None
    tolerance: Annotated[str | None, rule.TOLERANCE] = None
    unit: Annotated[str | None, rule.NAME] = None
    resolve_by: Annotated[datetime | None, rule.END] = None
    convene: Annotated[bool | None, rule.BOOLEAN] = None
    # Prices settle this question even where a grade was imported.
    is_regraded: Annotated[bool | None, rule.BOOLEAN.internal] = None
    domain: Annotated[str | None, rule.NAME] = None
    sector: Annotated[str | None, rule.NAME] = None
    metric_type: Annotated[str | None, rule.NAME] = None
    time_horizon: Annotated[str | None, rule.NAME] = None
    company_size: Annotated[str | None, rule.NAME] = None
    growth_stage: Annotated[str | None, rule.NAME] = None
    tags: Annotated[Mapping[str, str] | None, rule.TAGS] = None


@dataclass(frozen=True, kw_only=True)
class CallKey(Record):
    """What identifies a call, and so also its grade."""

    question: Annotated[str, rule.NAME]
    agent: Annotated[str, rule.AGENT]
    variant: Annotated[str | None, rule.NAME] = None
    # A call of an undated batch has none, so importing the batch again changes nothing.
    made_at: Annotated[datetime | None, rule.START] = None
    sample: Annotated[str | None, rule.SAMPLE] = None


@dataclass(frozen=True, kw_only=True)
class Call(CallKey):
    """One agent's position on a question."""

    answer: Annotated[str | None, rule.NAME] = None
    confidence: Annotated[float | None, rule.CHANCE] = None
    probability: Annotated[float | None, rule.CHANCE] = None
    probabilities: Annotated[Mapping[str, float] | None, rule.PROBABILITIES] = None
    estimate: Annotated[float | None, rule.NUMBER] = None
    quantiles: Annotated[Mapping[str, float] | None, rule.QUANTILES] = None
    # None means answered.
    status: Annotated[str | None, rule.STATUS] = None
    # None means imported for a file's call, and live for any other.
    origin: Annotated[str | None, rule.ORIGIN] = None
    cost_usd: Annotated[float | None, rule.AMOUNT] = None
    latency_seconds: Annotated[float | None, rule.AMOUNT] = None
    prompt: Annotated[str | None, rule.PROSE] = None
    response: Annotated[str | None, rule.PROSE] = None
    tags: Annotated[Mapping[str, str] | None, rule.TAGS] = None
    # The sample of a call that was first stored without one, and so keeps the key that it had.
    adopted_sample: Annotated[str | None, rule.SAMPLE.internal] = None
    # Fixed rules cannot remember what happened, so their replayed calls count.
    is_rule_based: Annotated[bool | None, rule.BOOLEAN.internal] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.status in (None, "answered") and is_against_answer(self.probability, self.answer):
            reason = f"{AGAINST_THE_ANSWER}. If it is the chance of the answer, give it as confidence"
            raise FieldRefusal("probability", self.probability, reason)
        given = {name: value for name in FORECASTS if (value := getattr(self, name)) is not None}
        if fault := fault_of_forecast(given):
            raise FieldRefusal(fault[0], given[fault[0]], fault[1])


def fault_of_forecast(call: Mapping[str, Any]) -> tuple[str, str] | None:
    """The field and the reason, where a call's forecasts do not make one forecast."""
    given = [name for name in FORECASTS if name in call]
    if len(given) > 1 and given != [*NUMBER_FORECASTS]:
        return given[-1], f"cannot stand beside {given[0]}. Give a call one of them"
    try:
        if "quantiles" in call:
            check_quantiles(by_level(call["quantiles"], call.get("estimate")))
    except BadValue as error:
        return "quantiles", str(error)
    return None


def is_against_answer(probability: float | None, answer: str | None) -> bool:
    """Whether a call says yes with a chance of yes under a half, or no with one over it."""
    if probability is None or answer is None:
        return False
    return (as_choice(answer) == YES and probability < 0.5) or (as_choice(answer) == NO and probability > 0.5)


@dataclass(frozen=True, kw_only=True)
class Grade(CallKey):
    """Whether a call was right. It is a record of its own because it becomes known later than the call."""

    correct: Annotated[float, rule.SHARE]
    resolved_at: Annotated[datetime | None, rule.END] = None


@dataclass(frozen=True, kw_only=True)
class Decision(Record):
    """What the team did about a question."""

    question: Annotated[str, rule.NAME]
    action: Annotated[str, rule.NAME]
    # Only a correction may leave it out.
    decided_at: Annotated[datetime | None, rule.START] = None
    decided_by: Annotated[str | None, rule.NAME] = None
    size: Annotated[float | None, rule.NUMBER] = None
    weights: Annotated[Mapping[str, float] | None, rule.WEIGHTS] = None
    risk: Annotated[float | None, rule.SHARE] = None
    rationale: Annotated[str | None, rule.PROSE] = None
    pnl: Annotated[float | None, rule.NUMBER] = None


@dataclass(frozen=True, kw_only=True)
class Outcome(Record):
    """What turned out true, what it earned, or both."""

    question: Annotated[str, rule.NAME]
    outcome: Annotated[str | None, rule.NAME] = None
    pnl: Annotated[float | None, rule.NUMBER] = None
    resolved_at: Annotated[datetime | None, rule.END] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.outcome is None and self.pnl is None:
            raise FieldRefusal("outcome", None, "is missing (one of outcome and pnl is needed)")


@dataclass(frozen=True, kw_only=True)
class Review(Record):
    """A person's verdict on an agent's call, or on its draft for a task."""

    question: Annotated[str | None, rule.NAME] = None
    task: Annotated[str | None, rule.NAME] = None
    agent: Annotated[str, rule.AGENT]
    verdict: Annotated[str, rule.VERDICT]
    reviewed_at: Annotated[datetime, rule.START]
    reviewer: Annotated[str | None, rule.NAME] = None
    reason: Annotated[str | None, rule.PROSE] = None
    final_answer: Annotated[str | None, rule.NAME] = None
    final_text: Annotated[str | None, rule.PROSE] = None
    rating: Annotated[float | None, rule.NUMBER] = None
    edit_seconds: Annotated[float | None, rule.AMOUNT] = None
    task_type: Annotated[str | None, rule.NAME] = None
    # For work done elsewhere: what was asked, and what the agent wrote.
    prompt: Annotated[str | None, rule.PROSE] = None
    draft: Annotated[str | None, rule.PROSE] = None
    # Whether the critic still objected to the draft.
    was_flagged: Annotated[bool | None, rule.BOOLEAN.internal] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.question is None and self.task is None:
            raise FieldRefusal("question", None, "is missing (one of question and task is needed)")
