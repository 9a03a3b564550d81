import numpy as np
import pandas as pd
import pytest
from pipeline import build
from results_of import overlapping_sides, results_of, simulated_marts

from kobo.results.verdicts.metrics import eval_metrics
from kobo.settings import Settings

NO_DECISIONS = pd.DataFrame({"question": [], "is_paper": [], "pnl": [], "decided_at": pd.to_datetime([])})


def coverage(metrics, metric, truth):
    rows = metrics[metrics["metric"] == metric]
    return ((rows["low"] <= truth) & (truth <= rows["high"])).mean()


def test_only_stated_confidences_count_in_brier_and_ece(tmp_path):
    calls = """
        question,agent,made_at,answer,confidence,outcome,resolved_at
        q1,team,2026-01-05,yes,0.9,yes,2026-01-06
        q2,team,2026-01-05,yes,0.6,no,2026-01-06
        q3,team,2026-01-05,yes,,yes,2026-01-06
        q1,quiet,2026-01-05,yes,,yes,2026-01-06
    """
    table = results_of(build(tmp_path, calls)).eval_metrics.set_index(["scope_kind", "scope", "metric"])
    found = {key: (round(row["value"], 4), row["n"]) for key, row in table.iterrows()}
    assert found == {
        ("agent_week", "team 2026-W02", "ece"): (0.35, 2),
        ("team", "team", "accuracy"): (0.75, 4),
        ("team", "team", "brier"): (0.185, 2),
        ("team", "team", "ece"): (0.35, 2),
        ("team", "team", "paper_win_rate"): (0.6667, 3),
        ("agent", "team", "accuracy"): (0.6667, 3),
        ("agent", "team", "brier"): (0.185, 2),
        ("agent", "team", "ece"): (0.35, 2),
        ("agent", "quiet", "accuracy"): (1, 1),
    }


def test_the_brier_score_of_real_probabilities_is_their_mean_squared_error(tmp_path, real_data):
    path = real_data / "calls" / "solar_c1.csv"
    log = pd.read_csv(path)
    expected = ((log["probability"] - (log["outcome"] == "yes")) ** 2).groupby(log["agent"]).mean()
    found = results_of(build(tmp_path, path)).eval_metrics.query(
        "metric == 'brier' and scope_kind == 'agent'"
    )
    assert found.set_index("scope")["value"].to_dict() == pytest.approx(expected.to_dict())


@pytest.mark.parametrize(("days", "symbols", "horizon_days"), [(500, 1, 20), (100, 8, 5)])
def test_intervals_cover_the_truth_on_overlapping_windows_and_symbols_that_move_together(
    days, symbols, horizon_days
):
    # Each agent is a separate run: a calibrated coin flipper whose luck lasts as long as a window.
    is_right = overlapping_sides(np.random.default_rng(0), (days, symbols, 300), horizon_days, common=0.7)
    marts = simulated_marts(np.ones((days, symbols), bool), is_right, 0.5, horizon_days)
    metrics = eval_metrics(*marts, NO_DECISIONS, Settings())
    assert 0.92 < coverage(metrics, "accuracy", 0.5) < 0.995
    assert coverage(metrics, "ece", 0) > 0.92


def test_copies_of_one_agent_do_not_narrow_the_teams_intervals():
    rng = np.random.default_rng(0)
    confidence = rng.uniform(0.5, 1, (200, 1, 1))
    is_right = np.repeat(rng.random(confidence.shape) < confidence, 8, axis=2)
    marts = simulated_marts(np.ones((200, 1), bool), is_right, confidence)
    table = eval_metrics(*marts, NO_DECISIONS, Settings()).set_index(["scope", "metric"])[
        ["value", "low", "high"]
    ]
    pd.testing.assert_frame_equal(table.loc["team"], table.loc["0"])


@pytest.mark.parametrize("shared_luck", [0, 1])
def test_the_teams_ece_interval_holds_the_truth_on_ten_thousand_calls(shared_luck):
    rng, runs = np.random.default_rng(shared_luck), []
    for _ in range(30):
        chance = rng.uniform(0.45, 0.9, (1500, 1, 7))
        luck = rng.random((1500, 1, 1 if shared_luck else 7))
        marts = simulated_marts(np.ones((1500, 1), bool), luck < chance, chance + 0.06)
        runs.append(
            eval_metrics(*marts, NO_DECISIONS, Settings()).query("scope == 'team' and metric == 'ece'")
        )
    runs = pd.concat(runs)
    assert coverage(runs, "ece", 0.06) > 0.9 and (runs["low"] > 0).mean() > 0.9
