"""What members say: proposals, independent positions, and anonymous reviews of each other's."""

import json
import random
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from kobo.agents.council.analysts import analyse
from kobo.agents.council.members import Brief, Member
from kobo.agents.council.minutes import Position
from kobo.agents.guidance import guidance_for
from kobo.agents.messages import (
    ABSTAIN,
    Draft,
    Evidence,
    Line,
    NumberDraft,
    Output,
    Review,
    question_again,
    shown,
)
from kobo.agents.obstacles import Blocked, Obstacle
from kobo.agents.verification.verifier import CITING, Verifier
from kobo.base.errors import KoboError
from kobo.llm.gateway import KeyRejected, ModelFailed
from kobo.llm.replies import ReplyModel, Unreadable, brief, few, read_reply
from kobo.records.answer_matching import as_choice, option_for
from kobo.records.question_kinds import kind_of

_MAX_OPTIONS = 5
_OF_A_NUMBER = ("estimate", "low", "high")
_POSITION = f"Choose one of the options, on your own judgement. Answer {ABSTAIN} if you cannot tell."
_ESTIMATE = (
    "Estimate the number, on your own judgement. The truth should be as likely below `estimate` as above it, "
    "and have one chance in ten of being below `low` and one in ten of being above `high`. Where you know "
    "little, give a wide range."
)
_REVIEW = (
    "Review the other members' views. Look for what they miss: agreeing earns nothing. Make the "
    "strongest case for one "
    "view (steelman) and against one (attack), naming each by its id. Then give your answer. "
    "Change it only for "
    "evidence that you had not cited."
)


class Proposal(ReplyModel):
    answer: str = brief(80)


class Options(ReplyModel):
    options: list[Line] = few(_MAX_OPTIONS)


class _MemberFailed(Exception):
    pass


class _Abstained(Exception):
    def __init__(self, position: Position) -> None:
        self.position = position


