"""Verdicts over all looks, variants, changes, failures and cost, on simulated teams."""

import numpy as np
import pandas as pd
import pytest
from pipeline import Team
from results_of import publish_results
from simulated_teams import (
    EQUAL_TEAMS,
    START,
    calls_until_found,
    calls_until_kept,
    judged,
    marts,
    year_of_equals,
)

from kobo.oversight.digests import watch
from kobo.scoring.evidence import Looks, Tally
from kobo.scoring.verdicts import is_unbeaten


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def in_use(calls, questions):
    return judged(calls, questions).variant_report.query("is_in_use").set_index("agent")


def test_the_evidence_is_the_mean_of_the_products_over_what_was_known():
    # The first period's second call becomes known on day 3.
    tally = Tally(np.zeros(3, int), np.array([1, 2, 1]), np.array([1, 2, 3]), np.ones(3))
    looks = tally.stretches(Looks(np.zeros(4, int), np.arange(4)))
    found = np.exp(tally.log_evidence(np.array([1, -0.5, 0]), looks, [0.2, 0.4]))
    assert found == pytest.approx([1, 1.3, (1.2 * 0.9 + 1.4 * 0.8) / 2, (1.1 * 0.9 + 1.2 * 0.8) / 2])


@pytest.mark.parametrize("case", EQUAL_TEAMS)
def test_equal_agents_rarely_get_a_verdict_in_a_year_of_daily_looks(rng, case):
    assert sum(year_of_equals(rng, *EQUAL_TEAMS[case])[0] for _ in range(20)) <= 1


def test_a_mended_agent_is_soon_kept_and_a_silent_drop_is_soon_found(rng):
    assert np.median([calls_until_kept(rng, 100, 200) for _ in range(11)]) <= 150
    assert np.median([calls_until_found(rng, after=150) for _ in range(11)]) <= 100


def test_the_history_is_what_a_report_on_each_day_said(rng):
    skills = np.full((300, 4), [0.85, 0.6, 0.6, 0.3])
    skills[150:, 0] = 0.4
    calls, questions = marts(rng, skills, 300, calls_a_day=12)
    # Grades come late and apart, and agent 3 changes its variant.
    calls["resolved_at"] += pd.to_timedelta(rng.integers(0, 4, len(calls)), "D")
    calls["variant"] = np.where((calls["agent"] == "3") & (calls["made_at"] > "2020-08-01"), "new", None)
    history = judged(calls, questions).verdict_history
    assert history.query("agent == '0'")["verdict"].iloc[[100, -1]].tolist() == ["keep", "drop"]
    for day in (3, 8, 20, 158, 170, 215, 240):
        date = START + pd.Timedelta(days=day)
        then = calls[calls["made_at"] <= date]
        then = then.assign(state=np.where(then["resolved_at"] <= date, "graded", "open"))
        said = history[history["date"] == date].set_index("agent")
        columns = ["variant", "verdict", "reason"]
        pd.testing.assert_frame_equal(said[columns], in_use(then, questions)[columns])


@pytest.mark.parametrize(("unnamed_days", "variant"), [(3, "v1"), (30, "")])
def test_a_few_calls_with_no_variant_do_not_replace_the_one_in_use(rng, unnamed_days, variant):
    calls, questions = marts(rng, [0.8], 100)
    is_named = calls["made_at"] < START + pd.Timedelta(days=100 - unnamed_days)
    found = in_use(calls.assign(variant=np.where(is_named, "v1", None)), questions)
    assert found["variant"].fillna("").tolist() == [variant]


def test_a_teammates_fall_is_no_change_of_the_others(rng):
    skills = np.full((600, 2), 0.8)
    skills[300:, 0] = 0.3
    changes = judged(*marts(rng, skills, 600)).agent_changes.query("has_held")
    assert changes[["agent", "direction"]].to_numpy().tolist() == [["0", "worse"]]
    assert changes[["before", "after"]].iloc[0].tolist() == pytest.approx([0.8, 0.3], abs=0.06)


def test_a_batch_counts_each_question_and_a_long_log_each_day(rng):
    batch = in_use(*marts(rng, [0.9, 0.5], 2, calls_a_day=100))
    assert batch["verdict"].tolist() == ["keep", "drop"]
    calls, questions = marts(rng, [0.9, 0.5], 8, calls_a_day=25)
    assert set(in_use(calls, questions)["verdict"]) == {"cannot tell yet"}
    assert in_use(calls.assign(is_undated=True), questions)["verdict"].tolist() == ["keep", "drop"]


