"""A live question's calls as ballots, laid out by the same rules as those in the warehouse."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kobo.base.errors import KoboError, unknown_name
from kobo.records.answer_matching import option_for
from kobo.records.question_kinds import is_pooled_by_direction, kind_of
from kobo.records.standing_calls import standing_calls
from kobo.results.forecasts.options import Said, options_of
from kobo.results.forecasts.polls import merged
from kobo.results.forecasts.stored_logits import Numbering
from kobo.scoring.forecasts.ballots import Ballots
from kobo.serving.live_calls import LiveCall, LiveQuestion


@dataclass(frozen=True)
class LivePoll:
    ballots: Ballots
    labels: Sequence[str]
    domain: str
    # For each ballot: who cast it, and the question's context with the call's own tags.
    agents: Sequence[str]
    contexts: Sequence[Mapping[str, str]]

    def numbered(self, agents: Numbering, domains: Numbering) -> Ballots:
        """The ballots, with the numbers by which a model knows their agents and their domain."""
        return replace(self.ballots, agent=agents(self.agents), domain=domains([self.domain]))


def poll_of(question: LiveQuestion) -> LivePoll | None:
    """The question's standing calls, or None if none of them takes a side."""
    standing = [LiveCall(**call) for samples in standing_calls(map(vars, question.calls)) for call in samples]
    answered = sorted((call for call in standing if call.status == "answered"), key=lambda call: call.agent)
    about = {"options": question.options, "symbol": question.symbol}
    is_market = is_pooled_by_direction(about, (call.answer or "" for call in answered))
    said = [_said(call, question.options, is_market) for call in answered]
    options = options_of(frozenset(said), "|".join(question.options), is_market, bool(question.symbol))
    cast = [call for call, each in zip(answered, said, strict=True) if each in options.chosen]
    if not cast:
        return None
    ballots = Ballots(
        question=np.zeros(len(cast), int),
        option=np.array([options.chosen[each] for each in said if each in options.chosen]),
        agent=np.unique([call.agent for call in cast], return_inverse=True)[1],
        confidence=np.array([_confidence(call) for call in cast], float),
        is_probability=np.array([call.probability is not None for call in cast]),
        voice=_parts_of_a_voice(cast),
        option_counts=np.array([len(options.labels)]),
        is_two_sided=np.array([options.is_two_sided]),
        is_open_ended=np.array([options.is_open_ended]),
        domain=np.zeros(1, int),
        truth=np.full(len(options.labels), np.nan),
    )
    ballots, rows = merged(ballots)
    contexts = [{**(cast[row].tags or {}), **question.context} for row in rows]
    return LivePoll(ballots, options.labels, question.domain, [cast[row].agent for row in rows], contexts)


def with_strays_as_failures(question: LiveQuestion) -> LiveQuestion:
    """The question with each answer that names none of its options turned into a failure."""
    is_market = kind_of({"options": question.options, "symbol": question.symbol}) == "market"

    def is_stray(call: LiveCall) -> bool:
        has_only_an_answer = call.answer and call.probability is None
        return bool(
            question.options
            and has_only_an_answer
            and not option_for(str(call.answer), question.options, is_market)
        )

    return replace(
        question,
        calls=[replace(call, status="failed") if is_stray(call) else call for call in question.calls],
    )


def _said(call: LiveCall, listed: Sequence[str], is_market: bool) -> Said:
    if call.probability is not None:
        if len(listed) > 2:
            raise KoboError(
                f"{call.agent} gave a probability of yes, but the question has {len(listed)} options."
            )
        return Said(call.answer or None, -1 if call.probability < 0.5 else 1)
    if not call.answer:
        raise KoboError(f"{call.agent}'s call has neither an answer nor a probability.")
    answer = option_for(call.answer, listed, is_market) if listed else call.answer
    if answer is None:
        raise KoboError(
            f"{call.agent}'s answer cannot be pooled. {unknown_name('option', call.answer, listed)}"
        )
    return Said(answer, 0)


def _confidence(call: LiveCall) -> float | None:
    return call.confidence if call.probability is None else max(call.probability, 1 - call.probability)


def _parts_of_a_voice(calls: Sequence[LiveCall]) -> np.ndarray:
    """An agent's variants divide its voice equally, and a variant's samples divide that."""
    samples = Counter((call.agent, call.variant) for call in calls)
    variants = Counter(agent for agent, _ in samples)
    return np.array([1 / samples[call.agent, call.variant] / variants[call.agent] for call in calls])
