import random
from collections import Counter

import pytest
from forecasts_of import forecasts_of
from pipeline import Team, build
from results_of import results_of

from kobo.records.standing_calls import in_order, standing_calls


def test_samples_are_averaged_into_one_observation(tmp_path, real_data):
    team = build(tmp_path, real_data / "faults" / "samples.csv")
    graded = team["graded_calls"].set_index("agent")
    assert graded["grade"].to_dict() == {"mostly_right": 0.75, "mostly_wrong": 0.25}
    assert graded["samples"].tolist() == [4, 4]
    assert team.workspace.credibility("mostly_right").n == 1


def test_a_later_call_revises_its_own_sample_or_with_no_sample_all_of_them(tmp_path):
    team = build(
        tmp_path,
        """question,agent,made_at,trial,answer,status,cost_usd,outcome
        q,own,2026-01-01,1,B,,1,A
        q,own,2026-01-02,2,B,,2,A
        q,own,2026-01-03,1,A,,4,A
        q,all,2026-01-01,1,B,,,A
        q,all,2026-01-02,2,B,,,A
        q,all,2026-01-03,,A,,,A
        q,fails,2026-01-01,1,A,,,A
        q,fails,2026-01-02,2,,failed,,A""",
    )
    graded = team["graded_calls"].set_index("agent")
    assert graded["grade"].to_dict() == {"own": 0.5, "all": 1, "fails": 1}
    assert graded["samples"].to_dict() == {"own": 2, "all": 1, "fails": 1}
    assert graded.loc["own", "cost_usd"] == 3


def test_a_sample_counts_only_from_when_it_is_graded(tmp_path):
    team = build(
        tmp_path,
        """question,agent,made_at,run,correct,resolved_at
        q,a,2026-01-01,1,1,2026-01-02
        q,a,2026-02-01,2,0,2026-02-02""",
    )
    scores = [
        team.workspace.credibility("a", as_of=day, method="simple") for day in ("2026-01-15", "2026-03-01")
    ]
    assert [(each.score, each.n) for each in scores] == [(1, 1), (0.5, 1)]


def test_variants_stand_side_by_side_and_share_one_observation(tmp_path):
    rows = [
        f"q{number},{agent},{variant},{answer},A"
        for number in range(10)
        for agent, variant, answer in [
            ("many", "v1", "A"),
            *(("many", f"v{n}", "B") for n in (2, 3, 4)),
            ("one", "", "A"),
        ]
    ]
    team = build(tmp_path, "\n".join(["question,agent,variant,answer,outcome", *rows]))
    graded = team["graded_calls"]
    assert len(graded) == 50
    assert graded.groupby(["question", "agent"])["share"].sum().tolist() == pytest.approx([1] * 20)
    many, one = (team.workspace.credibility(agent, method="simple") for agent in ("many", "one"))
    assert (many.score, many.effective_n) == pytest.approx((0.25, one.effective_n))
    # Three variants of one agent do not outvote another agent.
    forecasts_of(team)
    team.workspace.record_call("new", "one", answer="A")
    for variant in ("v2", "v3", "v4"):
        team.workspace.record_call("new", "many", variant=variant, answer="B")
    assert team.workspace.pool("new").answer == "A"
    credit = results_of(team).shapley_attributions
    assert not credit.duplicated(["question", "agent", "game"]).any()


def random_log(seed):
    pick, rows = random.Random(seed), {}
    for number in range(150):
        outcome = pick.choice(["yes", "no", "yes", "", "annulled", "maybe"])
        is_graded = pick.random() < 0.3
        for _ in range(pick.randint(1, 7)):
            caller = ",".join(map(pick.choice, ["ab", ["", "v"], ["", "1", "2"]]))
            key = f"q{number},{caller},2026-01-0{pick.randint(1, 6)}"
            status = pick.choice(["answered"] * 5 + ["failed", "abstained"])
            answer = pick.choice(["yes", "no"]) if status == "answered" else ""
            result = f"{pick.choice('01') if answer else ''}," if is_graded else f",{outcome}"
            rows[key] = f"{key},{status},{answer},{result}"
    return "\n".join(["question,agent,variant,sample,made_at,status,answer,correct,outcome", *rows.values()])


@pytest.mark.parametrize("seed", range(3))
def test_an_import_and_the_report_account_for_every_call_as_dbt_does(tmp_path, seed):
    team = Team(tmp_path)
    result = team.take("calls", random_log(seed))
    states = Counter(team.build()["calls"]["state"])
    states["sample"] = states["graded"] - len(team["graded_calls"])
    states["graded"] -= states["sample"]
    assert +Counter(result.ends) == states
    assert states.total() == result.rows and len(states) == 8
    report = results_of(team).agent_report.sum(numeric_only=True)
    columns = {"graded": "n", "sample": "further_samples"}
    assert {state: report[columns.get(state, state)] for state in states} == states


def test_the_calls_that_a_live_pool_takes_are_those_that_dbt_lets_stand(tmp_path):
    calls = build(tmp_path, random_log(7))["calls"]
    for _, own in calls.groupby("question"):
        records = [row.dropna().to_dict() for _, row in own.iterrows()]
        standing = [call for samples in standing_calls(in_order(records)) for call in samples]
        answered = [call for call in standing if call["status"] == "answered"]
        assert "superseded" not in [call["state"] for call in answered]
        assert len(answered) == ((own["status"] == "answered") & (own["state"] != "superseded")).sum()
