from dataclasses import asdict
from datetime import datetime

import pytest
from pipeline import Team

from kobo.serving.stored_scores import stored_scores

CALLS = "question,agent,made_at,correct,resolved_at\nopen,unrated,2024-01-05,,\n" + "\n".join(
    f"q{day},{agent},2024-01-{day:02},{int(day % miss > 0)},2024-01-{day + 1:02}"
    for day in range(1, 29)
    for agent, miss in (("a", 2), ("b", 7))
)


@pytest.fixture
def team(tmp_path):
    team = Team(tmp_path, "2024-02-01")
    team.take("calls", CALLS)
    team.build().publish_with(team.compute("credibility_scores"))
    return team


@pytest.mark.parametrize("moment", [datetime(2024, 2, 1), datetime(2024, 9, 1)])
def test_stored_scores_are_what_the_scorer_gives_however_long_after(team, moment):
    published = team.workspace.session().published
    scores = stored_scores(published, moment, None)
    assert [each.agent for each in scores] == ["a", "b", "unrated"]
    for stored in map(asdict, scores):
        computed = asdict(published.scorer.credibility(stored["agent"], moment))
        assert stored.pop("steps") == pytest.approx(computed.pop("steps"))
        assert stored == pytest.approx(computed)


def test_they_are_not_used_for_the_past_another_method_or_newer_grades(team):
    published = team.workspace.session().published
    assert stored_scores(published, datetime(2024, 1, 20), None) is None
    assert stored_scores(published, datetime(2024, 2, 1), "multi_factor") is None
    team.workspace.record_call("new", "a", "2024-01-30", correct=0)
    assert stored_scores(team.workspace.session().live()[0], datetime(2024, 2, 1), None) is None
