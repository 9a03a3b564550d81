"""Who is in whose team."""

import pandas as pd
from pipeline import Team, build
from simulated import as_csv, yes_no_log

from kobo.results.credibility.scorer import Scorer
from kobo.warehouse.snapshot import open_snapshot


def together(*agents, **columns):
    """A log in which these agents answer the same questions, and nobody else does."""
    log = yes_no_log(dict.fromkeys(agents, 0.7), questions=4, **columns)
    return log.assign(question=agents[0] + log["question"])


def apart(*agents, **columns):
    """A log in which each agent answers only its own questions."""
    return pd.concat([together(agent, **columns) for agent in agents], ignore_index=True)


def members(team):
    return sorted("".join(agents) for _, agents in team["teams"].groupby("team")["agent"])


def teams_of(root, *logs):
    return members(build(root, *map(as_csv, logs)))


def test_a_chain_of_shared_questions_makes_a_team_across_files(tmp_path):
    first, second = together("a", "b"), together("c", "b")
    one_file_each = [rows for log in (first, second) for _, rows in log.groupby("agent")]
    assert teams_of(tmp_path, *one_file_each, together("x", "y")) == ["abc", "xy"]


def test_agents_who_answer_their_own_questions_in_one_log_are_a_team_even_if_two_once_meet(tmp_path):
    log = apart("a", "b", "c", "d")
    meeting = log.iloc[:1].assign(agent="b")
    assert teams_of(tmp_path, pd.concat([log, meeting]), apart("x", "y")) == ["abcd", "xy"]


def test_groups_in_one_file_are_one_team_only_if_they_share_a_subject(tmp_path):
    groups = [together("a", "b", domain="law"), together("c", "d", domain="Law"), together("x", "y")]
    assert teams_of(tmp_path, pd.concat(groups)) == ["abcd", "xy"]


def test_a_team_is_not_joined_by_another_log_that_has_the_same_context(tmp_path):
    logs = [together("a", "b"), together("c", "d"), apart("e", "f"), apart("g", "h"), apart("i")]
    assert teams_of(tmp_path, *(log.assign(domain="law") for log in logs)) == ["ab", "cd", "ef", "gh", "i"]


def test_agents_with_a_file_each_are_linked_by_a_subject_but_not_by_a_horizon_or_a_tag(tmp_path):
    team = Team(tmp_path)
    for agent, domain in {"a": "law", "b": "law", "x": "art"}.items():
        team.take("calls", as_csv(apart(agent, domain=domain, time_horizon="1y", lang="en")), tags=("lang",))
    assert members(team.build()) == ["ab", "x"]


def test_calls_recorded_one_at_a_time_count_as_one_log(tmp_path):
    team = Team(tmp_path)
    for question, agent in [("1", "a"), ("2", "b"), ("3", "x"), ("3", "y")]:
        team.workspace.record_call(question, agent, answer="yes")
    team.take("calls", as_csv(apart("m", "n")))
    assert members(team.build()) == ["ab", "mn", "xy"]


def test_a_file_of_corrections_links_nobody(tmp_path):
    first, second = apart("a", "b"), apart("x", "y")
    corrections = pd.concat([first, second]).assign(confidence=0.6)
    assert teams_of(tmp_path, first, second, corrections) == ["ab", "xy"]


def test_a_team_keeps_its_name_when_an_agent_joins_and_a_reviewed_agent_has_a_team(tmp_path):
    log = together("m", "n")
    team = build(tmp_path, as_csv(log))
    assert set(team["teams"]["team"]) == {"m's team"}
    team.take("calls", as_csv(log.iloc[2:4].assign(agent="a")))
    team.take("reviews", "task,agent,verdict,reviewed_at\nmemo,writer,approved,2024-02-01")
    assert team.build()["teams"].to_numpy().tolist() == [
        *([agent, "m's team"] for agent in "amn"),
        ["writer", "writer's team"],
    ]


def test_a_scorer_knows_teammates_from_frames_and_from_a_snapshot(tmp_path):
    team = build(tmp_path, as_csv(together("b", "a")), as_csv(together("x", "y")))
    for scorer in (team.scorer, Scorer.of_snapshot(open_snapshot(team.folder))):
        assert [scorer.teammates(agent) for agent in ("b", "x", "new")] == [["a", "b"], ["x", "y"], ["new"]]


def test_a_snapshot_from_before_teams_serves_everyone_as_one_team(tmp_path):
    # One subject in one file makes one team, as everyone used to be.
    team = build(tmp_path, as_csv(pd.concat([together("a", "b"), together("x", "y")]).assign(domain="law")))
    fits = team.compute("team_levels", "adaptive_fits", "calibrators", "abstention_thresholds", "pool_fits")
    copies = team.compute("near_copies")

    def served():
        pooled = team.workspace.pool(calls=[{"agent": "a", "answer": "yes", "confidence": 0.9}])
        return team.workspace.credibility("a"), team.workspace.calibrate("a", 0.9, {"domain": "law"}), pooled

    team.publish_with(fits | copies)
    with_teams = served()
    del team.tables["teams"]
    team.publish_with({name: table.drop(columns="team") for name, table in fits.items()} | copies)
    assert "teams" not in open_snapshot(team.folder).files
    assert Scorer.of_snapshot(open_snapshot(team.folder)).teammates("a") == ["a", "b", "x", "y"]
    assert served() == with_teams


def test_an_empty_workspace_has_no_team(tmp_path):
    assert build(tmp_path)["teams"].empty
