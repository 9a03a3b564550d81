"""Nothing that becomes known later changes a score for an earlier date."""

from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from pipeline import Team, build
from results_of import results_of

from kobo.ledger.undo import undo
from kobo.results.credibility.scorer import METHODS
from kobo.results.credibility.scores import credibility_history

CUT = "2024-06-28"
DATES = ("2023-09-15", "2024-03-01", CUT)
AGENTS = ("ann", "bob", "cy")


def up_to(path, column, day):
    rows = pd.read_csv(path)
    return rows[pd.to_datetime(rows[column]).between("2022-01-01", day)].to_csv(index=False)


def take_market(team, real_data, day):
    for series, column in (("sp500", "Date"), ("vix", "DATE"), ("fed_funds", "date")):
        team.take("market", up_to(real_data / "market" / f"{series}.csv", column, day), series=series)
    team.take("prices", up_to(real_data / "prices" / "SPY.csv", "Date", day), symbol="SPY")


def log(first, last):
    """Daily SPY calls over five days, and daily questions whose outcome takes ten."""
    days = pd.bdate_range(first, last)
    rng = np.random.default_rng(len(days))
    rows = pd.DataFrame([(day, agent) for day in days for agent in AGENTS], columns=["made_at", "agent"])
    name = rows["made_at"].dt.strftime("%Y-%m-%d")
    priced = rows.assign(question="SPY " + name, symbol="SPY", horizon_days=5, domain="SPY")
    calls = pd.concat([priced, rows.assign(question="plan " + name, domain="plans")])
    calls = calls.assign(answer=rng.choice(["up", "down"], len(calls)), confidence=0.7)
    outcomes = pd.DataFrame(
        {"question": days.strftime("plan %Y-%m-%d"), "resolved_at": days + pd.Timedelta(days=10)}
    )
    return calls.astype({"horizon_days": "Int64"}), outcomes.assign(
        outcome=rng.choice(["up", "down"], len(days))
    )


def scores(team, dates=DATES):
    return [
        team.workspace.credibility(agent, day, context, method)
        for agent in AGENTS
        for day in dates
        for context in (None, {"domain": "SPY"})
        for method in METHODS
    ]


def figures(found):
    return [value for each in found for value in (each.low, each.high, each.n, *each.steps.values())]


@pytest.fixture
def team(tmp_path, real_data):
    team = Team(tmp_path, now="2024-06-29T06:00")
    take_market(team, real_data, CUT)
    calls, outcomes = log("2023-03-01", CUT)
    team.take("calls", calls.to_csv(index=False))
    team.take("outcomes", outcomes[outcomes["resolved_at"] <= CUT].to_csv(index=False))
    team.later_outcomes = outcomes[outcomes["resolved_at"] > CUT]
    return team.build()


def test_later_outcomes_market_data_and_corrections_change_no_earlier_score(team, real_data):
    before, today = scores(team), scores(team, ["2024-12-01"])
    team.now = "2024-12-01"
    take_market(team, real_data, "2024-11-29")
    calls, outcomes = log("2024-07-01", "2024-10-31")
    team.take("calls", calls.to_csv(index=False))
    team.take("outcomes", pd.concat([team.later_outcomes, outcomes]).to_csv(index=False))
    team.take("market", "date,value\n2023-09-15,40\n2023-05-02,40", series="vix")
    workspace = team.workspace
    workspace.record_outcome("plan 2023-05-01", "void")
    workspace.record_outcome("SPY 2023-05-03", "void", "2024-08-01")
    workspace.record_call("SPY 2023-05-02", "ann", "2023-05-02", answer="hold")
    workspace.record_call("SPY 2023-05-08", "bob", "2023-05-08", correct=0.5, resolved_at="2024-09-01")
    workspace.record_question("SPY 2023-05-04", domain="other", horizon_days=20)
    for day in range(1, 21):
        workspace.record_review(
            task=f"t{day}", agent="cy", verdict="overridden", reviewed_at=f"2024-10-{day:02}"
        )
    team.build()
    assert figures(scores(team)) == pytest.approx(figures(before), abs=1e-12)
    assert all(old.score != new.score for old, new in zip(today, scores(team, ["2024-12-01"]), strict=True))


def test_a_correction_counts_from_its_day_and_an_undone_one_at_no_date(team):
    first = team.workspace.credibility("ann", "2024-06-29", method="simple")
    outcome = team["questions"].set_index("question").loc["plan 2023-05-01", "outcome"]
    team.now = "2024-06-30T12:00"
    team.workspace.record_outcome("plan 2023-05-01", {"up": "down", "down": "up"}[outcome])
    corrected = team.build().workspace.credibility("ann", method="simple")
    assert abs(corrected.score - first.score) == pytest.approx(1 / first.n)
    assert team.workspace.credibility("ann", "2024-06-29", method="simple").score == first.score
    undo(team.ledger, team.loaded.entry_id)
    assert team.build().workspace.credibility("ann", method="simple").score == first.score


def test_january_imported_after_june_gives_the_same_tables(tmp_path):
    def month(number):
        rows = [
            f"q{number}-{day},{agent},2024-{number}-{day},{'yes' if day % step else 'no'},0.{step + 4},"
            f"yes,2024-{number}-{day + 2}"
            for day in range(10, 25)
            for agent, step in (("a", 2), ("b", 3), ("c", 5))
        ]
        return "\n".join(["question,agent,made_at,answer,confidence,outcome,resolved_at", *rows])

    def tables(name, *months):
        team = build(tmp_path / name, *map(month, months))
        history = credibility_history(team.scorer, "abc", datetime(2026, 12, 1))
        calls = team["calls"].drop(columns="import_entry")
        return team.tables | vars(results_of(team)) | {"history": history, "calls": calls}

    forward, backward = tables("forward", "01", "06"), tables("backward", "06", "01")
    assert len(forward["graded_calls"]) == 90
    for name, table in forward.items():
        if isinstance(table, pd.DataFrame):
            pd.testing.assert_frame_equal(table, backward[name], obj=name)
