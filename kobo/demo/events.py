"""The last two years' events: two analysts join, one of them breaks, and a new prompt is tried."""

from datetime import date

import numpy as np
import pandas as pd

from kobo.demo.team import FIXED_IN_YEAR, TEAM, SimulatedAgent, make_calls

BREAKS_IN_YEAR = 5.5
BREAKER = SimulatedAgent("news_reader", lambda asked: np.where(asked["year"] < BREAKS_IN_YEAR, 0.76, 0.38))
CHEAP = SimulatedAgent("cheap_model", lambda asked: 0.75, cost_usd=0.002)
REPROMPTED = next(agent for agent in TEAM if agent.name == "fixed_model")


def with_events(calls: pd.DataFrame, questions: pd.DataFrame, since: date, seed: int) -> pd.DataFrame:
    """The first analysts' calls, with the newcomers' and the trial's from this day on, and every cost."""
    # Until the switch, the new prompt also answers each question, an hour before the one in use.
    on_trial = questions[questions["year"] < FIXED_IN_YEAR]
    trial = make_calls(on_trial.assign(year=FIXED_IN_YEAR), seed + 1, [REPROMPTED])
    trial["made_at"] -= pd.Timedelta(hours=1)
    added = pd.concat([trial, make_calls(questions, seed, [BREAKER, CHEAP])])
    calls = pd.concat([calls, added[added["made_at"] >= pd.Timestamp(since)]], ignore_index=True)
    return calls.assign(
        variant=calls["variant"].where(calls["agent"] == REPROMPTED.name),
        cost_usd=calls["agent"].map({agent.name: agent.cost_usd for agent in (*TEAM, BREAKER, CHEAP)}),
    )
