import pytest
from pipeline import Team

from kobo import KoboError


@pytest.fixture
def team(tmp_path):
    return Team(tmp_path, now="2026-03-01")


def test_record_call_returns_what_it_stored(team):
    team.workspace.record_question("q", options="Yes|No", domain="billing")
    call = team.workspace.record_call(
        "q", " ann ", answer="y", sample=2, cost_usd=0.01, context={"Tool": "sql"}
    )
    assert (call.agent, call.answer, call.sample, call.cost_usd) == ("ann", "Yes", "2", 0.01)
    assert call.made_at.isoformat() == "2026-03-01T00:00:00+00:00"
    assert call.context == {"domain": "billing", "tool": "sql"}


def test_a_grade_may_come_later_and_be_corrected(team):
    team.workspace.record_call("q", "ann", response="A draft.")
    team.now = "2026-04-01"
    assert team.workspace.record_grade("q", "ann", True).correct == 1
    team.now = "2026-05-01"
    team.workspace.record_grade("q", "ann", 0.25)
    team.build()
    found = [
        team.workspace.credibility("ann", day, method="simple") for day in ("2026-03-15", "2026-04-15", None)
    ]
    assert [(each.n, each.score) for each in found[1:]] == [(1, 1), (1, 0.25)]
    assert found[0].n == 0 and len(team["calls"]) == 1


def test_a_grade_names_one_call(team):
    for sample in (1, 2):
        team.workspace.record_call("launch", "critic", answer="yes", sample=sample)
    for question, agent, grade, more, cause in [
        ("lanch", "critic", 1, {}, "Did you mean 'launch'"),
        ("launch", "critc", 1, {}, "Did you mean 'critic'"),
        ("launch", "critic", 1, {}, "Say which with sample=: 1, 2"),
        ("launch", "critic", 7, {"sample": 1}, "outside 0 to 1"),
        ("launch", "critic", None, {"sample": 1}, "missing"),
        ("launch", "critic", 1, {"sample": 1, "resolved_at": "2026-01-01"}, "before the call"),
    ]:
        with pytest.raises(KoboError, match=cause):
            team.workspace.record_grade(question, agent, grade, **more)
    team.workspace.record_grade("launch", "critic", 1, sample=1)
    team.workspace.record_grade("launch", "critic", 0, sample=2)
    assert team.build()["graded_calls"]["grade"].tolist() == [0.5]


def test_a_mistyped_question_or_agent_gets_a_warning_with_the_nearest_name(team, caplog):
    team.workspace.record_call("Hire by June?", "critic", answer="yes")
    team.workspace.record_outcome("Hire by June?", "yes")
    team.build().workspace.credibility("critic")
    assert not caplog.messages
    team.workspace.credibility("critc")
    team.workspace.record_outcome("Hire by june", "yes")
    team.workspace.record_outcome("Hire by June?", "yse")
    agent, question, outcome = caplog.messages
    assert "Did you mean 'critic'" in agent
    assert "Did you mean 'Hire by June?'" in question
    assert "'yse' grades nobody" in outcome


def test_a_tag_cuts_the_score_as_a_dimension_does(team, caplog):
    rows = [f"q{n},ann,{'sql' if n % 2 else 'web'},{n % 2}" for n in range(60)]
    team.take("calls", "\n".join(["question,agent,tool,correct", *rows]), tags=("tool",))
    team.now = "2026-03-02"
    score = team.build().workspace.credibility
    assert score("ann", context={"tool": "sql"}).score > 0.8
    assert score("ann", context={"tool": "web"}).score < 0.2
    score("ann", context={"tool": "sqll"})
    assert caplog.messages == ["No graded call has tool=sqll, so it changes nothing."]
    with pytest.raises(KoboError, match="domain"):
        score("ann", context={"domian": "sql"})
