import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from pipeline import Team, build
from simulated import as_csv, yes_no_log

from kobo.api_operations import Operations
from kobo.base.errors import KoboError
from kobo.cli import main

DAYS = np.arange(700)
DECLINE = np.linspace(0.95, 0.25, len(DAYS))


def team_log(skill, **options):
    return yes_no_log(dict.fromkeys("abcd", skill), len(DAYS), **options)


@pytest.fixture(scope="module")
def declining(tmp_path_factory):
    return build(tmp_path_factory.mktemp("declining"), as_csv(team_log(DECLINE)), now="2025-12-01").workspace


def test_a_long_decline_teaches_the_outlook_to_follow_recent_results(declining):
    outlook = declining.credibility("a", horizon_days=30)
    assert list(outlook.steps) == ["simple", "team", "variant", "context", "recent"]
    assert outlook.steps["simple"] > 0.55 and outlook.steps["recent"] == outlook.score < 0.4
    assert outlook.low < 0.25 < outlook.high
    assert (outlook.method, outlook.n) == ("adaptive", len(DAYS))


def test_a_passing_spell_moves_the_next_call_and_not_the_outlook(tmp_path):
    log = team_log(np.where(DAYS % 50 >= 30, 0.3, 0.85))
    workspace = build(tmp_path, as_csv(log), now="2025-12-01").workspace
    assert workspace.credibility("a").score < 0.5
    assert workspace.credibility("a", horizon_days=100).score == pytest.approx(0.63, abs=0.05)


def test_a_new_variant_and_a_speciality_count_in_full(tmp_path):
    is_new, is_law = DAYS >= 550, DAYS % 3 == 0
    skills = {
        "mended": np.where(is_new, 0.95, 0.4),
        "lawyer": np.where(is_law, 0.95, 0.45),
        "c": 0.6,
        "d": 0.6,
    }
    log = yes_no_log(skills, len(DAYS), domain=np.where(is_law, "law", "tax"))
    log["variant"] = np.where((log["agent"] == "mended") & np.tile(is_new, 4), "v2", "v1")
    workspace = build(tmp_path, as_csv(log), now="2025-12-01").workspace
    mended = workspace.credibility("mended", horizon_days=182)
    assert mended.steps["simple"] < 0.55 and mended.score > 0.75
    in_law, overall = (
        workspace.credibility("lawyer", context=context, horizon_days=182).score
        for context in ({"domain": "law"}, None)
    )
    assert overall < 0.7 and in_law > 0.85


def test_later_calls_and_corrections_do_not_change_an_earlier_outlook(tmp_path):
    log = team_log(DECLINE)
    is_early = log["made_at"] < "2025-03-01"
    team = Team(tmp_path, now="2025-03-01")
    team.take("calls", as_csv(log[is_early]))
    then = team.build().workspace.credibility("a", "2025-02-28", horizon_days=30)
    team.now = "2025-12-01"
    team.take("calls", as_csv(log[~is_early]))
    for question in log["question"][380:400]:
        team.workspace.record_outcome(question, "void")
    later = team.build().workspace.credibility("a", "2025-02-28", horizon_days=30)
    assert then.steps["recent"] < then.steps["context"]
    assert (later.score, later.low, later.high) == pytest.approx((then.score, then.low, then.high))
    assert team.workspace.credibility("a", horizon_days=30).n == len(DAYS) - 20


def test_an_agent_with_one_grade_has_a_wide_interval_and_one_with_none_is_unrated(declining):
    first = declining.credibility("a", "2024-01-01", horizon_days=182)
    assert first.n == 1 and first.high - first.low > 0.8
    assert declining.credibility("a", "2023-12-31", horizon_days=182).score is None
    assert declining.credibility("nobody", horizon_days=182).score is None


def test_a_log_that_ended_long_ago_says_little_about_tomorrow(declining):
    outlook = declining.credibility("a", "2150-01-01", horizon_days=1)
    assert 0 < outlook.score < 1 and outlook.high - outlook.low > 0.99


@pytest.mark.parametrize("horizon_days", [0, -5, 0.5, 1e9, float("nan"), float("inf"), True, "soon"])
def test_a_bad_horizon_is_refused(declining, horizon_days):
    with pytest.raises(KoboError, match="number of days from 1 to 3650"):
        declining.credibility("a", horizon_days=horizon_days)


def test_only_adaptive_has_an_outlook(declining):
    with pytest.raises(KoboError, match="Only the adaptive method"):
        declining.credibility("a", method="simple", horizon_days=30)


def test_the_command_and_the_api_give_the_same_outlook(kobo_home):
    workspace = build(kobo_home / "default", as_csv(team_log(DECLINE))).workspace
    expected = workspace.credibility("a", "2025-06-01", horizon_days=30).score
    flags = ["--as-of", "2025-06-01", "--horizon-days", "30"]
    everyone = CliRunner().invoke(main, ["credibility", *flags, "--format", "json"])
    scores = pd.DataFrame(json.loads(everyone.stdout)).set_index("agent")["score"]
    assert scores["a"] == pytest.approx(expected)
    one = CliRunner().invoke(main, ["credibility", "a", *flags])
    assert f"a: {expected:.4f}" in one.stdout and "over the next 30 days" in one.stderr
    assert Operations(workspace).credibility("a", "2025-06-01", horizon_days=30)["score"] == expected
