"""What `kobo route` shows: each team's order in a context, and what to expect of it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kobo.base.errors import KoboError
from kobo.base.plurals_and_lists import counted
from kobo.results.credibility.scorer import checked_context
from kobo.results.routing.logs import EVERYWHERE, labels_of
from kobo.results.routing.routed_questions import ROUTER_REHEARSALS
from kobo.results.routing.savings import Savings, dollars, routed_in
from kobo.results.routing.stored_routers import StoredRouter
from kobo.scoring.intervals import wilson_interval
from kobo.serving.live_estimates import EstimateRecords
from kobo.serving.live_routing import EVERYONE_ESTIMATES, Order, Routes, agents_for, too_few_to_route
from kobo.serving.published import Published


@dataclass(frozen=True)
class Plan:
    team: str
    has_answers: bool
    # A row for each agent, in the order of asking.
    turns: pd.DataFrame
    advice: str
    # From `router_rehearsals`. None during the warm-up.
    expected: Savings | None

    @property
    def outlook(self) -> str:
        if (each := self.expected) is None:
            return ""
        cost, full_cost = (
            f" ({dollars(usd)})" if usd is not None else "" for usd in (each.cost_usd, each.full_cost_usd)
        )
        everyone = f"{each.full_calls:.1f} calls{full_cost}"
        rival = (
            f"Asking everyone was right {each.full_accuracy:.1%} of the time, for {everyone}."
            if self.has_answers
            else f"The best agent so far was {each.full_accuracy:.1%} right. Everyone takes {everyone}."
        )
        low, high = wilson_interval(each.accuracy, each.questions)
        return (
            f"Expect {each.accuracy:.1%} right ({low:.0%} to {high:.0%}), "
            f"for {each.calls:.1f} calls{cost} a question. {rival} "
            f"These figures replay {counted(each.questions, 'past question')} that the router has learned "
            "from, so they are hopeful. `kobo report` gives stricter ones."
        )

    def rows(self) -> pd.DataFrame:
        """The turns, each with what is expected of the whole plan."""
        expected = {name: getattr(self.expected, name, None) for name in ("accuracy", "calls", "cost_usd")}
        return self.turns.assign(
            team=self.team, **{f"expected_{name}": value for name, value in expected.items()}
        )


def plans_for(published: Published, context: Mapping[str, object] | None) -> list[Plan]:
    """A plan for each team that knows this context best."""
    published.scorer.check_names(context)
    routes, asked = published.once(Routes), checked_context(context)
    if ROUTER_REHEARSALS.name not in published.snapshot.files:
        raise KoboError("These results are from an earlier release, which did not route. Run `kobo refresh`.")
    if not (routers := routes.matching(asked)):
        if published.once(EstimateRecords).relative_losses:
            raise KoboError(f"There is nothing to route. {EVERYONE_ESTIMATES}")
        raise KoboError("There is nobody to route among: no question has been put to two or more agents.")
    # A few stray calls without answers should not give a team a second plan.
    longest = {stored.team: stored for stored in reversed(routers)}
    enough = published.snapshot.settings.routing.warm_up_questions
    shown = [each for each in routers if each is longest[each.team] or each.router.questions >= enough]
    return [_plan(published, stored, asked) for stored in shown]


def unseen_labels(published: Published, context: Mapping[str, object] | None) -> list[str]:
    """The parts of the context on which none of its teams' agents have been compared."""
    asked = checked_context(context)
    routers = published.once(Routes).matching(asked)
    return [label for label in labels_of(asked) if not any(label in each.records for each in routers)]


def _plan(published: Published, stored: StoredRouter, context: Mapping[str, str]) -> Plan:
    context = {
        name: value for name, value in context.items() if labels_of({name: value})[0] in stored.records
    }
    order = published.once(Routes).order(stored, agents_for(stored, context), context)
    routed = routed_in(published.snapshot, context, ROUTER_REHEARSALS)
    routed = routed[
        (routed["team"] == stored.team)
        & (routed["has_answers"] == stored.has_answers)
        & ~routed["is_warm_up"]
    ]
    turn, ratings = np.arange(len(order.agents)) + 1, order.ratings
    turns = {
        "turn": turn,
        "agent": order.agents,
        "accuracy": np.where(ratings.questions > 0, ratings.accuracy.clip(0, 1), np.nan),
        "questions": [
            int(min(stored.records[label].get(agent, 0) for label in [EVERYWHERE, *labels_of(context)]))
            for agent in order.agents
        ],
        "cost_usd": ratings.cost_usd,
        "is_clearly_worse": order.is_clearly_worse,
        "share_reached": [
            (routed["calls"] >= each).mean() if stored.has_answers else np.nan for each in turn
        ],
    }
    return Plan(
        stored.team,
        stored.has_answers,
        pd.DataFrame(turns),
        _advice(published, stored, order),
        Savings.of(routed),
    )


def _advice(published: Published, stored: StoredRouter, order: Order) -> str:
    settings, first = published.snapshot.settings.routing, order.agents[0]
    if stored.router.questions < settings.warm_up_questions:
        return too_few_to_route(stored.router.questions, settings.warm_up_questions)
    refresh = f"Ask everyone on one question in {settings.ask_all_every}, so that no record goes stale."
    if not stored.has_answers:
        has_costs = not np.isnan(order.ratings.cost_usd[0])
        why = "the cheapest that is not clearly worse than the best" if has_costs else "the most accurate"
        return (
            f"Ask {first}, {why}. These calls have grades but no answers, so they cannot be pooled. {refresh}"
        )
    stages = ", ".join(str(size) for size in stored.router.stages if size < len(order.agents)) or "1"
    return (
        f"Ask {first} first, and go down the list. After turn {' or '.join(stages.rsplit(', ', 1))}, "
        f"stop if the answer is {settings.stop_at:.0%} likely. {refresh}"
    )
