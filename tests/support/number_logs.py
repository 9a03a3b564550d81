"""Simulated forecasts of numbers, and the tables that a built `pipeline.Team` makes of them."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
from forecasts_of import routes_of
from results_of import results_of
from scipy.special import ndtri

from kobo.cli.scores.report_text import report_text
from kobo.serving.report import build_report

LEVELS = (0.1, 0.25, 0.5, 0.75, 0.9)
NOISE = {"sharp": 0.03, "fair": 0.08, "middling": 0.1, "dull": 0.25}


def number_log(seed=0, questions=120, noise=NOISE, levels=None, bias=None):
    """One question a day, known two days later. Each agent is off by its `noise`, and its ranges say so.

    `levels` and `bias` are by agent.
    """
    rng, rows = np.random.default_rng(seed), []
    for day, outcome in enumerate(rng.uniform(50, 150, questions)):
        made_at = pd.Timestamp("2025-01-01") + pd.Timedelta(days=day)
        asked = {"question": f"n{day}", "made_at": made_at, "resolved_at": made_at + pd.Timedelta(days=2)}
        for agent, spread in noise.items():
            centre = outcome * (1 + spread * rng.normal() + (bias or {}).get(agent, 0))
            own = (levels or {}).get(agent, LEVELS)
            values = {f"q{level}": centre + outcome * spread * ndtri(level) for level in own}
            rows.append(asked | {"agent": agent, "outcome": outcome} | values)
    return pd.DataFrame(rows)


def numbers_of(team):
    """Every table that the report and `ws.pool` need, published."""
    tables = team.compute("pooled_estimates", "estimate_weights", "estimate_report") | vars(results_of(team))
    routes_of(team, **tables)
    return SimpleNamespace(**tables)


def report_of(team, **asked):
    return " ".join(report_text(build_report(team.workspace.session().results(), **asked), False).split())
