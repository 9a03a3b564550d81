"""One workspace holds every case, each under a question of its own."""

import pandas as pd
import pytest
from pipeline import Team

CALLS = """
question,agent,made_at,answer,confidence,probability,correct,status,origin,options,outcome,resolved_at
plain,right,2026-01-05,b,0.8,,,,,A|B|C,B,2026-01-09
plain,wrong,2026-01-05,A,0.8,,,,,A|B|C,B,2026-01-09
plain,graded elsewhere,2026-01-05,A,0.8,,1,,,A|B|C,B,2026-01-09
plain,crashed,2026-01-05,,,,,failed,,A|B|C,B,2026-01-09
plain,silent,2026-01-05,,,,,abstained,,A|B|C,B,2026-01-09
plain,remembers,2026-01-05,B,0.8,,,,replay,A|B|C,B,2026-01-09
rain,likely,2026-01-05,,,0.7,,,,,yes,2026-01-09
rain,unlikely,2026-01-05,,,0.2,,,,,yes,2026-01-09
rain,torn,2026-01-05,,,0.5,,,,,yes,2026-01-09
rain,literal,2026-01-05,TRUE,,,,,,,yes,2026-01-09
changed,second thoughts,2026-01-05,A,,,,,,,B,2026-01-09
changed,second thoughts,2026-01-06,B,,,,,,,B,2026-01-09
changed,then crashed,2026-01-05,B,,,,,,,B,2026-01-09
changed,then crashed,2026-01-06,,,,,failed,,,B,2026-01-09
changed,withdrew,2026-01-05,B,,,,,,,B,2026-01-09
changed,withdrew,2026-01-06,,,,,abstained,,,B,2026-01-09
cancelled,a,2026-01-05,A,,,1,,,,void,2026-01-09
waiting,a,2026-01-05,A,,,,,,,,
direction,buyer,2026-01-05,Strong Buy,,,,,,,up,2026-01-09
direction,holder,2026-01-05,hold,,,,,,,up,2026-01-09
rating,holder,2026-01-05,hold,,,,,,buy|hold|sell,hold,2026-01-09
launch,backer,2026-01-05,ship,0.8,,,,,,failed,2026-01-09
launch,sceptic,2026-01-05,wait,,0.3,,,,,failed,2026-01-09
launch,other plan,2026-01-05,wait,0.9,,,,,,failed,2026-01-09
both ways,one,2026-01-05,up,,,1,,,,,2026-01-09
both ways,other,2026-01-05,up,,,0,,,,,2026-01-09
both ways,alone,2026-01-05,down,,,0,,,,,2026-01-09
"""


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    team = Team(tmp_path_factory.mktemp("grading"))
    team.take("calls", CALLS)
    team.take("decisions", "question,action,decided_at\nlaunch,ship,2026-01-06")
    return team.build()


@pytest.mark.parametrize(
    ("question", "agent", "results"),
    [
        ("plain", "right", [1]),
        ("plain", "wrong", [0]),
        ("plain", "graded elsewhere", [1]),
        ("plain", "crashed", ["failed"]),
        ("plain", "silent", ["abstained"]),
        ("plain", "remembers", ["replay"]),
        ("rain", "likely", [1]),
        ("rain", "unlikely", [0]),
        ("rain", "torn", [0.5]),
        ("rain", "literal", [1]),
        ("changed", "second thoughts", ["superseded", 1]),
        ("changed", "then crashed", [1, "failed"]),
        ("changed", "withdrew", ["superseded", "abstained"]),
        ("cancelled", "a", ["void"]),
        ("waiting", "a", ["open"]),
        ("direction", "buyer", [1]),
        ("direction", "holder", ["ungradable"]),
        ("rating", "holder", [1]),
        ("launch", "backer", [0]),
        ("launch", "sceptic", [1]),
        ("launch", "other plan", ["ungradable"]),
    ],
)
def test_each_call_has_a_grade_or_a_reason(team, question, agent, results):
    calls = team["calls"].query("question == @question and agent == @agent")
    assert [call.state if pd.isna(call.grade) else call.grade for call in calls.itertuples()] == results


def test_a_probability_is_confidence_in_the_side_that_it_favours(team):
    call = team["graded_calls"].set_index("agent").loc["unlikely"]
    assert (call["choice"], call["confidence"]) == ("no", 0.8)


def test_imported_grades_are_doubted_when_they_contradict_each_other_or_the_outcome(team):
    assert set(team["graded_calls"].query("is_doubtful")["agent"]) == {"one", "other", "graded elsewhere"}


def test_replayed_calls_count_on_request(tmp_path):
    team = Team(tmp_path, settings="[credibility]\ncount_replays = true")
    team.take("calls", CALLS)
    assert "remembers" in set(team.build()["graded_calls"]["agent"])


def test_an_outcome_with_no_date_is_known_from_its_import(tmp_path):
    team = Team(tmp_path, now="2026-03-01T10:00")
    team.take("calls", "question,agent,made_at,answer,outcome\nq,a,2026-01-05,A,A")
    assert team.build().workspace.credibility("a", as_of="2026-02-28").score is None
    assert team.workspace.credibility("a", as_of="2026-03-01").n == 1


@pytest.mark.parametrize("result", ["outcome", "correct"])
@pytest.mark.parametrize(("first_date", "counts_from"), [("2062-03-31", "2026-07-01"), ("", "2026-03-31")])
def test_a_result_counts_once_its_date_is_corrected_or_filled_in(tmp_path, result, first_date, counts_from):
    team = Team(tmp_path, now="2026-06-01")
    rows = f"question,agent,made_at,answer,symbol,{result},resolved_at\nq,a,2026-01-05,1,SPY,1,"
    team.take("calls", rows + first_date)
    team.build().now = "2026-07-01"
    team.take("calls", rows + "2026-03-31")
    assert team.build()["calls"]["state"].tolist() == ["graded"]
    days = pd.Timestamp(counts_from) + pd.to_timedelta([-1, 0], "D")
    assert [team.workspace.credibility("a", as_of=day.date()).n for day in days] == [0, 1]


def test_an_outcome_dated_in_the_future_waits_for_its_day(tmp_path):
    team = Team(tmp_path, now="2026-03-01")
    team.take("calls", "question,agent,made_at,answer,outcome,resolved_at\nq,a,2026-01-05,A,A,2026-04-01")
    assert list(team.build()["calls"]["state"]) == ["open"]
    team.now = "2026-04-02"
    assert list(team.build()["calls"]["state"]) == ["graded"]
