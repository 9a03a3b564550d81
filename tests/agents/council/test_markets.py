import numpy as np
import pandas as pd
import pytest
from pipeline import Team
from results_of import publish_results
from storage import configure

from kobo.agents.council.triggers import ask_about_regime_change, is_late, marked_questions

DAYS = pd.bdate_range("2022-01-03", "2024-12-31")
WALK = 100 * np.exp(np.random.default_rng(0).normal(0, 0.01, len(DAYS)).cumsum())
REPLAY = ["replay", "--symbol", "SIM", "--from", "2023-06-01", "--to", "2024-05-31"]


def series(values, days=DAYS):
    return pd.DataFrame({"date": days, "close": values}).to_csv(index=False)


@pytest.fixture
def team(office):
    team = Team(office.folder.root, "2024-12-31T23:00", office.settings)
    team.take("prices", series(WALK), symbol="SIM")
    return team


def test_a_market_council_needs_no_key(office, team, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    minutes = team.workspace.council("Where next?", symbol="sim", horizon_days=5)
    assert [each.status for each in minutes.positions] == ["answered"] * 3 + ["abstained"]
    assert all(each.output.verified for each in minutes.positions[:3]) and "Fed Funds" in minutes.questions[0]
    assert "--horizon-days" in office.run("council", "Up?", "--symbol", "SIM", status=2).stderr


def test_a_replay_sees_no_later_price_counts_its_rules_and_is_not_made_twice(office, team):
    team.take(
        "prices",
        series(WALK * np.where(DAYS >= "2024-01-01", np.linspace(1, 0.7, len(DAYS)), 1)),
        symbol="ALT",
        insist=True,
    )
    for _ in range(2):
        office.run(*REPLAY, "ALT")
    calls = pd.DataFrame(office.stored("call")).fillna("").query("made_at < '2024-01-02'")
    assert calls.groupby(["agent", "made_at"])[["answer", "confidence"]].nunique().eq(1).all().all()
    assert len(office.stored("call")) == 2 * 12 * 4 and not office.server.requests
    assert team.build().workspace.credibility("trend").n == 24


def test_a_years_replay_by_models_warns_stops_at_its_cap_and_does_not_count(office, team):
    result = office.run(
        *REPLAY, "--every", "day", "--member", "finance", "--member", "critic", "--budget", "1", status=2
    )
    assert "may have been trained" in result.stderr and "of its $1.00" in result.stderr
    assert 0.9 < 0.004 * len(office.server.requests) <= 1
    assert set(team.build()["calls"]["state"]) == {"replay"}


def test_only_an_open_marked_question_is_due(team):
    team.take(
        "questions",
        "question,convene,outcome,resolve_by\nnew,yes,,\nold,yes,yes,\npast,yes,,2020-01-01\nplain,no,,",
    )
    marked = {each["question"]: is_late(each, team.ledger) for each in marked_questions(team.ledger)}
    assert marked == {"new": False, "past": True}


@pytest.mark.parametrize(
    ("days_held", "now", "asked"), [(4, "2025-01-01", 0), (5, "2025-01-01", 2), (5, "2025-03-01", 0)]
)
def test_a_regime_that_holds_is_asked_about_once(team, days_held, now, asked):
    configure(team.folder, "council.watch = { sim = 21 }")
    team.take("market", series(np.full(len(DAYS), 4000)), series="sp500")
    team.take(
        "market", series(np.full(len(DAYS) - 1, 4.0), DAYS[:-1]).replace("close", "value"), series="fed_funds"
    )
    team.take("market", series(np.where(np.arange(len(DAYS)) >= len(DAYS) - days_held, 40, 15)), series="vix")
    team.workspace.record_decision("held", "buy", "2024-12-02", symbol="SIM", horizon_days=63)
    publish_results(team.build())
    team.now = now
    session = team.workspace.session()
    assert [len(ask_about_regime_change(session)) for _ in range(2)] == [asked, 0]
    assert len(marked_questions(team.ledger)) == asked
