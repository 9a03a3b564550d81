"""Market questions settled from prices."""

import pandas as pd
import pytest
from pipeline import Team

# 5 January 2026 is a Monday, and New York closes at 21:00 UTC. The stock splits two for one on the 9th.
PRICES = """date,open,close,adj close
2026-01-05,99,100,50
2026-01-06,104,102,51
2026-01-07,102,102,51
2026-01-08,102,98,49
2026-01-09,49,53,53
2026-01-12,53,54,54
2026-01-13,54,55,55
2026-02-16,60,60,60
2026-02-17,60,61,61
"""
HEADER = "question,agent,made_at,answer,symbol,horizon_days\n"


def settled(tmp_path, rows):
    team = Team(tmp_path)
    team.take("prices", PRICES, symbol="XYZ")
    team.take("calls", HEADER + rows)
    return team.build()


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    rows = """before the close,a,2026-01-05T20:59Z,buy,XYZ,1
        at the close,a,2026-01-05T21:00Z,short,XYZ,2
        no move,a,2026-01-06,up,XYZ,1
        over the split,a,2026-01-08,up,XYZ,1
        weekend,a,2026-01-10,down,XYZ,1
        before the open,a,2026-01-06T14:00Z,up,XYZ,0
        after the open,a,2026-01-06T15:00Z,up,XYZ,0
        over a hole,a,2026-01-13,up,XYZ,1
        inside a hole,a,2026-02-11,up,XYZ,1
        before the series,a,2025-12-30,up,XYZ,1
        not over yet,a,2026-02-17,up,XYZ,5
        no side,a,2026-01-05,hold,XYZ,1
        no prices,a,2026-01-05,up,ABC,1
        seen already,early,2026-01-05,up,XYZ,1
        seen already,a,2026-01-07,up,XYZ,1"""
    return (
        settled(tmp_path_factory.mktemp("prices"), rows)["calls"].query("agent == 'a'").set_index("question")
    )


@pytest.mark.parametrize(
    ("question", "grade", "signed_return", "exit_day"),
    [
        ("before the close", 1, 51 / 50 - 1, "2026-01-06"),
        ("at the close", 1, 1 - 49 / 51, "2026-01-08"),
        ("over the split", 1, 53 / 49 - 1, "2026-01-09"),
        ("weekend", 0, 1 - 55 / 54, "2026-01-13"),
        ("before the open", 0, 102 / 104 - 1, "2026-01-06"),
    ],
)
def test_a_call_is_entered_at_the_first_close_after_it(calls, question, grade, signed_return, exit_day):
    call = calls.loc[question]
    assert (call["grade"], call["signed_return"]) == (grade, pytest.approx(signed_return))
    assert call["resolved_at"] == pd.Timestamp(f"{exit_day} 21:00")


@pytest.mark.parametrize(
    ("question", "state"),
    [
        ("no move", "ungradable"),
        ("no side", "ungradable"),
        ("after the open", "open"),
        ("over a hole", "open"),
        ("inside a hole", "open"),
        ("before the series", "open"),
        ("not over yet", "open"),
        ("no prices", "open"),
        ("seen already", "late"),
    ],
)
def test_what_prices_cannot_settle_gets_no_grade(calls, question, state):
    assert calls.loc[question, "state"] == state


def test_overlapping_calls_share_an_observation(tmp_path):
    rows = """first,a,2026-01-05,up,XYZ,3
        twin,a,2026-01-05T10:00Z,up,XYZ,3
        a day later,a,2026-01-06,up,XYZ,3
        apart,a,2026-01-12,up,XYZ,1
        another agent,b,2026-01-06,up,XYZ,3"""
    shares = settled(tmp_path, rows)["graded_calls"].set_index("question")["share"].to_dict()
    assert shares == pytest.approx(
        {"first": 0.5, "twin": 0.5, "a day later": 1 / 3, "apart": 1, "another agent": 1}
    )


def test_a_decision_has_its_own_window(tmp_path):
    team = settled(tmp_path, "q,a,2026-01-05,up,XYZ,2")
    team.take("decisions", "question,action,decided_at\nq,sell,2026-01-06")
    assert team.build()["recorded_decisions"]["signed_return"].item() == pytest.approx(1 - 49 / 51)
