import numpy as np
import pandas as pd
import pytest
from pipeline import build
from results_of import overlapping_sides, results_of, simulated_marts
from simulated_teams import judged

from kobo.results.majority_votes import MajorityVote
from kobo.results.positions import positions
from kobo.results.verdicts.agent_report import agent_report


@pytest.fixture(scope="module")
def report_on(tmp_path_factory):
    team = build(tmp_path_factory.mktemp("empty"))
    no_credit = results_of(team).credit_by_agent
    no_scores = pd.DataFrame(columns=["agent", "method", "score", "low", "high", "effective_n"])

    def report_on(is_up, says_up, **options):
        calls, questions = simulated_marts(is_up, says_up, **options)
        variants = judged(calls, questions).variant_report
        return agent_report(calls, calls, questions, no_scores, no_credit, variants, team.scorer)

    return report_on


def team_of(rng, skills, days):
    is_up = rng.random((days, 1)) < 0.5
    return is_up, is_up[:, :, None] == (rng.random((days, 1, np.shape(skills)[-1])) < skills)


def test_each_figure_on_a_log_small_enough_to_check_by_hand(tmp_path):
    calls = """
        question,agent,made_at,answer,confidence,correct,resolved_at,status
        q1,a,2026-01-01,up,0.9,1,2026-02-01,
        q1,b,2026-01-01,down,0.6,0,2026-02-01,
        q2,a,2026-01-02,down,0.9,0,2026-02-01,
        q2,b,2026-01-02,down,0.6,0,2026-02-01,
        q3,a,2026-01-03,down,0.9,1,2026-02-01,
        q4,a,2026-01-04,up,0.9,1,2026-02-01,
        q4,b,2026-01-04,,,,,failed
        q5,new,2026-01-05,up,0.9,,,
    """
    agents = results_of(build(tmp_path, calls)).agents
    figures = ["accuracy", "base_rate", "base_edge", "team_edge", "team_with", "team_without", "failure_rate"]
    assert agents.loc["a", figures].tolist() == [0.75, 0.75, 0, 2 / 3, 0.5, 0, 0]
    assert agents.loc["b", figures].tolist() == [0, 1, -1, -2 / 3, 0.5, 0.5, 1 / 3]
    assert agents["baseline"].fillna("").to_dict() == {"a": "always up", "b": "always up", "new": ""}
    assert agents["last_call_at"].dt.day.tolist() == [4, 4, 5]
    assert agents["reason"].tolist() == ["too few independent outcomes"] * 2 + ["no graded call"]
    assert np.isnan(agents.loc["new", "credibility"])


def test_each_set_of_options_has_its_own_baseline_and_one_off_options_get_a_guess(tmp_path):
    rows = ["question,agent,made_at,options,answer,outcome,resolved_at"]
    for number in range(12):
        rows += [
            f"mail {number},mixed,2026-01-01,Spam|Ham,Ham,{'Spam' if number < 9 else 'Ham'},2026-01-02",
            f"exam {number},mixed,2026-01-01,A|B|C,A,{'C' if number < 6 else 'AB'[number % 2]},2026-01-02",
            f"plan {number},one-off,2026-01-01,x{number}|y{number},x{number},x{number},2026-01-02",
        ]
    agents = results_of(build(tmp_path, "\n".join(rows))).agents
    assert set(agents.loc["mixed", "baseline"].split(" / ")) == {"always Spam", "always C"}
    assert agents.loc["mixed", "base_rate"] == 15 / 24
    assert agents.loc["one-off", ["baseline", "base_rate"]].tolist() == ["a random guess", 0.5]


def test_the_vote_without_an_agent_is_the_vote_of_the_others(tmp_path, real_data):
    team = build(tmp_path, real_data / "calls" / "llm_lsat.csv")
    questions, settings = team["questions"], team.settings.attribution
    calls = positions(team["graded_calls"], questions, team.scorer)
    _, without = MajorityVote(calls, questions, settings).with_and_without(calls["grade"].to_numpy())
    for agent, own in calls.groupby("agent"):
        others = calls[calls["agent"] != agent]
        grades = others.iloc[MajorityVote(others, questions, settings).winners()].set_index("question")[
            "grade"
        ]
        assert without[own.index].tolist() == grades[own["question"]].tolist()


def test_clear_differences_get_verdicts(report_on):
    report = report_on(*team_of(np.random.default_rng(0), [0.8, 0.8, 0.8, 0.5, 0.3], 400))
    assert report["verdict"].tolist() == ["keep", "keep", "keep", "drop", "drop"]


@pytest.mark.parametrize(("agents", "skill", "days"), [(5, 0.5, 200), (60, 0.55, 150), (20, 0.95, 40)])
def test_an_agent_as_good_as_its_teammates_is_rarely_dropped(report_on, agents, skill, days):
    rng = np.random.default_rng(agents)
    runs = [report_on(*team_of(rng, [skill] * agents, days))["verdict"] for _ in range(15)]
    assert sum("drop" in set(verdicts) for verdicts in runs) <= 1


@pytest.mark.parametrize(("days", "verdict"), [(700, "cannot tell yet"), (5000, "drop")])
def test_equal_agents_who_lag_a_rising_market_share_one_verdict(report_on, days, verdict):
    rng = np.random.default_rng(0)
    report = report_on(rng.random((days, 1)) < 0.62, rng.random((days, 1, 8)) < 0.5)
    assert report["reason"].str.startswith("does worse than the baseline").any()
    assert set(report["verdict"]) == {verdict}


def test_overlapping_luck_earns_no_verdict(report_on):
    rng, shape = np.random.default_rng(0), (400, 4, 40)
    market = overlapping_sides(rng, shape[:2], 20, common=0.7), overlapping_sides(rng, shape, 60, common=0.7)
    assert set(report_on(*market, horizon_days=20)["verdict"]) == {"cannot tell yet"}


def test_an_agent_that_has_been_fixed_is_not_dropped_for_its_past(report_on):
    skills = np.full((1200, 1, 4), 0.7)
    skills[:800, 0, 0], skills[800:, 0, 0] = 0.3, 0.8
    fixed = report_on(*team_of(np.random.default_rng(0), skills, 1200)).iloc[0]
    assert fixed["team_edge_high"] < 0
    assert fixed["verdict"] == "keep"
