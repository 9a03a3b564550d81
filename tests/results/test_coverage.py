"""In simulation, 95% intervals hold the truth about 95% of the time."""

import numpy as np
import pandas as pd
import pytest
from pipeline import Team

from kobo.records.ledger_schema import CALL, GRADE, PRICE, QUESTION
from kobo.scoring.intervals import wilson_interval

AGENTS = 400


def stamps(moments):
    return moments.strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def covered(team, truths, method):
    found = [
        team.scorer.credibility(str(agent), pd.Timestamp(team.now), method=method) for agent in range(AGENTS)
    ]
    return found, np.mean([each.low <= truth <= each.high for each, truth in zip(found, truths, strict=True)])


def test_independent_calls(tmp_path):
    rng = np.random.default_rng(0)
    skills, days = (
        rng.uniform(0.4, 0.85, AGENTS),
        stamps(pd.date_range(end="2026-11-28", periods=80, freq="2D")),
    )
    calls = [
        {"question": day, "agent": str(agent), "made_at": day} for agent in range(AGENTS) for day in days
    ]
    grades = [
        call | {"correct": float(rng.random() < skills[int(call["agent"])]), "resolved_at": call["made_at"]}
        for call in calls
    ]
    team = Team(tmp_path)
    with team.ledger.write("import") as writer:
        writer.append_past_rules(CALL, calls)
        writer.append_past_rules(GRADE, grades)
    team.build()
    for method in ("simple", "multi_factor"):
        assert covered(team, skills, method)[1] == pytest.approx(0.95, abs=0.03)


def test_daily_calls_whose_horizons_overlap(tmp_path):
    """Each agent always says up about a random walk of its own, so its true skill is a half."""
    rng, horizon = np.random.default_rng(0), 5
    days = pd.bdate_range(end="2026-11-20", periods=100)
    mornings, closes = stamps(days), stamps(days + pd.Timedelta(hours=21))
    team = Team(tmp_path)
    with team.ledger.write("import") as writer:
        for agent in map(str, range(AGENTS)):
            walk = np.exp(np.cumsum(rng.normal(0, 0.01, len(days)))).tolist()
            rows = zip(closes, walk, strict=True)
            writer.append_past_rules(
                PRICE,
                [
                    {"symbol": f"S{agent}", "date": at[:10], "adjusted": x, "basis": "a", "published_at": at}
                    for at, x in rows
                ],
            )
            asked = {f"{agent} {day}": day for day in mornings}
            writer.append_past_rules(
                QUESTION,
                [{"question": name, "symbol": f"S{agent}", "horizon_days": horizon} for name in asked],
            )
            writer.append_past_rules(
                CALL,
                [
                    {"question": name, "agent": agent, "made_at": day, "answer": "up"}
                    for name, day in asked.items()
                ],
            )
    found, coverage = covered(team.build(), [0.5] * AGENTS, "simple")
    assert 0.93 <= coverage <= 0.99
    low, high = wilson_interval([each.score for each in found], [each.n for each in found])
    assert np.mean((low <= 0.5) & (high >= 0.5)) < 0.8, "counted singly, the calls would mislead"