def test_failures_count_against_teammates_unless_everyone_fails(rng):
    calls, questions = marts(rng, [0.8] * 3, 600)
    is_down = calls["question"].astype(int) % 3 == 0

    def failing(which):
        return calls.assign(state=np.where(which, "failed", "graded"), grade=calls["grade"].mask(which))

    alone = in_use(failing(is_down & (calls["agent"] == "0")), questions).loc["0"]
    assert (alone["verdict"], alone["n"], alone["failure_rate"]) == ("drop", 400, pytest.approx(1 / 3))
    assert alone["accuracy"] == pytest.approx(0.8, abs=0.05)
    assert set(in_use(failing(is_down), questions)["verdict"]) == {"keep"}


def test_a_cheap_agent_is_not_dropped_for_trailing_a_dear_one(rng):
    calls, questions = marts(rng, [0.95, 0.95, 0.95, 0.7, 0.65], 1000)
    costs = {"0": 1, "1": 1, "2": 1, "3": 0.1, "4": 0.5}
    agents = in_use(calls.assign(cost_usd=calls["agent"].map(costs)), questions)
    assert agents["verdict"].tolist() == ["keep"] * 4 + ["drop"]
    assert agents["standing"].tolist()[3:] == ["trails the best"] * 2
    assert sorted(agents["standing"][:3]) == ["best", *["cannot be told from the best"] * 2]
    assert in_use(calls, questions).loc["3", "verdict"] == "drop"


def test_the_frontier_agrees_with_comparing_every_pair(rng):
    day, edge, cost = rng.integers(0, 30, 200), rng.integers(-3, 4, 200) / 4, rng.integers(0, 5, 200) * 1.0
    rival = (day[:, None] == day) & (edge[:, None] <= edge) & (cost[:, None] >= cost)
    is_beaten = (rival & ((edge[:, None] < edge) | (cost[:, None] > cost))).any(axis=1)
    assert (is_unbeaten(day, edge, cost)[0] == ~is_beaten).all()


def test_forecasts_are_judged_by_brier_score_where_accuracy_sees_no_difference(rng):
    calls, questions = marts(rng, [0.7], 1500)
    calls = pd.concat(
        [calls.assign(agent=name, confidence=stated) for name, stated in (("sober", 0.7), ("sure", 1))]
    )
    calls["probability"] = np.where(calls["choice"] == "up", calls["confidence"], 1 - calls["confidence"])
    calls["brier"] = (calls["confidence"] - calls["grade"]) ** 2
    agents = in_use(calls.reset_index(drop=True), questions)
    assert agents["verdict"].tolist() == ["keep", "drop"] and agents["accuracy"].nunique() == 1
    assert agents["brier"].tolist() == pytest.approx([0.21, 0.3], abs=0.02)


def test_always_giving_the_commoner_answer_does_not_beat_the_baseline(rng):
    calls, questions = marts(rng, [0.8], 500)
    outcome = np.where(calls["grade"] == 1, "up", "down")
    questions = questions.assign(outcome=outcome, outcome_choice=outcome)
    assert set(judged(calls.assign(choice="up"), questions).verdict_history["verdict"]) == {"cannot tell yet"}


def log_of(rng, prefix, skills):
    days = pd.date_range(end="2026-11-30", periods=len(skills)).strftime("%Y-%m-%d")
    rows = [
        f"{prefix}{day},{prefix}{agent},{day},{day},{int(rng.random() < skill)}"
        for day, of_day in zip(days, skills, strict=True)
        for agent, skill in enumerate(of_day)
    ]
    return "\n".join(["question,agent,made_at,resolved_at,correct", *rows])


def test_a_change_raises_one_signal(rng, tmp_path):
    skills = np.full((200, 3), [0.9, 0.9, 0.5])
    skills[170:, 0] = 0.1
    team = Team(tmp_path)
    team.take("calls", log_of(rng, "a", skills))
    publish_results(team.build())
    (signal,) = watch(team.workspace.session())
    assert signal.kind == "agent_change" and signal.text.startswith("a0 probably got worse around 2026-1")
    assert watch(team.workspace.session()) == []
