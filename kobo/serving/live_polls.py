"""A live question's calls as ballots, laid out by the same rules as those in the warehouse."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kobo.base.errors import KoboError, unknown_name
from kobo.records.answer_matching import as_choice, option_for
from kobo.records.question_kinds import is_pooled_by_direction, kind_of
from kobo.records.standing_calls import standing_calls
from kobo.results.forecasts.options import Said, options_of
from kobo.results.forecasts.polls import LEAST_PART, merged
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


def answered_calls(question: LiveQuestion) -> list[LiveCall]:
    """The question's standing calls that are no failure or abstention, in order of agent."""
    standing = [LiveCall(**call) for samples in standing_calls(map(vars, question.calls)) for call in samples]
    return sorted((call for call in standing if call.status == "answered"), key=lambda call: call.agent)


def poll_of(question: LiveQuestion) -> LivePoll | None:
    """The question's standing calls, or None if none of them takes a side."""
    answered = answered_calls(question)
    about = {"options": question.options, "symbol": question.symbol}
    is_market = is_pooled_by_direction(about, (_likeliest(call) for call in answered))
    listed = question.options or _options_named(answered)
    parts = [(row, *each) for row, call in enumerate(answered) for each in _one_for_each_option(call)]
    said = [_said(call, listed, is_market) for _, call, _ in parts]
    options = options_of(frozenset(said), "|".join(listed), is_market, bool(question.symbol))
    if not (parts := [part for part, each in zip(parts, said, strict=True) if each in options.chosen]):
        return None
    origins, cast, shares = zip(*parts, strict=True)
    whole, origin = np.unique(origins, return_inverse=True)
    ballots = Ballots(
        question=np.zeros(len(cast), int),
        option=np.array([options.chosen[each] for each in said if each in options.chosen]),
        agent=np.unique([call.agent for call in cast], return_inverse=True)[1],
        confidence=np.array([_confidence(call) for call in cast], float),
        is_probability=np.array([call.probability is not None for call in cast]) | ~np.isnan(shares),
        voice=_parts_of_a_voice([answered[row] for row in whole])[origin] * np.nan_to_num(shares, nan=1),
        part=np.array(shares),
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


def _likeliest(call: LiveCall) -> str:
    chances = call.probabilities
    return max(chances, key=chances.__getitem__) if chances else call.answer or ""


def _options_named(calls: Sequence[LiveCall]) -> list[str]:
    """Where a call gives probabilities by option, every option that some call names. As in `questions`."""
    if not any(call.probabilities for call in calls):
        return []
    words = [word for call in calls for word in call.probabilities or [call.answer or ""] if word]
    return sorted({as_choice(word): word for word in sorted(words, reverse=True)}.values())


def _one_for_each_option(call: LiveCall) -> list[tuple[LiveCall, float]]:
    """A forecast by option as a certain call for each option, with its `Ballots.part`."""
    if not call.probabilities:
        return [(call, np.nan)]
    return [
        (replace(call, answer=option, confidence=1.0), max(chance, LEAST_PART))
        for option, chance in call.probabilities.items()
    ]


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
