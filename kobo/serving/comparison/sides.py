"""Reading AGENT or AGENT@VARIANT, where either name may itself hold an @."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from kobo.base.errors import KoboError, unknown_name
from kobo.base.plurals_and_lists import listed
from kobo.results.verdicts.attempts import NO_VARIANT

VariantsByAgent = Mapping[str, frozenset[str]]


@dataclass(frozen=True)
class Side:
    """The calls that a name stands for. `is_whole_agent` is true where it named no variant."""

    name: str
    agent: str
    variants: frozenset[str]
    is_whole_agent: bool


def sides_named(a: str, b: str, known: VariantsByAgent) -> tuple[Side, Side]:
    """The two sides, which share no call: against one of its own variants, an agent is its other calls."""
    first, second = _side_named(a, known), _side_named(b, known)
    if first.agent != second.agent:
        return first, second
    if first.variants == second.variants:
        raise KoboError(f"{a!r} and {b!r} are the same calls. Name two agents, or two variants of one.")
    return _without(first, second), _without(second, first)


def _without(side: Side, other: Side) -> Side:
    return replace(side, variants=side.variants - other.variants) if side.is_whole_agent else side


def _side_named(name: str, known: VariantsByAgent) -> Side:
    if not isinstance(name, str):
        raise KoboError(f"A side is text, as AGENT or AGENT@VARIANT, not {name!r}.")
    if name in known:
        return Side(name, name, known[name], is_whole_agent=True)
    splits = [(name[:at], name[at + 1 :]) for at in reversed(range(len(name))) if name[at] == "@"]
    of_known_agents = [(agent, variant) for agent, variant in splits if agent in known]
    for agent, variant in of_known_agents:
        if variant in known[agent] - {NO_VARIANT}:
            return Side(name, agent, frozenset([variant]), is_whole_agent=False)
    if of_known_agents:
        agent, variant = of_known_agents[0]
        if not (variants := known[agent] - {NO_VARIANT}):
            raise KoboError(f"The agent {agent!r} has no variants. Name it without {'@' + variant!r}.")
        raise unknown_name(f"variant of {agent} named", variant, variants)
    if name and (owners := sorted(agent for agent in known if name in known[agent])):
        meant = listed([f"{agent}@{name}" for agent in owners], 3)
        raise KoboError(f"{name!r} is a variant. Name it with its agent: {meant}.")
    is_with_variant = splits and not any("@" in agent for agent in known)
    raise unknown_name("agent", splits[-1][0] if is_with_variant else name, known)
