import numpy as np
import pytest
from pipeline import Team, build

from kobo.results.verdicts.attempts import NO_VARIANT, attempts

CALLS = """question,agent,variant,sample,made_at,status,answer,probability,cost_usd
plain,steady,,,2026-01-01,,yes,,
plain,flaky,,,2026-01-01,failed,,,
plain,flaky,,,2026-01-02,failed,,,
plain,shy,,,2026-01-01,abstained,,,
retried,flaky,,,2026-01-01,failed,,,
retried,flaky,,,2026-01-02,,yes,,
retried,shy,,,2026-01-01,failed,,,
retried,shy,,,2026-01-02,abstained,,,
revised,flaky,,1,2026-01-01,failed,,,
revised,flaky,,,2026-01-02,,yes,,
sampled,flaky,v1,1,2026-01-01,failed,,,0.1
sampled,flaky,v1,2,2026-01-01,,yes,,0.3
sampled,flaky,v2,,2026-01-01,,yes,,
forecast,steady,,,2026-01-01,,,0.8,
forecast,shy,,,2026-01-01,,,0.5,
forecast,wrong,,,2026-01-01,,,0.1,
forecast,flaky,,,2026-01-01,failed,,,
outage,flaky,,,2026-01-01,failed,,,
annulled,flaky,,,2026-01-01,failed,,,
stray,steady,,,2026-01-01,,yes,,
stray,flaky,,,2026-01-01,failed,,,
open,flaky,,,2026-01-01,failed,,,"""
OUTCOMES = {
    **dict.fromkeys(("plain", "retried", "revised", "sampled", "forecast", "outage"), "yes"),
    "annulled": "annulled",
    "stray": "postponed",
}


def named_attempts(team):
    rows = attempts(team["calls"], team["questions"])
    return rows.assign(question=team["questions"]["question"].to_numpy()[rows["place"]])


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    team = Team(tmp_path_factory.mktemp("attempts"))
    team.take("calls", CALLS)
    outcomes = [f"{question},{outcome},2026-02-01T00:00:00Z" for question, outcome in OUTCOMES.items()]
    team.take("outcomes", "\n".join(["question,outcome,resolved_at", *outcomes]))
    return named_attempts(team.build())


def of(rows, question, *columns):
    return sorted(rows.loc[rows["question"] == question, list(columns)].itertuples(index=False, name=None))


def test_a_failure_is_one_wrong_call_and_an_abstention_is_none(rows):
    assert of(rows, "plain", "agent", "variant", "grade", "failed") == [
        ("flaky", NO_VARIANT, 0, 1),
        ("steady", NO_VARIANT, 1, 0),
    ]
    assert of(rows, "outage", "grade") == [(0,)]
    assert set(rows["resolved_at"].astype(str)) == {"2026-02-01"}


@pytest.mark.parametrize("question", ["retried", "revised"])
def test_a_failure_that_a_later_call_made_good_does_not_count(rows, question):
    assert of(rows, question, "agent", "grade", "failed") == [("flaky", 1, 0)]


@pytest.mark.parametrize("question", ["annulled", "stray", "open"])
def test_a_failure_does_not_count_where_an_answer_would_not(rows, question):
    assert ("flaky",) not in of(rows, question, "agent")


def test_a_failure_after_the_market_settled_the_question_does_not_count(tmp_path):
    team = Team(tmp_path)
    team.take("prices", "date,close\n2026-01-05,100\n2026-01-06,101\n2026-01-07,102", symbol="SPY")
    calls = """question,agent,made_at,status,answer,symbol,horizon_days
    q,steady,2026-01-05,,up,SPY,1
    q,flaky,2026-01-05,failed,,SPY,1
    q,late,2026-01-09,failed,,SPY,1"""
    team.take("calls", calls)
    assert of(named_attempts(team.build()), "q", "agent", "grade") == [("flaky", 0), ("steady", 1)]


def test_samples_are_averaged_and_variants_stand_side_by_side(rows):
    assert of(rows, "sampled", "variant", "grade", "failed") == [("v1", 0.5, 0.5), ("v2", 1, 0)]
    assert of(rows, "sampled", "variant", "cost_usd")[0][1] == pytest.approx(0.2)


def test_only_forecasts_have_a_brier_score_and_a_failed_one_has_the_worst(rows):
    expected = {"steady": 0.04, "shy": 0.25, "wrong": 0.81, "flaky": 1}
    assert dict(of(rows, "forecast", "agent", "brier")) == pytest.approx(expected)
    assert np.isnan(rows.loc[rows["question"] != "forecast", "brier"]).all()


def test_with_imported_grades_a_failure_in_a_later_run_counts_from_that_run(tmp_path):
    calls = """question,agent,made_at,status,correct,resolved_at
    q,first,2026-01-01,,1,2026-01-01
    q,second,2026-01-08,failed,,"""
    rows = named_attempts(build(tmp_path, calls)).set_index("agent")
    assert (rows.at["second", "grade"], str(rows.at["second", "resolved_at"].date())) == (0, "2026-01-08")


@pytest.mark.parametrize("calls", [[], ["question,agent,answer,status\nq,a,,failed\nq,b,yes,"]])
def test_a_log_with_no_result_has_no_rows(tmp_path, calls):
    assert named_attempts(build(tmp_path, *calls)).empty


def test_real_failures_lower_a_models_accuracy(tmp_path, real_data):
    team = build(tmp_path, real_data / "calls" / "llm_mmlu_pro.csv")
    found = named_attempts(team).groupby("agent")[["grade", "failed"]].mean()
    answered = team["graded_calls"].groupby("agent")["grade"].mean()
    assert found["failed"].max() == pytest.approx(0.16, abs=0.01)
    assert np.allclose(found["grade"], answered * (1 - found["failed"]))
