"""Counting a council's votes, so that a member's vote can be moved by evidence but not by conformity."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

_CONFORMITY_PENALTY = 0.5


class Turn(NamedTuple):
    """A member's answer in one round of review."""

    round: int
    answer: str
    has_new_evidence: bool


@dataclass(frozen=True)
class VoteCount:
    """The result of a council's vote."""

    # Each option's total, highest first.
    totals: dict[str, float]
    # The winner's lead over the runner-up, as a share of all the votes.
    consensus: float
    # The option that each member's vote was counted for.
    backing: dict[str, str]
    conformists: list[str]


def count_votes(
    options: Sequence[str],
    votes: Mapping[str, float],
    answers: Mapping[str, str],
    turns: Mapping[str, Sequence[Turn]],
) -> VoteCount:
    """Add up the members' `votes`, which are weights, from their first `answers` and their later `turns`.

    A member who changes its answer with new evidence moves its vote. One who changes without is a conformist:
    its vote stays where it was, and the answer that it changed to is penalised.
    """
    totals, backing, conformists = dict.fromkeys(options, 0.0), {}, []
    for member, vote in votes.items():
        backed = said = answers[member]
        for turn in turns.get(member, ()):
            if turn.answer != backed and turn.has_new_evidence:
                backed = turn.answer
            elif turn.answer not in (said, backed):
                totals[turn.answer] -= _CONFORMITY_PENALTY * vote / (1 + turn.round)
                conformists.append(member)
            said = turn.answer
        totals[backed] += vote
        backing[member] = backed
    ranked = dict(sorted(totals.items(), key=lambda pair: -pair[1]))
    first, second = list(ranked.values())[:2]
    return VoteCount(
        ranked,
        min((first - second) / (sum(votes.values()) or 1), 1),
        backing,
        list(dict.fromkeys(conformists)),
    )