@dataclass(frozen=True)
class Deliberation:
    verifier: Verifier
    members: Sequence[Member]
    brief: Brief

    def propose_options(self) -> list[str]:
        failures: list[Exception] = []

        def propose(member: Member) -> str:
            try:
                if member.persona is None:
                    return self._by_function(member).answer
                system = f"{member.persona.prompt}\n\nPropose the one best answer, in a few words."
                given = self._given() | {"evidence": shown(self.brief.evidence)}
                given |= question_again(given)
                return self.verifier.gateway.ask(
                    f"proposal:{member.name}", system, given, Proposal
                ).value.answer
            except (ModelFailed, _MemberFailed) as error:
                failures.append(error)
                return ""

        if not (proposals := _distinct(self._in_parallel(propose, self.members))):
            raise _no_proposal(failures)
        if self.verifier.gateway.has_model:
            with suppress(ModelFailed):
                system = (
                    "Merge proposals that mean the same into short, exclusive options. If one is left, "
                    "add its best alternative."
                )
                merged = self.verifier.gateway.ask(
                    "options", system, self._given() | {"proposals": proposals}, Options, "t3"
                ).value
                proposals = max(_distinct(merged.options), proposals[:2], key=len)
        return [*proposals, "none of these"][: max(len(proposals), 2)][:_MAX_OPTIONS]

    def positions(self, members: Sequence[Member] | None = None) -> list[Position]:
        """The first positions of these members, by default of all."""
        return self._in_parallel(self._position, self.members if members is None else members)

    def reviews(
        self, number: int, latest: Mapping[str, Output], evidence: Sequence[Evidence]
    ) -> list[Position]:
        """One round of cross-review. Only personas take part, since rules and functions cannot argue."""
        reviewers = [
            member for member in self.members if member.persona and member.name in latest and len(latest) > 1
        ]
        return self._in_parallel(lambda member: self._review(member, number, latest, evidence), reviewers)

    def _position(self, member: Member) -> Position:
        def work() -> Position:
            if member.persona:
                output = self._by_model(member, member.persona.prompt)
            else:
                output = self.verifier.checked(member.name, self._by_function(member), self.brief.evidence)
            status = (
                "abstained" if output.answer == ABSTAIN and ABSTAIN not in self.brief.options else "answered"
            )
            return Position.model_validate(
                {"member": member.name, "variant": member.variant, "status": status, "output": output}
            )

        return self._once(f"position:{member.name}", member, 0, work)

    def _review(
        self, member: Member, number: int, latest: Mapping[str, Output], evidence: Sequence[Evidence]
    ) -> Position:
        def view(output: Output) -> dict[str, Any]:
            claims = [claim.model_dump(include={"text", "evidence", "quote"}) for claim in output.verified]
            return {
                "answer": output.answer,
                "explanation": output.reasoning,
                "verified_claims": claims,
                "assumptions": output.assumptions,
            }

        def work() -> Position:
            assert member.persona
            others = [output for name, output in latest.items() if name != member.name]
            # Seeded, so that a rerun sends the same prompt.
            random.Random(f"{self.brief.question} {member.name} {number}").shuffle(others)
            views = {f"V{place}": view(output) for place, output in enumerate(others, 1)}
            given = self._given() | {
                "evidence": shown(evidence),
                "your_view": view(latest[member.name]),
                "other_views": views,
            }
            given |= question_again(given)
            choices = {
                "answer": list(self.brief.options),
                "steelman_of": list(views),
                "attack_of": list(views),
            }
            system, name = (
                f"{member.persona.prompt}\n\n{_REVIEW}\n\n{CITING}",
                f"{member.name} round {number}",
            )
            review = self.verifier.gateway.ask(f"review:{name}", system, given, Review, "t2", choices).value
            return Position(
                member=member.name,
                variant=member.variant,
                round=number,
                output=self.verifier.checked(name, review, evidence),
                steelman=f"For {views[review.steelman_of]['answer']}: {review.steelman}",
                attack=f"Against {views[review.attack_of]['answer']}: {review.attack}",
            )

        return self._once(f"review {number}:{member.name}", member, number, work)

    def _once(self, step: str, member: Member, number: int, work: Callable[[], Position]) -> Position:
        """Run a member's step, or read its checkpoint.

        A failure or an abstention has none, so a rerun asks again, when the member may have what it lacked.
        Nor has an analyst's position, which costs nothing.
        """

        def answer() -> Position:
            if (position := work()).status == "abstained":
                raise _Abstained(position)
            return position

        try:
            if member.is_rule_based:
                return work()
            return self.verifier.gateway.checkpoints.once(step, Position, answer)
        except _Abstained as abstention:
            return abstention.position
        except (ModelFailed, _MemberFailed) as error:
            return Position(
                member=member.name,
                variant=member.variant,
                round=number,
                status="failed",
                error=str(error),
                is_key_rejected=isinstance(error, KeyRejected),
            )

    def _by_model(self, member: Member, prompt: str) -> Output:
        options, evidence = list(self.brief.options), self.brief.evidence
        prefix = f"X{self.members.index(member) + 1}."
        given = self._given() | guidance_for(
            self.verifier.session, self.verifier.gateway.checkpoints, member.name, self.brief.as_of
        )
        if self.brief.is_number:
            system = f"{prompt}\n\n{_ESTIMATE}"
            return self.verifier.write(member.name, system, given, evidence, prefix=prefix, shape=NumberDraft)
        system, choices = f"{prompt}\n\n{_POSITION}", [*options, ABSTAIN]
        return self.verifier.write(
            member.name, system, given, evidence, "t2", choices, 1 / len(options), prefix
        )

    def _by_function(self, member: Member) -> Draft | NumberDraft:
        options, market = list(self.brief.options), self.brief.market
        if member.function is None:
            assert market
            return analyse(member.name, market)
        try:
            said = member.function(replace(self.brief))
        # A user's function may raise anything, and the others still have their say.
        except Exception as error:
            raise _MemberFailed(f"It raised {type(error).__name__}: {error}") from None
        try:
            if self.brief.is_number and said is not None:
                return _number_draft(said)
            fields = (
                dict(zip(("answer", "confidence"), said, strict=True)) if isinstance(said, tuple) else said
            )
            fields = (
                dict(fields)
                if isinstance(fields, Mapping)
                else {"answer": ABSTAIN if fields is None else fields}
            )
            if market:
                fields["answer"] = as_choice(str(fields.get("answer")), True).replace("neutral", ABSTAIN)
            elif option := option_for(
                str(fields.get("answer")), options, kind_of({"options": options}) == "market"
            ):
                fields["answer"] = option
            return read_reply(
                json.dumps(fields, default=float), Draft, {"answer": [*options, ABSTAIN]} if options else None
            )
        except (Unreadable, TypeError, ValueError) as error:
            raise _MemberFailed(f"Its reply was rejected, as {error}.") from None

    def _given(self) -> dict[str, Any]:
        return {
            "question": self.brief.text,
            **({"unit": self.brief.unit} if self.brief.is_number else {"options": self.brief.options}),
            "context": dict(self.brief.context),
            "today": f"{self.brief.as_of:%Y-%m-%d}",
        }

    def _in_parallel(self, work: Callable[[Member], Any], members: Sequence[Member]) -> list[Any]:
        if not any(member.persona or member.function for member in members):
            return list(map(work, members))
        with ThreadPoolExecutor(len(members)) as pool:
            return list(pool.map(work, members))


def _number_draft(said: Any) -> NumberDraft:
    """From a function's number, its (estimate, low, high), or a mapping with those names."""
    if isinstance(said, tuple | list):
        if len(said) != len(_OF_A_NUMBER):
            raise ValueError("it is not (estimate, low, high)")
        said = dict(zip(_OF_A_NUMBER, said, strict=True))
    fields = dict(said) if isinstance(said, Mapping) else {"estimate": said}
    # With no range, both ends are the estimate.
    ends = dict.fromkeys(_OF_A_NUMBER, fields.get("estimate"))
    return read_reply(json.dumps(ends | fields, default=float), NumberDraft)


def _no_proposal(failures: Sequence[Exception]) -> KoboError:
    message = " ".join(["No decision: no member proposed an answer.", *sorted(set(map(str, failures)))])
    if not failures:
        return Blocked(message, Obstacle.ABSTENTIONS)
    is_key_rejected = all(isinstance(each, KeyRejected) for each in failures)
    return KeyRejected(message) if is_key_rejected else ModelFailed(message)


def _distinct(texts: Sequence[str]) -> list[str]:
    cleaned = (" ".join(text.replace("|", "/").split())[:120] for text in texts)
    return list(
        {text.casefold(): text for text in reversed(list(cleaned)) if text and text != ABSTAIN}.values()
    )[::-1]


def require_options(options: Sequence[str]) -> None:
    if len({option.casefold() for option in options}) < max(len(options), 2) or any(
        "|" in each or not each for each in options
    ):
        raise KoboError("Give two or more different options, none empty and none with a | in it.")
