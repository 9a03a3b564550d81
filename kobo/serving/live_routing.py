"""Whom to ask next about a live question, and when to stop."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

import numpy as np

from kobo.base.errors import KoboError
from kobo.base.plurals_and_lists import counted, listed
from kobo.results.forecasts.polls import lots
from kobo.results.routing.logs import EVERYWHERE, labels_of
from kobo.results.routing.stored_routers import StoredRouter, stored_routers
from kobo.scoring.routing.ranking import Attempts, Ratings, is_clearly_worse
from kobo.scoring.routing.router import is_full_round
from kobo.serving.forecaster import Forecaster
from kobo.serving.live_calls import BARE, LiveQuestion
from kobo.serving.live_estimates import EstimateRecords, pool_estimates
from kobo.serving.live_polls import LivePoll, poll_of, with_strays_as_failures
from kobo.serving.published import Published

EVERYONE_ESTIMATES = "Everyone is asked for a number, since each estimate improves the pool."


@dataclass(frozen=True)
class Route:
    # Whom to ask now, together. It is empty when it is time to stop.
    ask: list[str]
    reason: str
    # Everyone who could be asked, in turn.
    order: list[str]
    # Once it is time to stop, the answer of the calls, if any of them takes a side.
    answer: str | None = None
    probability: float | None = None
    # Whether it takes in records that are newer than the last refresh.
    is_provisional: bool = False


class Order(NamedTuple):
    """Agents in the order in which to ask them, and how each is rated."""

    agents: list[str]
    ratings: Ratings
    is_clearly_worse: np.ndarray


class Routes:
    """The routers of one snapshot."""

    def __init__(self, published: Published) -> None:
        self._published, self._settings = published, published.snapshot.settings.routing
        self._routers = list(stored_routers(published.snapshot))

    def route(self, question: LiveQuestion, members: Sequence[str] | None, now: datetime) -> Route:
        """`members` are those who can be asked. By default they are the team's active agents."""
        if question.is_number:
            return self._for_number(question, members)
        question = with_strays_as_failures(question)
        poll, asked = poll_of(question), {call.agent for call in question.calls}
        stored = self._router_for(question, members or sorted(asked))
        if members is None and stored is None:
            raise KoboError(
                "There is nobody to route among: no question on record was put to two of these "
                "agents. Name the agents with members=."
            )
        order = list(members or ())
        if stored:
            order = self.order(
                stored, members or agents_for(stored, question.context), question.context
            ).agents
        ask = [agent for agent in order if agent not in asked]
        reason = self._why_ask_everyone(stored, question) if ask else "Everyone has been asked."
        if not ask and all(call.status in ("failed", "abstained") for call in question.calls):
            reason = "Everyone has been asked, and nobody answered."
        if stored and not reason:
            if stored.has_answers:
                return self._by_stages(stored, order, question, poll, now)
            if any(call.status in ("answered", BARE) for call in question.calls):
                ask, reason = (
                    [],
                    "One agent has answered. With only grades on record, more would add nothing.",
                )
            else:
                ask, reason = (
                    ask[:1],
                    "Of those left, none that is as good is known to be cheaper.",
                )
        return self._with_pool(Route(ask, reason, order), question, poll, now)

    def matching(self, context: Mapping[str, str]) -> list[StoredRouter]:
        """The routers that know most of this context, the longest record first."""
        labels = labels_of(context)
        known = [sum(label in each.records for label in labels) for each in self._routers]
        best = [each for each, count in zip(self._routers, known, strict=True) if count == max(known)]
        return sorted(best, key=lambda each: -each.router.questions)

    def order(self, stored: StoredRouter, agents: Sequence[str], context: Mapping[str, str]) -> Order:
        agents, labels = sorted(agents), stored.labels([EVERYWHERE, *labels_of(context)])
        unknown = np.full(len(agents), np.nan)
        asked = Attempts(
            np.zeros(len(agents), int),
            stored.agents(agents),
            unknown,
            unknown,
            np.array([len(labels)]),
            labels,
            len(stored.agents.names),
        )
        ranks, ratings = stored.router.ranks(asked, self._settings)
        turns = np.argsort(ranks)
        return Order(
            [agents[each] for each in turns],
            Ratings(*(each[turns] for each in ratings)),
            is_clearly_worse(asked, ratings)[turns],
        )

    def _for_number(self, question: LiveQuestion, members: Sequence[str] | None) -> Route:
        """Everyone is asked, the best first."""
        records, settings = self._published.once(EstimateRecords), self._published.snapshot.settings.numbers
        asked = {call.agent for call in question.calls}
        if members is None:
            teams = {records.teams[agent] for agent in asked & records.teams.keys()} or {
                *records.teams.values()
            }
            if len(teams) != 1:
                raise KoboError("Name the agents who can estimate this number, with members=.")
            members = [agent for agent, team in records.teams.items() if team in teams]
        order = sorted(
            members, key=lambda agent: records.relative_losses.get(agent, settings.prior_relative_loss)
        )
        if ask := [agent for agent in order if agent not in asked]:
            return Route(ask, EVERYONE_ESTIMATES, order)
        pooled = pool_estimates(question, records.relative_losses, settings)
        return Route([], "Everyone has been asked.", order, pooled.answer if pooled else None)

    def _router_for(self, question: LiveQuestion, agents: Sequence[str]) -> StoredRouter | None:
        """The router of these agents' team or, with none known, of the one team that fits the context."""
        teams = {self._published.scorer.team_of(agent) for agent in agents} - {None}
        matching = self.matching(question.context)
        if teams:
            own = (each for each in (*matching, *self._routers) if {each.team} == teams)
            return next(own, None)
        if not agents and len(names := sorted({each.team for each in matching})) > 1:
            raise KoboError(
                f"This could be for {listed(names)}. Give its context, or the agents as members=."
            )
        return matching[0] if len({each.team for each in matching}) == 1 else None

    def _why_ask_everyone(self, stored: StoredRouter | None, question: LiveQuestion) -> str:
        settings, compared = self._settings, stored.router.questions if stored else 0
        if compared < settings.warm_up_questions:
            return too_few_to_route(compared, settings.warm_up_questions)
        if question.name is not None and is_full_round(lots([question.name]), settings)[0]:
            return f"Everyone is asked on one question in {settings.ask_all_every}, to keep records fresh."
        return ""

    def _by_stages(
        self,
        stored: StoredRouter,
        order: list[str],
        question: LiveQuestion,
        poll: LivePoll | None,
        now: datetime,
    ) -> Route:
        asked, stop_at = {call.agent for call in question.calls}, self._settings.stop_at
        reason, size = "It has been the best for the money on such questions.", 0
        for size in (*(each for each in stored.router.stages if each < len(order)), len(order)):
            if not asked.issuperset(order[:size]):
                break
            if poll is None:
                reason = "Nobody has answered yet."
                continue
            is_in_stage = np.isin(poll.agents, order[:size])
            ballots, options = poll.numbered(stored.agents, stored.domains).among(is_in_stage)
            (chosen,), (chance,) = stored.router.answers(size, ballots)
            route = Route([], "", order, poll.labels[options[chosen]], float(chance))
            reason = f"After {counted(size, 'agent')} the answer is {chance:.1%} likely"
            if chance < stop_at:
                reason += f", short of {stop_at:.0%}."
            # A stage has learned from its own agents alone, so calls made out of turn can only veto it.
            elif is_in_stage.all() or self._with_pool(route, question, poll, now).answer == route.answer:
                return replace(route, reason=f"{reason}, which is enough.")
            else:
                reason += ", but the other calls so far outweigh it."
        ask = [agent for agent in order[:size] if agent not in asked]
        return self._with_pool(Route(ask, reason, order), question, poll, now)

    def _with_pool(self, route: Route, question: LiveQuestion, poll: LivePoll | None, now: datetime) -> Route:
        if poll is None or route.ask:
            return route
        pooled = self._published.once(Forecaster).pool(question.name, poll, now)
        return replace(route, answer=pooled.answer, probability=pooled.probability)


def too_few_to_route(compared: int, needed: int) -> str:
    return f"Everyone is asked until {needed} shared questions have an outcome. So far: {compared}."


def agents_for(stored: StoredRouter, context: Mapping[str, str]) -> list[str]:
    """The team's active agents, less those that work only outside this context."""
    overall = stored.records[EVERYWHERE]
    inside = set(overall).intersection(
        *(stored.records[each] for each in labels_of(context) if each in stored.records)
    )
    active = [agent for agent in stored.active if agent in inside or not overall[agent]]
    return active or sorted(inside) or stored.active
