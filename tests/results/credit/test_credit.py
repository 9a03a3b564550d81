import numpy as np
import pytest
from pipeline import Team, build
from results_of import results_of

from kobo.scoring.credit.elo import play_rounds, scores_from_credit
from kobo.settings import EloSettings


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    team = Team(tmp_path_factory.mktemp("team"))
    team.take(
        "calls",
        """
        question,agent,made_at,answer,confidence,status
        example,a,2026-01-05,buy,0.9,
        example,b,2026-01-05,buy,0.9,
        example,c,2026-01-05,buy,0.8,
        example,d,2026-01-05,buy,0.7,
        example,e,2026-01-05,buy,0.6,
        example,f,2026-01-05,sell,0.9,
        neutral,a,2026-01-05,strong_bear,0.9,
        neutral,b,2026-01-05,hold,0.8,
        neutral,c,2026-01-05,,,abstained
        risky,a,2026-01-05,buy,0.8,
        hindsight,a,2026-01-05,buy,0.9,
        hindsight,a,2026-01-07,sell,0.9,
        hindsight,b,2026-01-07,buy,0.9,
        same day,a,2026-01-06T09:15Z,buy,0.9,
        untried,a,2026-01-05,Plan A,1,
        untried,b,2026-01-05,Plan B,1,
        dissent,a,2026-01-05,A,0.9,
        dissent,b,2026-01-05,B,0.9,
        dissent,c,2026-01-05,C,0.6,
        """,
    )
    weights = {"a": 6, "b": 4, "c": 4, "d": 3, "e": 2, "f": 1, "absent": 20}
    record = team.workspace.record_decision
    record("example", "buy", "2026-01-06", pnl=100, weights=weights)
    record("neutral", "short", "2026-01-06", pnl=10)
    record("risky", "buy", "2026-01-06", pnl=10, risk=1)
    record("hindsight", "buy", "2026-01-06", pnl=10)
    record("same day", "buy", "2026-01-06", pnl=10)
    record("untried", "Plan A", "2026-01-06")
    team.take(
        "outcomes",
        """
        question,outcome,resolved_at
        untried,worked,2026-02-01
        dissent,C,2026-02-01
        """,
    )
    return results_of(team.build())


@pytest.fixture(scope="module")
def lsat(tmp_path_factory, real_data):
    return results_of(build(tmp_path_factory.mktemp("lsat"), real_data / "calls" / "llm_lsat.csv"))


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("example", {"a": 38.33, "b": 38.33, "c": 13.33, "d": 5, "e": 5, "f": 0}),
        # Half of 0.9 and half of 0.8 * 0.4 reach 0.61, and only together.
        ("neutral", {"a": 5, "b": 5}),
        ("risky", {"a": 0, "unattributed": 10}),
        ("hindsight", {"a": 10}),
        ("same day", {"a": 10}),
        ("untried", {"a": 0, "b": 0, "unattributed": 1}),
    ],
)
def test_the_threshold_game_is_played_by_the_calls_behind_the_decision(results, question, expected):
    assert results.values("threshold", question) == pytest.approx(expected, abs=0.005)


def test_the_smooth_game_leaves_the_rest_unattributed(results):
    earned = 10 / (1 + np.exp(-(0.8 - 0.3 - 0.6) / 0.05))
    assert results.values("smooth", "risky") == pytest.approx({"a": earned, "unattributed": 10 - earned})


def test_the_skill_game_credits_the_dissenter_who_was_right(results):
    values = results.values("skill", "dissent")
    pooled = np.mean([[0.9, 0.05, 0.05], [0.05, 0.9, 0.05], [0.2, 0.2, 0.6]], axis=0)
    assert sum(values.values()) == pytest.approx(2 / 3 - ((pooled - [0, 0, 1]) ** 2).sum())
    assert values["c"] > 0 > values["a"] == pytest.approx(values["b"])


