import json

import numpy as np
import pandas as pd
import pytest
from pipeline import Team, build

from kobo import KoboError
from kobo.api_operations import Operations
from kobo.serving.comparison.sides import sides_named


def compare(team, a, b, context=None):
    return team.workspace.compare(a, b, context)


def calls(agent, **columns):
    """One call on each of the questions 0, 1, 2 and so on, with a prefix that keeps each log apart."""
    frame = pd.DataFrame(columns).assign(agent=agent)
    return frame.assign(question=frame.pop("log") + frame.index.astype(str))


def take(team, *frames, **options):
    team.take("calls", pd.concat(frames).to_csv(index=False), **options)


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    team = Team(tmp_path_factory.mktemp("comparison"))
    # The new prompt mends 12 of the 20 questions on law, and fails on two of the 20 on maths.
    batch = {"log": "q", "domain": ["law"] * 20 + ["maths"] * 20, "tool": ["sql", "web"] * 20}
    old, new = [0] * 12 + [1] * 28, [1] * 38 + [None] * 2
    status = [None] * 38 + ["failed"] * 2
    take(
        team,
        calls("writer", variant="old", correct=old, cost_usd=0.01, build="1", **batch),
        calls("writer", variant="new", correct=new, status=status, cost_usd=0.03, build="2", **batch),
        calls("twin", correct=old, **batch),
        calls("part-timer", log="q", correct=[1, 1, 1]),
        calls("stranger", log="other", correct=[1, 0]),
        tags=("tool", "build"),
    )
    forecast = {"log": "f", "outcome": ["yes", "no"] * 20}
    take(
        team,
        calls("sharp", probability=[0.9, 0.1] * 20, **forecast),
        calls("timid", probability=[0.6, 0.4] * 20, **forecast),
        calls("crashing", probability=[0.9, 0.1] * 19 + [None] * 2, status=status, **forecast),
        calls("blunt", answer=["yes"] * 40, **forecast),
    )
    # One side has six good days of eight, and the other has two.
    days = np.repeat(pd.date_range("2026-01-01", periods=8).strftime("%Y-%m-%d"), 20)
    daily, is_good_day = {"log": "d", "made_at": days, "resolved_at": days}, np.arange(160) < 120
    take(
        team,
        calls("lucky", correct=is_good_day * 1, week=["first"] * 60 + ["second"] * 100, **daily),
        calls("unlucky", correct=~is_good_day * 1, **daily),
        calls("rerun", log="d", correct=~is_good_day * 1, made_at="2026-02-01", resolved_at="2026-02-01"),
        tags=("week",),
    )
    return team.build()


def test_a_failure_is_a_wrong_call_and_costs_stand_beside_the_scores(team):
    found = compare(team, "writer@new", "writer@old")
    assert (found.better, found.measure, found.n) == ("writer@new", "accuracy", 40)
    assert (found.wins, found.losses, found.ties, found.failures_a, found.failures_b) == (12, 2, 26, 2, 0)
    assert 0 < found.low < found.difference == 0.25 < found.high
    figures = (found.accuracy_a, found.accuracy_b, found.cost_usd_a, found.cost_usd_b)
    assert figures == pytest.approx((0.95, 0.7, 0.03, 0.01))
    assert (found.latency_seconds_a, found.brier_a, found.more_questions) == (None, None, None)
    lost = [(each.question, each.has_a_failed) for each in found.questions if each.better == "writer@old"]
    assert sorted(lost) == [("q38", True), ("q39", True)]


@pytest.mark.parametrize("names", [("writer@new", "writer@old"), ("sharp", "timid"), ("lucky", "rerun")])
def test_swapping_the_sides_only_turns_the_sign(team, names):
    one, other = compare(team, *names), compare(team, *reversed(names))
    assert (other.better, other.wins) == (one.better, one.losses)
    assert (other.difference, other.low, other.high) == pytest.approx((-one.difference, -one.high, -one.low))
    assert str(other).splitlines()[1:] == str(one).splitlines()[1:]


def test_the_parts_of_a_context_add_up_to_the_gap(team):
    gaps = compare(team, "writer@new", "writer@old").by_context
    assert {f"{gap.name}={gap.value}": gap.part for gap in gaps} == pytest.approx(
        {"domain=law": 0.3, "domain=maths": -0.05, "tool=sql": 0.125, "tool=web": 0.125}
    )


def test_a_context_narrows_the_questions_in_any_case_and_on_tags(team):
    found = compare(team, "writer@new", "writer@old", {"Domain": "LAW", "tool": "sql"})
    assert (found.n, found.wins, found.losses, found.better) == (10, 6, 0, "writer@new")


def test_forecasts_are_judged_by_the_brier_score_and_a_positive_difference_still_favours_a(team):
    found = compare(team, "sharp", "timid")
    assert (found.measure, found.better, found.accuracy_a, found.accuracy_b) == ("brier", "sharp", 1, 1)
    assert (found.brier_a, found.brier_b, found.difference) == pytest.approx((0.01, 0.16, 0.15))
    assert compare(team, "crashing", "sharp").brier_a == pytest.approx((38 * 0.01 + 2) / 40)


