"""From positions to a decision: weights from the record, the count, and who settles a split."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from kobo.agents.council.members import Brief
from kobo.agents.council.minutes import Minutes, Position, Seat
from kobo.scoring.conformity import Turn, count_votes
from kobo.scoring.credibility.disagreements import more_credible
from kobo.scoring.credibility.track_records import Credibility
from kobo.scoring.forecasts.pooling import vote_weights
from kobo.serving.forecaster import Forecaster
from kobo.session import Session


def count(session: Session, brief: Brief, minutes: Minutes) -> None:
    """Fill in the minutes' seats, totals and answer."""
    first = {
        each.member: each.output
        for each in minutes.positions
        if not each.round and each.status == "answered" and each.output
    }
    forecaster = session.published.once(Forecaster) if session.published else None
    scorer = forecaster.for_question(brief.question).scorer if forecaster else None
    rated = {
        name: scorer.credibility(name, brief.as_of, brief.context) if scorer else Credibility(name, "")
        for name in first
    }
    scores, size = np.array([each.score for each in rated.values()], float), len(first)
    weights = vote_weights(
        scores, np.full(size, len(brief.options)), np.zeros(size, int), session.settings.pooling
    )
    for (name, output), weight in zip(first.items(), weights.tolist(), strict=True):
        own, chance, is_certified = rated[name], output.confidence, False
        if forecaster and own.n:
            judged = forecaster.calibrate(name, chance, brief.context, brief.as_of)
            chance, is_certified = judged.calibrated, judged.is_answered
        chance = 1 / len(brief.options) if chance is None else chance
        minutes.seats.append(
            Seat(
                member=name,
                credibility=own.score,
                low=own.low,
                high=own.high,
                n=own.n,
                weight=weight,
                calibrated=chance,
                vote=weight * chance,
                is_certified=is_certified,
            )
        )
    answers = {name: output.answer for name, output in first.items()}
    result = count_votes(
        brief.options, {seat.member: seat.vote for seat in minutes.seats}, answers, _turns(minutes)
    )
    minutes.totals, minutes.consensus = result.totals, result.consensus
    for seat in minutes.seats:
        seat.backs, seat.has_conformed = result.backing[seat.member], seat.member in result.conformists
    minutes.flags += [
        f"{name} changed its answer without new evidence, so its vote did not move."
        for name in result.conformists
    ]

    leaders = list(result.totals)[:2]
    if result.consensus >= session.settings.council.min_consensus:
        minutes.answer, minutes.decided_by = leaders[0], "council"
    else:
        camps = [
            [rated[name] for name, option in result.backing.items() if option == leader] for leader in leaders
        ]
        if all(camps):
            one, other = (max(camp, key=lambda each: each.score or 0) for camp in camps)
            if winner := more_credible(one, other, session.settings.resolution):
                minutes.answer, minutes.decided_by = result.backing[winner.agent], "council"
                minutes.flags.append(
                    f"The vote was split, and {winner.agent}'s clearly better record settled it."
                )
    minutes.status = "decided" if minutes.answer else "needs_person"
    minutes.is_certified = any(
        seat.is_certified and seat.backs == answers[seat.member] == minutes.answer for seat in minutes.seats
    )
    minutes.conflicts = _conflicts(minutes.positions, leaders, set(result.backing.values()))


def _turns(minutes: Minutes) -> dict[str, list[Turn]]:
    # By text, since two members' second retrievals may label one passage differently.
    passage_of = {each.label: each.text for each in minutes.evidence}
    cited: dict[str, set[str | None]] = defaultdict(set)
    turns = defaultdict(list)
    for position in minutes.positions:
        if position.status == "answered" and (output := position.output):
            if position.round:
                is_new = any(
                    passage_of.get(claim.evidence or "") not in cited[position.member]
                    for claim in output.verified
                )
                turns[position.member].append(Turn(position.round, output.answer, is_new))
            cited[position.member].update(passage_of.get(claim.evidence or "") for claim in output.claims)
    return turns


def _conflicts(positions: Sequence[Position], leaders: list[str], backed: set[str]) -> list[str]:
    if not backed.issuperset(leaders):
        return []
    outputs = [each.output for each in positions if each.output]
    cited = [
        {claim.evidence for output in outputs if output.answer == leader for claim in output.verified}
        for leader in leaders
    ]
    both = [
        f"[{label}] is cited for both {leaders[0]} and {leaders[1]}."
        for label in sorted(map(str, cited[0] & cited[1]))
    ]
    return both + [each.attack for each in positions if each.attack]
