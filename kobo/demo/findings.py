"""What KOBO found in the demo, beside what was planted there."""

from datetime import timedelta

import pandas as pd

from kobo.demo.building import Simulation
from kobo.demo.team import TEAM
from kobo.scoring.intervals import wilson_interval
from kobo.workspace import Workspace

_YEAR = timedelta(days=365)
# Four weeks of questions cover every sector equally.
_RECENT_CALLS = 20
_CALL_KEY = ["question", "agent", "variant"]
_COLUMNS = ["agent", "trait", "truth", "found", "low", "high"]


def planted_and_found(workspace: Workspace, simulation: Simulation) -> pd.DataFrame:
    return pd.concat([_skills_today(workspace, simulation), _planted_traits(workspace, simulation)])


def _skills_today(workspace: Workspace, simulation: Simulation) -> pd.DataFrame:
    """Each analyst's true skill today, beside its credibility."""
    rows = []
    for agent, calls in simulation.calls.groupby("agent"):
        found = workspace.credibility(agent)
        truth = calls["true_skill"].tail(_RECENT_CALLS).mean()
        rows.append((agent, "right today", truth, found.score, found.low, found.high))
    return pd.DataFrame(rows, columns=_COLUMNS).sort_values("found", ascending=False)


def _planted_traits(workspace: Workspace, simulation: Simulation) -> pd.DataFrame:
    """Each trait that the simulation gave an agent, beside KOBO's estimate of it and its interval."""
    graded = workspace.table("graded_calls").merge(simulation.calls[[*_CALL_KEY, "true_skill"]], on=_CALL_KEY)
    is_bull, is_technology = graded["regime"].str.startswith("bull"), graded["sector"] == "technology"
    made_at = graded["made_at"]
    slices = [
        ("bull_specialist", "right in bull regimes", is_bull),
        ("bull_specialist", "right in other regimes", ~is_bull),
        ("improver", "right in its first year", made_at < made_at.min() + _YEAR),
        ("improver", "right in its last year", made_at > made_at.max() - _YEAR),
        ("fixed_model", "right before the fix", graded["variant"] == "v1"),
        ("fixed_model", "right after the fix", graded["variant"] == "v2"),
        ("sector_expert", "right on technology", is_technology),
        ("sector_expert", "right on other sectors", ~is_technology),
        ("coin_flipper", "right on anything", True),
    ]
    rows = []
    for agent, trait, is_inside in slices:
        calls = graded[is_inside & (graded["agent"] == agent)]
        accuracy = calls["grade"].mean()
        low, high = map(float, wilson_interval(accuracy, calls["share"].sum()))
        rows.append((agent, trait, calls["true_skill"].mean(), accuracy, low, high))

    planted = {each.name: each for each in TEAM}
    overrides = workspace.table("override_rates").set_index("agent").loc["often_overridden"]
    low, high = map(float, wilson_interval(overrides["rate"], overrides["reviews"]))
    truth = planted["often_overridden"].override_rate
    rows.append(("often_overridden", "overridden by a person", truth, overrides["rate"], low, high))
    ece = workspace.table("eval_metrics").query("metric == 'ece' and scope == 'overconfident'").iloc[0]
    truth = planted["overconfident"].overconfidence
    rows.append(("overconfident", "overstates confidence by", truth, ece["value"], ece["low"], ece["high"]))
    return pd.DataFrame(rows, columns=_COLUMNS)
