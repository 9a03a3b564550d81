"""Planning a task: classifying it, finding what it conflicts with, and splitting it into subtasks."""

import math
from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Literal

from pydantic import BaseModel

from kobo.agents.messages import Chance, Evidence, Line, shown
from kobo.agents.personas.loading import Persona
from kobo.agents.tasks.irreversible import is_irreversible
from kobo.llm.budget import month_spending_usd
from kobo.llm.gateway import Gateway
from kobo.llm.replies import ReplyModel, brief, few
from kobo.llm.routing import tier_for
from kobo.memory.keywords import key_words
from kobo.settings import ModelSettings, Tier

Stakes = Literal["low", "medium", "high", "irreversible"]
STAKES: tuple[Stakes, ...] = ("low", "medium", "high", "irreversible")
_MAX_SUBTASKS = 6


class Classified(ReplyModel):
    task_type: str
    complexity: Chance


class TaskRouting(BaseModel):
    task_type: str
    complexity: float
    stakes: Stakes
    tier: Tier
    agent: str


class Subtask(ReplyModel):
    id: str = brief(10)
    goal: str = brief(300)
    agent: str = brief(40, "")
    needs: list[Line] = few(_MAX_SUBTASKS)


class Plan(ReplyModel):
    subtasks: list[Subtask] = few(_MAX_SUBTASKS)


class Conflicts(ReplyModel):
    contradicts: list[Line] = few(3)


def stakes_by_rule(wording: str, task_type: str, is_decision: bool = False) -> Stakes:
    if is_irreversible(wording, is_decision):
        return "irreversible"
    return "high" if task_type in ("financial", "legal") else "low"


def route(
    gateway: Gateway,
    goal: str,
    personas: Mapping[str, Persona],
    stated_stakes: str,
    task_type: str | None = None,
) -> TaskRouting:
    """Classify a task, and choose its stakes, model tier and drafting agent.

    The stakes are the higher of the user's and those that rules give, so a model cannot lower the user's.
    """
    drafters = {kind: name for name, persona in personas.items() for kind in persona.drafts}
    system = "Classify the task, and rate from 0 to 1 how hard it is."
    found = gateway.ask(
        "route",
        system,
        {"task": goal},
        Classified,
        "t3",
        {"task_type": [task_type] if task_type else list(drafters)},
    ).value
    by_rule = stakes_by_rule(goal, found.task_type)
    stakes = [each for each in STAKES if each in (by_rule, stated_stakes)][-1]
    has_room = month_spending_usd(gateway.checkpoints.ledger) < 0.8 * gateway.settings.month_budget_usd
    tier = tier_for(
        found.task_type, stakes, learned_complexity(goal, gateway.settings) or found.complexity, has_room
    )
    return TaskRouting(
        task_type=found.task_type,
        complexity=found.complexity,
        stakes=stakes,
        tier=tier,
        agent=drafters.get(found.task_type, "pm"),
    )


def learned_complexity(goal: str, settings: ModelSettings) -> float | None:
    """Return the learned chance that a first draft falls short, or None if no router has been promoted."""
    odds = sum(settings.router_words.get(word, 0) for word in {"", *key_words(goal)})
    return 0.5 + math.tanh(odds / 2) / 2 if settings.router_words else None


def conflicts(gateway: Gateway, goal: str, others: Sequence[Evidence]) -> list[Evidence]:
    """Return the standing decisions and other tasks that a model says this task would contradict."""
    if not others:
        return []
    system = (
        "List the id of each standing decision or other task in the evidence that doing this task "
        "would contradict."
    )
    named = gateway.ask(
        "conflicts", system, {"task": goal, "evidence": shown(others)}, Conflicts, "t3"
    ).value.contradicts
    return [each for each in others if each.label in named]


def plan(
    gateway: Gateway,
    goal: str,
    chosen: TaskRouting,
    personas: Mapping[str, Persona],
    evidence: Sequence[Evidence],
) -> list[list[Subtask]]:
    """Return the subtasks in waves, each of which depends only on earlier waves.

    If the model's plan is not a valid dependency graph, the whole task becomes one subtask.
    """
    system = (
        "Split the task into as few subtasks as it needs, each for one agent. `needs` lists the ids "
        "that must come first."
    )
    agents = {name: persona.role for name, persona in personas.items() if persona.drafts}
    found = gateway.ask(
        "plan", system, {"task": goal, "agents": agents, "evidence": shown(evidence)}, Plan
    ).value.subtasks
    by_id = {
        each.id: each.model_copy(update={} if each.agent in agents else {"agent": chosen.agent})
        for each in found
    }
    whole = [[Subtask(id="1", goal=goal, agent=chosen.agent)]]
    if not 1 < len(by_id) == len(found) <= _MAX_SUBTASKS or any(
        need not in by_id for each in found for need in each.needs
    ):
        return whole
    order, waves = TopologicalSorter({name: each.needs for name, each in by_id.items()}), []
    try:
        order.prepare()
    except CycleError:
        return whole
    while ready := order.get_ready():
        waves.append([by_id[name] for name in ready])
        order.done(*ready)
    return waves
