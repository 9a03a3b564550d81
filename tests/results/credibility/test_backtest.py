import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from pipeline import build
from simulated import as_csv, yes_no_log

from kobo.cli import main
from kobo.results.credibility.backtest import backtest_results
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


def test_adaptive_beats_both_baselines_on_real_forecasters(real_data, tmp_path):
    team = build(tmp_path, real_data / "calls" / "solar_c1.csv")
    ratios = (
        backtest_results(team.scorer, team["graded_calls"])
        .query("measure == 'error_ratio'")
        .set_index("method")
    )
    assert ratios.loc["adaptive", "value"] < min(0.8, ratios.loc["agent_blind", "value"])