def test_a_missing_confidence_is_a_guess_and_then_the_credibility_before_the_call(tmp_path):
    calls = """question,agent,made_at,answer,outcome,resolved_at
        first,new,2024-01-01,yes,yes,2024-01-01
        second,new,2024-01-02,yes,no,2024-01-02"""
    results = results_of(build(tmp_path, calls, settings='[credibility]\nmethod = "simple"'))
    assert results.values("skill", "first")["new"] == 0
    # Right once before, so it counts as certain, and its Brier score is 2 against a guess's 0.5.
    assert results.values("skill", "second")["new"] == pytest.approx(-1.5)


def test_imported_grades_are_forecasts_of_being_right(tmp_path):
    calls = """
        question,agent,made_at,confidence,correct,resolved_at
        q,a,2026-01-05,0.9,1,2026-01-06
        q,b,2026-01-05,0.7,0,2026-01-06
    """
    results = results_of(build(tmp_path, calls))
    # Alone a gains 0.32 and b loses 0.22, and together they gain 0.18.
    assert results.values("skill", "q") == pytest.approx({"a": 0.36, "b": -0.18})
    assert results.agent_synergy[["agent", "other", "n"]].to_numpy().tolist() == [["a", "b", 1]]
    assert results.agent_synergy["mean"].item() == pytest.approx(0.08)


@pytest.mark.parametrize("game", ["threshold", "smooth"])
def test_credit_sums_to_each_real_decisions_pnl(lsat, game):
    credit = lsat.shapley_attributions.query("game == @game").groupby("question")["value"].sum()
    assert credit.to_dict() == pytest.approx(lsat.decision_outcomes.set_index("question")["pnl"].to_dict())


def test_models_near_chance_are_null_players(lsat):
    is_null = lsat.credit_by_agent.query("game == 'skill'").set_index("agent")["is_null_player"]
    accuracy = lsat.agents["accuracy"]
    assert is_null[accuracy < 0.3].tolist() == [True] * 3
    assert is_null[accuracy > 0.9].tolist() == [False] * 4


def test_elo_keeps_its_mean_and_puts_the_four_strong_models_on_top(lsat):
    assert lsat.elo_ratings["rating"].mean() == pytest.approx(1000)
    assert set(lsat.elo_ratings["agent"][:4]) == set(lsat.agents.query("accuracy > 0.9").index)


@pytest.mark.parametrize(("uses_credit", "gain"), [("true", 32 / (1 + np.exp(-1)) - 16), ("false", 16)])
def test_elo_rates_each_variant_and_skips_lone_calls(tmp_path, uses_credit, gain):
    calls = """
        question,agent,variant,made_at,answer,confidence,outcome,resolved_at
        both,a,old,2026-01-05,yes,0.9,yes,2026-01-06
        both,b,,2026-01-05,no,0.6,yes,2026-01-06
        alone,a,new,2026-01-07,yes,0.9,yes,2026-01-08
    """
    team = build(tmp_path, calls, settings=f"[elo]\nuse_shapley_attribution = {uses_credit}")
    ratings = results_of(team).elo_ratings
    assert ratings["variant"].fillna("").tolist() == ["old", "new", ""]
    assert ratings["rating"].tolist() == pytest.approx([1000 + gain, 1000, 1000 - gain])
    assert ratings["n"].tolist() == [1, 0, 1]


def test_agents_who_always_agree_keep_equal_ratings():
    rounds = np.repeat(np.arange(5), 3)
    scores = scores_from_credit(rounds, np.tile([0.3, 0.1 + 0.2, 0.3], 5))
    assert play_rounds(rounds, np.tile([0, 1, 2], 5), scores, 3, EloSettings()).tolist() == [1000] * 3


def test_unrated_agents_with_imported_grades_earn_nothing_however_many_answers_they_gave(tmp_path):
    rows = [f"q,{agent},2026-01-05,{agent}'s reply,{int(agent != 'a')}" for agent in "abcd"]
    team = build(tmp_path, "\n".join(["question,agent,made_at,answer,correct", *rows]))
    credit = team.compute("shapley_attributions")["shapley_attributions"]
    assert list(credit["value"]) == [0, 0, 0, 0]
