import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from pipeline import build
from simulated import as_csv, yes_no_log

from kobo.cli import main
from kobo.results.credibility.backtest import backtest_results
from kobo.results.credibility.walk_forward import walk_forward
from kobo.scoring.block_intervals import ratio_interval


def backtest(home, log, *flags):
    build(home / "default", as_csv(log))
    result = CliRunner().invoke(main, ["backtest", *flags])
    assert result.exit_code == 0, result.output
    return result


def test_lasting_differences_are_found_and_resolution_picks_the_right_side(kobo_home):
    result = backtest(kobo_home, yes_no_log({"a": 0.95, "b": 0.5}, 400), "--format", "json")
    rows = {(row["measure"], row["method"]): row for row in json.loads(result.stdout)}
    assert "Differences between agents last" in result.stderr
    assert rows["error_ratio", "agent_blind"]["value"] > 3
    assert rows["resolution_accuracy", "adaptive"]["value"] == pytest.approx(0.95, abs=0.05)


def test_equal_agents_are_called_equal(kobo_home):
    assert "no lasting difference" in backtest(kobo_home, yes_no_log(dict.fromkeys("abcd", 0.6), 400)).stdout


def test_a_short_log_is_called_short(kobo_home):
    assert "Too little history" in backtest(kobo_home, yes_no_log({"a": 0.6}, 6)).stdout


def test_the_interval_covers_the_truth_when_windows_overlap():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(200):
        own, base = (np.abs(np.convolve(rng.normal(size=65), np.ones(6), "valid")) for _ in range(2))
        low, high = ratio_interval(0.8 * own, base, 6, 0.95)
        covered += low <= 0.8 <= high
    assert 0.9 <= covered / 200 < 1


def test_adaptive_follows_a_new_variant_and_the_teams_level_and_ignores_luck(tmp_path):
    is_new = np.arange(500) >= 400
    log = yes_no_log({"fixed": np.where(is_new, 0.95, 0.4), **dict.fromkeys("abc", 0.6)}, 500)
    log["variant"] = np.where((log["agent"] == "fixed") & np.tile(is_new, 4), "v2", "v1")
    lucky = yes_no_log({"lucky": 1}, 500).tail(3)
    workspace = build(tmp_path, as_csv(pd.concat([log, lucky]))).workspace
    fixed = workspace.credibility("fixed")
    assert fixed.method == "adaptive" and fixed.steps["simple"] < 0.55 and fixed.score > 0.8
    assert list(fixed.steps.values())[-1] == fixed.score
    assert workspace.credibility("lucky").score < 0.8


def measured(team):
    return backtest_results(team.scorer, team["graded_calls"]).set_index(["measure", "method"])["value"]


def test_both_questions_are_printed(kobo_home):
    printed = backtest(kobo_home, yes_no_log({"a": 0.9, "b": 0.5}, 121)).stdout
    assert "was right (232 calls)" in printed and "accuracy over the next 30 days" in printed


def test_the_scores_that_are_tested_are_those_that_are_served(tmp_path):
    team = build(tmp_path, as_csv(yes_no_log(dict.fromkeys("ab", np.linspace(0.95, 0.2, 120)), 120)))
    calls, ask = team["graded_calls"], team.workspace.credibility
    walk = walk_forward(team.scorer, calls, ["adaptive"])
    served = [
        [ask(agent, date.item(), horizon_days=walk.horizon_days).score for agent in "ab"]
        for date in walk.dates
    ]
    before = [(ask(row.agent, row.made_at - pd.Timedelta("1us")), row.grade) for row in calls.itertuples()]
    briers = [(found.score - grade) ** 2 for found, grade in before if found.n >= 5]
    values = measured(team)
    assert values["error", "adaptive"] == pytest.approx(np.nanmean(abs(served - walk.actual)))
    assert values["next_call_brier", "adaptive"] == pytest.approx(np.mean(briers))


def test_an_unrelated_team_moves_neither_an_outlook_nor_the_agent_blind_baseline(tmp_path):
    strong = yes_no_log(dict.fromkeys("ab", 0.9), 200, domain="law")
    weak = yes_no_log(dict.fromkeys("yz", 0.2), 200, seed=1, domain="tax")
    team = build(tmp_path, as_csv(strong))
    alone = team.workspace.credibility("a", horizon_days=30)
    team.take("calls", as_csv(weak.assign(question="other " + weak["question"])))
    beside = team.build().workspace.credibility("a", horizon_days=30)
    assert (beside.score, beside.low) == pytest.approx((alone.score, alone.low))
    values = measured(team)
    assert values["error", "agent_blind"] < 0.1 and values["next_call_brier_ratio", "agent_blind"] < 1.05


@pytest.mark.parametrize(
    ("log", "brier_ratio"), [("solar_c1", 0.99), ("solar_m1", 0.96), ("spf_early", 0.99), ("llm_lsat", 1.01)]
)
def test_real_logs_are_predicted_about_as_well_as_by_the_plain_mean_or_better(
    real_data, tmp_path, log, brier_ratio
):
    values = measured(build(tmp_path, real_data / "calls" / f"{log}.csv"))
    assert values["next_call_brier_ratio", "adaptive"] < brier_ratio
    assert values["error_ratio", "adaptive"] <= 1.05
    assert values["interval_coverage", "adaptive"] > 0.85
    if log == "solar_c1":
        assert values["error_ratio", "adaptive_next_call"] < min(0.8, values["error_ratio", "agent_blind"])