def test_a_forecaster_meets_an_agent_that_states_no_probability_on_accuracy(team):
    found = compare(team, "sharp", "blunt")
    assert (found.measure, found.difference) == ("accuracy", 0.5)
    assert "Only some of these calls state a probability" in found.notes[0]


@pytest.mark.parametrize("other", ["unlucky", "rerun"])
def test_a_few_good_days_make_no_winner(team, other):
    found = compare(team, "lucky", other)
    assert (found.wins, found.losses, found.better) == (120, 40, None)
    assert found.low < 0 < found.high and found.more_questions > 160


def test_too_few_days_give_no_interval_and_say_so(team):
    found = compare(team, "lucky", "unlucky", {"week": "first"})
    assert (found.wins, found.better, found.low, found.high) == (60, None, -1, 1)
    assert "only 3 periods" in found.notes[0]


def test_with_no_winner_it_says_how_many_more_questions_unless_there_is_no_gap(team):
    found = compare(team, "part-timer", "twin")
    assert (found.n, found.wins, found.better) == (3, 3, None)
    assert 3 <= found.more_questions <= 15 and f"about {found.more_questions} more questions" in str(found)
    assert found.notes == ["Left out: 37 questions that only twin answered."]
    level = compare(team, "writer@old", "twin")
    assert (level.difference, level.more_questions, level.questions) == (0, None, [])
    assert "they are level" in str(level)


def test_an_agent_is_the_mean_of_its_variants_less_the_one_that_it_faces(team):
    found = compare(team, "writer", "twin")
    assert (found.n, found.accuracy_a) == (40, pytest.approx(0.825))
    assert "writer stands for its calls as new, old" in found.notes[0]
    assert compare(team, "writer@new", "writer").difference == 0.25


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("writr", "twin"), "no agent 'writr'. Did you mean 'writer'"),
        (("writr@new", "twin"), "no agent 'writr'. Did you mean 'writer'"),
        (("writer@neww", "twin"), "Did you mean 'new'"),
        (("twin@new", "writer"), "'twin' has no variants"),
        (("new", "old"), "Name it with its agent: writer@new"),
        (("twin", "twin"), "the same calls"),
        (("twin", None), "A side is text"),
        (("twin", "stranger"), "share no graded question: twin has 40 results and stranger has 2"),
        (("twin", "writer", {"domain": "lav"}), "Did you mean 'law'"),
        (("twin", "writer", {"tol": "sql"}), "Did you mean 'tool'"),
        (("writer@new", "writer@old", {"build": "1"}), "the same for both"),
    ],
)
def test_a_mistake_is_explained(team, arguments, message):
    with pytest.raises(KoboError, match=message):
        compare(team, *arguments)


@pytest.mark.parametrize(
    ("name", "agent", "variants"),
    [
        ("ann@corp.com", "ann@corp.com", {"", "v2"}),
        ("ann@corp.com@v2", "ann@corp.com", {"v2"}),
        ("ann@sonnet@2026", "ann", {"sonnet@2026"}),
    ],
)
def test_agents_and_variants_may_hold_an_at_sign(name, agent, variants):
    known = {"ann@corp.com": frozenset(["", "v2"]), "ann": frozenset(["sonnet@2026"]), "bo": frozenset([""])}
    side, _ = sides_named(name, "bo", known)
    assert (side.agent, side.variants) == (agent, variants)


def test_the_api_gives_plain_json_with_a_short_list_of_questions(team):
    found = json.loads(json.dumps(Operations(team.workspace).compare("lucky", "unlucky"), allow_nan=False))
    assert (found["wins"], found["better"], len(found["questions"])) == (120, None, 50)
    assert found["summary"].startswith("No clear winner between lucky and unlucky.")


def test_results_of_an_earlier_release_ask_for_a_refresh(tmp_path):
    team = build(tmp_path, "question,agent,correct\nq,a,1\nq,b,0")
    team.publish_with({"graded_call_versions": team["graded_call_versions"].drop(columns="tags")})
    with pytest.raises(KoboError, match=r"earlier release.*kobo refresh"):
        compare(team, "a", "b")


def test_context_helps_one_real_model_and_hurts_another(tmp_path, real_data):
    team, mapping = Team(tmp_path), {"client_id": "question", "mode": "variant"}
    team.take("calls", real_data / "tool_logs" / "aml_runs.csv", mapping=mapping)
    team.build()
    helped, hurt = (
        compare(team, f"{name}@llm_context", f"{name}@intrinsic") for name in ("gpt-4o-mini", "grok-4")
    )
    assert (helped.wins, helped.losses, helped.better) == (38, 10, "gpt-4o-mini@llm_context")
    assert (hurt.wins, hurt.losses, hurt.better) == (2, 19, "grok-4@intrinsic")


def test_it_tells_two_real_forecasters_apart(tmp_path, real_data):
    found = compare(build(tmp_path, real_data / "calls" / "metaculus_bots.csv"), "haiku", "sonnet-b")
    assert (found.better, found.measure, found.n) == ("sonnet-b", "brier", 334)
    assert (found.brier_a, found.brier_b) == pytest.approx((0.248, 0.181), abs=0.001)
