"""From members' estimates to a council's result: their pool, and how far their ranges overlap."""

from itertools import combinations

import numpy as np

from kobo.agents.council.members import Brief
from kobo.agents.council.minutes import Minutes, Seat, in_words_of
from kobo.agents.messages import Output
from kobo.base.plurals_and_lists import listed
from kobo.records.forecast_values import MEDIAN, range_levels, stored_quantiles
from kobo.scoring.numbers.panels import overlap
from kobo.serving.live_calls import LiveCall, LiveQuestion
from kobo.serving.live_estimates import USUAL_RANGE, EstimateRecords, pool_estimates
from kobo.session import Session

_MOST_CONFLICTS = 3


def quantiles_of(output: Output) -> dict[str, float] | None:
    """A member's estimate and range as its call stores them, or None if it gave no range."""
    if output.low is None or output.estimate is None or output.high is None or output.low == output.high:
        return None
    low, high = range_levels(USUAL_RANGE)
    return stored_quantiles({low: output.low, MEDIAN: output.estimate, high: output.high})


def pool_members(session: Session, brief: Brief, minutes: Minutes) -> None:
    """Fill in the minutes' result, seats, consensus and summary. At least one member has answered."""
    said = {
        each.member: each.output for each in minutes.positions if each.status == "answered" and each.output
    }
    calls = [
        LiveCall(name, estimate=each.estimate, quantiles=quantiles_of(each)) for name, each in said.items()
    ]
    asked = LiveQuestion(brief.question, calls, (), None, brief.context, is_number=True, unit=brief.unit)
    records = (
        session.scores.published.once(EstimateRecords).relative_losses if session.scores.published else {}
    )
    pooled = pool_estimates(asked, records, session.settings.numbers)
    assert pooled
    minutes.status, minutes.decided_by, minutes.reason = "decided", "council", pooled.reason
    minutes.answer, minutes.estimate = pooled.answer, pooled.estimate
    minutes.low, minutes.high = pooled.low, pooled.high
    minutes.seats = [_seat(session, brief, name, each, pooled.weights[name]) for name, each in said.items()]
    minutes.consensus = overlap(*np.array([(each.low, each.high) for each in said.values()], float).T)
    minutes.flags += [f"{name}: {pooled.why[name]}" for name in said if not pooled.weights[name]]
    if bare := [name for name, each in said.items() if not quantiles_of(each)]:
        minutes.flags.append(f"No range came from {listed(bare)}, which lowers the consensus.")
    minutes.conflicts = _conflicts(said)
    estimates = sorted(said.values(), key=lambda each: each.estimate or 0)
    minutes.summary = " ".join(
        [
            f"The members' estimates run from {estimates[0].answer} to {estimates[-1].answer}.",
            *(f"{name}: {each.reasoning}" for name, each in said.items() if each.reasoning),
        ]
    )
    assumed = dict.fromkeys(assumption for each in said.values() for assumption in each.assumptions)
    minutes.wrong_if = [f"This assumption fails: {each}" for each in assumed][:3]


def _seat(session: Session, brief: Brief, member: str, output: Output, weight: float) -> Seat:
    seat = Seat(member=member, weight=weight, vote=weight, calibrated=0, backs=in_words_of(output))
    if session.scores.published:
        own = session.scores.published.scorer.credibility(member, brief.as_of, brief.context)
        seat.credibility, seat.low, seat.high, seat.n = own.score, own.low, own.high, own.n
    return seat


def _conflicts(said: dict[str, Output]) -> list[str]:
    """The pairs whose ranges lie furthest apart."""
    ranges = {name: (each.low or 0, each.high or 0) for name, each in said.items() if quantiles_of(each)}
    gaps = {
        (one, other): max(ranges[one][0], ranges[other][0]) - min(ranges[one][1], ranges[other][1])
        for one, other in combinations(ranges, 2)
    }
    apart = sorted((pair for pair, gap in gaps.items() if gap > 0), key=lambda pair: -gaps[pair])
    return [f"The ranges of {one} and {other} do not meet." for one, other in apart[:_MOST_CONFLICTS]]
