"""The demo's story in five chapters. Each finding is read from KOBO's results, and set beside the truth."""

import shlex
import textwrap
from dataclasses import dataclass

import pandas as pd

from kobo.agents.council.minutes import Minutes
from kobo.demo.building import Simulation
from kobo.demo.councils import technology_council
from kobo.demo.events import BREAKER, BREAKS_IN_YEAR, CHEAP, REPROMPTED
from kobo.demo.forecasters import CAREFUL, OPTIMIST, TOO_SURE
from kobo.workspace import Workspace

_WIDTH = 100
_OLD_PROMPT, _NEW_PROMPT = f"{REPROMPTED.name}@v1", f"{REPROMPTED.name}@v2"


@dataclass(frozen=True)
class Chapter:
    title: str
    # What the simulation did, which KOBO was not told.
    truth: str
    found: str
    # The command that shows more, without its workspace.
    command: str

    def __str__(self) -> str:
        parts = {"Truth": self.truth, "KOBO": self.found, "See": f"{self.command} -w demo"}
        lines = [
            textwrap.fill(text, _WIDTH, initial_indent=f"   {label + ':':7}", subsequent_indent=" " * 10)
            for label, text in parts.items()
        ]
        return "\n".join([self.title, *lines])


def tell_story(workspace: Workspace, simulation: Simulation) -> list[Chapter]:
    """The chapters, after a refresh. A demo from an earlier release has none."""
    if simulation.forecasts is None:
        return []
    council = technology_council(workspace.session())
    return [
        _an_agent_breaks(workspace, simulation.calls),
        _a_new_prompt(workspace, simulation.calls),
        _a_cheap_agent(workspace, simulation.calls),
        _a_number(workspace, simulation.forecasts),
        *([_a_council(council)] if council and council.seats else []),
    ]


def _an_agent_breaks(workspace: Workspace, calls: pd.DataFrame) -> Chapter:
    name = BREAKER.name
    own = calls[calls["agent"] == name]
    before, after = own.iloc[0], own[own["year"] >= BREAKS_IN_YEAR].iloc[0]
    changes = workspace.table("agent_changes")
    alarms = changes[(changes["agent"] == name) & (changes["direction"] == "worse")]
    alarm = "No alarm yet."
    if len(alarms):
        found_at = alarms["found_at"].min().tz_localize(None)
        late = own["made_at"].between(after["made_at"], found_at).sum()
        alarm = f"It raised the alarm on {found_at:%Y-%m-%d}, {late} calls later."
    today, plain = workspace.credibility(name), workspace.credibility(name, method="simple")
    return Chapter(
        "An agent breaks",
        f"{name} was right {before['true_skill']:.0%} of the time. On {after['made_at']:%Y-%m-%d} it "
        f"silently fell to {after['true_skill']:.0%}.",
        f"{alarm} It gives the agent's next call a {today.score:.0%} chance of being right, while a plain "
        f"average of its record still says {plain.score:.0%}.",
        f"kobo show agent_changes --where agent={name}",
    )


def _a_new_prompt(workspace: Workspace, calls: pd.DataFrame) -> Chapter:
    skills = calls[calls["agent"] == REPROMPTED.name].groupby("variant")["true_skill"].mean()
    found = workspace.compare(_NEW_PROMPT, _OLD_PROMPT)
    return Chapter(
        "A new prompt is tried",
        f"{REPROMPTED.name} is right {skills['v1']:.0%} of the time with prompt v1, and {skills['v2']:.0%} "
        "with v2.",
        str(found),
        f"kobo compare {_NEW_PROMPT} {_OLD_PROMPT}",
    )


def _a_cheap_agent(workspace: Workspace, calls: pd.DataFrame) -> Chapter:
    skill = calls.groupby("agent")["true_skill"].last()
    found = workspace.compare(CHEAP.name, _NEW_PROMPT)
    assert found.cost_usd_a and found.cost_usd_b
    verdict = f"{found.better} is clearly better" if found.better else "Neither is clearly better"
    return Chapter(
        "A cheap agent may be good enough",
        f"{CHEAP.name} is right {skill[CHEAP.name]:.0%} of the time, against "
        f"{skill[REPROMPTED.name]:.0%} for {_NEW_PROMPT}.",
        f"{verdict}: on {found.n} shared questions they scored {found.accuracy_a:.0%} and "
        f"{found.accuracy_b:.0%}. Allowing for luck, {CHEAP.name} trails by at most "
        f"{max(0, -100 * found.low):.0f} points, at {found.cost_usd_a / found.cost_usd_b:.0%} of the cost.",
        f"kobo compare {CHEAP.name} {_NEW_PROMPT}",
    )


def _a_number(workspace: Workspace, forecasts: pd.DataFrame) -> Chapter:
    this_week = forecasts.loc[forecasts["made_at"].idxmax()]
    pooled = workspace.pool(this_week["question"])
    metrics = workspace.table("eval_metrics").set_index(["scope", "metric"])["value"].to_dict()
    return Chapter(
        "Three agents forecast this week's orders",
        f"There will be {this_week['orders']:,.0f}. {OPTIMIST.name} runs {OPTIMIST.bias:.0%} high, and "
        f"{TOO_SURE.name} gives ranges that are too narrow.",
        f"{OPTIMIST.name} was too high in {metrics[OPTIMIST.name, 'too_high']:.0%} of past weeks, and "
        f"{TOO_SURE.name}'s 80% ranges held in {metrics[TOO_SURE.name, 'coverage_80']:.0%}. So "
        f"{CAREFUL.name} gets {pooled.weights[CAREFUL.name]:.0%} of the weight. "
        f"The team's forecast is {str(pooled).splitlines()[0]}",
        "kobo report --context domain=operations",
    )


def _a_council(minutes: Minutes) -> Chapter:
    seats, weights = sorted(minutes.seats, key=lambda seat: -seat.weight), minutes.weights
    sides = []
    for option in minutes.totals:
        backers = [f"{seat.member} {weights[seat.member]:.0%}" for seat in seats if seat.backs == option]
        sides.append(f"For {option}: {', '.join(backers)}.")
    result = f"The council decides {minutes.answer}." if minutes.answer else "A person must decide."
    return Chapter(
        "A council of five agents votes on next week's technology shares",
        f"Three of them say down. But sector_expert knows technology best, and {BREAKER.name} is broken.",
        f"Each vote has the weight that its member has earned in this sector. {' '.join(sides)} {result}",
        shlex.join(["kobo", "review", minutes.question]),
    )
