"""From positions to a decision: weights from the record, the count, and who settles a split."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from kobo.agents.council.certifying import certify
from kobo.agents.council.frugal import as_live_question
from kobo.agents.council.members import Brief
from kobo.agents.council.minutes import Minutes, Position, Seat
from kobo.agents.messages import Output
from kobo.records.answer_matching import option_for
from kobo.scoring.conformity import Turn, count_votes
from kobo.scoring.credibility.disagreements import more_credible, wins_head_to_head
from kobo.scoring.credibility.track_records import Credibility
from kobo.scoring.forecasts.pooling import vote_weights, without_ease
from kobo.serving.forecaster import Forecaster
from kobo.serving.live_polls import LivePoll, poll_of
from kobo.serving.pooled import Pooled
from kobo.session import Session


def count(session: Session, brief: Brief, minutes: Minutes) -> None:
    """Fill in the minutes' seats, totals, answer and certificate."""
    first = {
        each.member: each.output
        for each in minutes.positions
        if not each.round and each.status == "answered" and each.output
    }
    forecaster = session.scores.published.once(Forecaster) if session.scores.published else None
    poll = poll_of(as_live_question(brief, minutes.positions))
    minutes.seats = _seats(session, brief, first, forecaster, poll)
    pooled = None
    if forecaster and poll:
        pooled = _in_options(forecaster.pool(brief.question, poll, brief.as_of), brief.options)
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
    is_clear = result.consensus >= session.settings.council.min_consensus
    # The certificate is for the first positions, so it cannot overrule a member who moved on evidence.
    if pooled and pooled.is_answered and result.backing == answers:
        minutes.answer = pooled.answer
        if not is_clear or pooled.answer != leaders[0]:
            minutes.flags.append("The pool's answer is certified, so it decided in place of the vote.")
    elif is_clear:
        minutes.answer = leaders[0]
    elif winner := _clearly_better(session, minutes.seats, leaders):
        minutes.answer = winner.backs
        minutes.flags.append(f"The vote was split, and {winner.member}'s clearly better record settled it.")
    minutes.status, minutes.decided_by = ("decided", "council") if minutes.answer else ("needs_person", "")
    minutes.conflicts = _conflicts(minutes.positions, leaders, set(result.backing.values()))
    certify(session, brief, minutes, pooled)


def _seats(
    session: Session,
    brief: Brief,
    first: Mapping[str, Output],
    forecaster: Forecaster | None,
    poll: LivePoll | None,
) -> list[Seat]:
    """Each member's weight and vote, as if all had been asked equally hard questions."""
    size, settings = len(first), session.settings.pooling
    seats = [
        Seat(
            member=name,
            weight=1,
            vote=0,
            calibrated=1 / len(brief.options) if said.confidence is None else said.confidence,
        )
        for name, said in first.items()
    ]
    credibility, voices = np.full((size, 2), np.nan), {}
    if forecaster:
        tuned = forecaster.for_question(brief.question)
        credibility = np.array([tuned.pools.credibility(name, brief.context, brief.as_of) for name in first])
        voices = dict(zip(poll.agents, tuned.pools.apart(poll).ballots.voice, strict=True)) if poll else {}
        for seat in seats:
            own = tuned.scorer.credibility(seat.member, brief.as_of, brief.context)
            seat.credibility, seat.low, seat.high, seat.n = own.score, own.low, own.high, own.n
            if own.n:
                judged = forecaster.calibrate(
                    seat.member, first[seat.member].confidence, brief.context, brief.as_of
                )
                seat.calibrated, seat.is_certified = judged.calibrated, judged.is_answered
    plain, on_same_questions = credibility.T
    weights = vote_weights(
        on_same_questions, np.full(size, len(brief.options)), np.zeros(size, int), settings
    )
    chances = without_ease(np.array([seat.calibrated for seat in seats]), plain, on_same_questions, settings)
    for seat, weight, chance in zip(seats, weights.tolist(), chances.tolist(), strict=True):
        seat.weight = weight * float(voices.get(seat.member, 1))
        seat.vote = seat.weight * chance
    return seats


def _in_options(pooled: Pooled, options: Sequence[str]) -> Pooled:
    """The pool in the council's own spelling of its options, as where it says "yes" for "Yes"."""
    spelled = {label: option_for(label, options, True) or label for label in pooled.probabilities}
    probabilities = {spelled[label]: chance for label, chance in pooled.probabilities.items()}
    return replace(pooled, answer=spelled[pooled.answer], probabilities=probabilities)


def _clearly_better(session: Session, seats: Sequence[Seat], leaders: Sequence[str]) -> Seat | None:
    """Of the weightiest member on each of the two leading sides, the one whose record settles a split."""
    camps = [[seat for seat in seats if seat.backs == leader] for leader in leaders]
    if not all(camps) or session.scores.published is None:
        return None
    one, other = (max(camp, key=lambda seat: seat.weight) for camp in camps)
    rules = session.settings.resolution
    rated = (
        Credibility(each.member, "", each.credibility, each.low, each.high, each.n) for each in (one, other)
    )
    if winner := more_credible(next(rated), next(rated), rules):
        better, worse = (one, other) if winner.agent == one.member else (other, one)
        # A lead that easier questions explain settles nothing.
        if better.weight >= worse.weight:
            return better
    grades = [
        session.scores.published.snapshot.table("graded_calls", ["question", "grade"], agent=seat.member)
        .groupby("question")["grade"]
        .mean()
        for seat in (one, other)
    ]
    return one if wins_head_to_head((grades[0] - grades[1]).dropna().to_numpy(), rules) else None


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
