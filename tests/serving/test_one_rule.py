"""Recording, live pooling and dbt agree on a question's kind, matching answers and the calls that count."""

import pytest
from forecasts_of import forecasts_of
from pipeline import Team

from kobo.base.errors import KoboError
from kobo.oversight.reviews import review_council
from kobo.records.question_kinds import is_graded_by_direction, is_pooled_by_direction, kind_of
from kobo.warehouse.store import open_warehouse

AT = "2026-01-05"


@pytest.fixture
def team(tmp_path):
    return Team(tmp_path)


def published(team):
    """The walk-forward forecasts, with everything published that live pooling needs."""
    return forecasts_of(team.build()).pooled_forecasts.set_index("question")


def is_taken(attempt):
    try:
        attempt()
    except KoboError:
        return False
    return True


@pytest.mark.parametrize(
    ("options", "answer", "option"),
    [
        ("up|down", "buy", "up"),
        ("Down|Up", "**Strong Sell**", "Down"),
        ("up|down", "hold", None),
        ("up|down|left", "buy", None),
        ("yes|no", "true", "yes"),
        ("1|2|3", "yes", None),
        ("3.1|3.10", "3.10", "3.10"),
        ("A|B", "(b)", "B"),
    ],
)
def test_recording_and_pooling_match_an_answer_alike(team, options, answer, option):
    published(team)
    workspace, calls = team.workspace, [{"agent": "ann", "answer": answer, "confidence": 0.9}]
    if option is None:
        assert not is_taken(lambda: workspace.record_call("q", "ann", answer=answer, options=options))
        assert not is_taken(lambda: workspace.pool(calls=calls, options=options))
    else:
        assert workspace.record_call("q", "ann", answer=answer, options=options).answer == option
        assert workspace.pool(calls=calls, options=options).answer == option


def test_a_member_and_a_reviewer_name_an_option_as_a_call_does(team):
    def ann(brief):
        return "buy", 0.9

    minutes = team.workspace.council("Where next?", ["up", "down"], members=[ann])
    assert minutes.answer == "up"
    assert review_council(team.ledger, minutes.question, "Pat", "(bullish)") == "approved"


QUESTIONS = [
    {},
    {"options": ["Up", "down"]},
    {"options": ["buy", "bullish", "up"]},
    {"symbol": "X", "horizon_days": 1},
]


def test_dbt_gives_a_question_the_kind_that_python_does_and_no_outcome_changes_it(team):
    cases = {
        f"q{number} {answers} {outcome}": (about, answers, outcome)
        for number, about in enumerate(QUESTIONS)
        for answers in (("buy", "bullish"), ("buy", "buy"))
        for outcome in ("up", "buy")
    }
    stored = {}
    for name, (about, answers, _) in cases.items():
        stored[name] = [
            team.workspace.record_call(name, agent, AT, answer=answer, confidence=0.8, **about).answer
            for agent, answer in zip("ab", answers, strict=True)
        ]
    before = published(team)
    for name, (_, _, outcome) in cases.items():
        team.workspace.record_outcome(name, outcome, "2026-01-06")
    after = published(team)

    with open_warehouse(team.folder) as warehouse:
        versions = warehouse.read("int_question_versions")
    latest = versions.sort_values("valid_from").groupby("question").last()
    is_market = team["calls"].groupby("question")["is_market"].all()
    for name, (about, _, outcome) in cases.items():
        assert set(versions["kind"][versions["question"] == name]) == {kind_of(about)}
        assert is_market[name] == is_pooled_by_direction(about, stored[name])
        assert latest["is_by_direction"][name] == is_graded_by_direction(about, outcome)
    assert after[["answer", "probability"]].equals(before[["answer", "probability"]])


def test_a_live_pool_takes_the_calls_that_dbt_counts(team):
    team.take(
        "prices",
        "date,open,close\n2026-01-05,20,20\n2026-01-06,20,21\n2026-01-07,21,21",
        symbol="X",
    )
    call = team.workspace.record_call
    for question, about in (("plain", {}), ("priced", {"symbol": "X", "horizon_days": 1})):
        call(question, "early", AT, answer="up", confidence=0.6, **about)
        call(question, "replayed", AT, answer="down", confidence=0.9, origin="replay")
    call("plain", "revised", "2026-01-04", answer="up", confidence=0.6, correct=1, resolved_at="2026-01-04")
    call("plain", "revised", AT, answer="down", confidence=0.99)
    call("priced", "saw it", "2026-01-07", answer="down", confidence=0.99)
    history = published(team)

    states = team["calls"].groupby("question")["state"].agg(set)
    assert all({"late", "replay"} <= each for each in states)
    for question, counted in (("plain", {"early", "revised"}), ("priced", {"early"})):
        pooled = team.workspace.pool(question)
        assert set(pooled.weights) == counted
        forecast = history.loc[[question]].set_index("answer")["probability"]
        assert pooled.answer == forecast.idxmax() == "up"
