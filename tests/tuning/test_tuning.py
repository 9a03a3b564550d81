import json
import os
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import dagster as dg
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from forecasts_of import forecasts_of
from pipeline import build
from simulated import as_csv, yes_no_log

from kobo import KoboError
from kobo.cli import main
from kobo.serving.settings_in_force import read_standings
from kobo.settings import Settings
from kobo.tracking.store import open_client
from kobo.tuning.champion_health import rollback_triggers
from kobo.tuning.experiments import BUILT_IN, Experiment, find_experiments, read_experiment
from kobo.tuning.promotion_and_rollback import promote, register, roll_back
from kobo.tuning.search import tune
from kobo_assets.assets.tuning import tuning_runs
from kobo_assets.resources.workspace import WorkspaceResource

pytestmark = pytest.mark.slow

HALF_LIFE = "credibility.half_life_days"
QUICKER = Experiment(model="credibility", search={HALF_LIFE: [10, 2000]})
MULTI_FACTOR = '[credibility]\nmethod = "multi_factor"\n'
# Skill that swings every 60 days rewards a short memory.
SWINGS = np.where(np.arange(600) // 60 % 2, 0.95, 0.2)


def team_of(root, skill=SWINGS, settings=MULTI_FACTOR):
    return build(root, as_csv(yes_no_log({"a": skill, "b": skill}, 600)), now="2025-09-01", settings=settings)


def tuned(team, experiment=QUICKER, **options):
    (result,) = tune(team.folder, team.ledger, team.workspace.session().results(), [experiment], **options)
    return result


def run_names(team, *results):
    return [open_client(team.folder).get_run(each.run.run_id).info.run_name for each in results]


def test_a_winner_is_promoted_used_from_then_on_and_rolled_back(kobo_home):
    team = team_of(kobo_home / "default")
    earlier, today = (team.workspace.credibility("a", day) for day in ("2025-08-20", "2025-09-02"))
    result = tuned(team)
    assert result.is_promoted
    client = open_client(team.folder)
    children = client.search_runs(
        [result.run.experiment_id], f"tags.mlflow.parentRunId = '{result.run.run_id}'"
    )
    assert sorted(run.data.params[HALF_LIFE] for run in children) == ["10", "2000", "730.5"]
    assert all(run.data.tags["data.entry_hash"] and run.data.metrics["brier"] for run in children)
    assert [each.path for each in client.list_artifacts(children[0].info.run_id)] == ["reliability.png"]
    assert client.get_model_version_by_alias("credibility", "champion").tags[HALF_LIFE] == "10"
    assert [run.data.params[HALF_LIFE] for run in children if "best_trial" in run.data.tags] == ["10"]
    parent = client.get_run(result.run.run_id)
    assert (parent.info.run_name, parent.data.tags["verdict"]) == ("IN FORCE: credibility v1", result.outcome)
    assert "against_in_force.png" in [each.path for each in client.list_artifacts(result.run.run_id)]
    data = {each.tags[0].value: json.loads(each.dataset.profile) for each in parent.inputs.dataset_inputs}
    assert (data["held out"]["calls"], data["held out"]["questions"]) == (360, 180)
    assert data["search"]["last"] < data["held out"]["first"]
    with pytest.raises(KoboError, match="kobo refresh"):
        tuned(team)

    assert team.build().settings.credibility.half_life_days == 10
    assert team.workspace.credibility("a", "2025-08-20") == earlier
    assert team.workspace.credibility("a", "2025-09-02").score > today.score + 0.2
    assert "champion" in CliRunner().invoke(main, ["models"]).stdout

    assert "Rolled back version 1" in CliRunner().invoke(main, ["rollback"]).stderr
    assert team.build().settings.credibility.half_life_days == 730.5
    assert not client.get_registered_model("credibility").aliases
    assert "nothing to roll back" in CliRunner().invoke(main, ["rollback"]).stderr
    assert {HALF_LIFE: 10} not in [trial.values for trial in tuned(team).trials]


def test_a_winner_of_the_search_that_fails_later_stays_a_challenger(tmp_path):
    team = team_of(tmp_path / "steady", np.append(SWINGS[:420], np.full(180, 0.55)))
    result = tuned(team)
    assert not result.is_promoted
    assert read_standings(team.ledger)["credibility"].challenger.values == {HALF_LIFE: 10}
    assert team.build().settings.credibility.half_life_days == 730.5
    run = open_client(team.folder).get_run(result.run.run_id)
    assert run.info.run_name == "rejected: credibility v1"
    # The search's own score would look like a win.
    assert run.data.metrics["held_out_gain"] < 0 and "brier" not in run.data.metrics

    swinging = team_of(tmp_path / "swinging")
    held_back = tuned(swinging, may_promote=False)
    # The search saw only what the two logs share.
    assert held_back.trials == result.trials
    assert run_names(swinging, held_back) == ["won, not promoted: credibility v1"]
    assert run_names(swinging, held_back, tuned(swinging)) == [
        "IN FORCE: credibility v1",
        "retest: credibility v1 wins",
    ]


def test_the_asset_shows_verdicts_figures_and_what_is_in_force(tmp_path, monkeypatch):
    team = team_of(tmp_path)
    (experiments := tmp_path / "experiments").mkdir()
    (experiments / "credibility.yaml").write_text(f"model: credibility\nsearch: {{{HALF_LIFE}: [10]}}")
    monkeypatch.setattr("kobo.tuning.experiments.BUILT_IN", experiments)
    resources = {"workspace": WorkspaceResource(root=str(team.folder.root))}
    (made,) = dg.materialize([tuning_runs], resources=resources).asset_materializations_for_node(
        "tuning_runs"
    )
    shown = {name: each.value for name, each in made.metadata.items()}
    assert shown["credibility"].startswith("Version 1 is promoted")
    assert shown["credibility_in_force"] == "version 1, with kobo.toml's credibility.method"
    assert shown["promotions"] == 1
    assert shown["credibility_held_out_gain"] > shown["credibility_held_out_low"] > 0
    assert "viewStateShareKey" in shown["in_force_now"]


def test_a_challenger_takes_its_share_of_live_questions(tmp_path):
    team = team_of(tmp_path, settings=MULTI_FACTOR + "[tuning]\nlive_share = 0.3")
    register(team.ledger, "credibility", {HALF_LIFE: 10}, datetime(2025, 1, 1), "run")
    forecasts_of(team.build())
    calls = [{"agent": "a", "answer": "yes"}, {"agent": "b", "answer": "no"}]
    pools = [team.workspace.pool(f"q{number}", calls) for number in range(40)]
    assert 6 <= sum(each.is_challenger for each in pools) <= 18
    assert len({each.weights["a"] for each in pools}) == 2


def test_promotions_change_no_earlier_row_and_yield_to_kobo_toml(tmp_path):
    team = team_of(tmp_path, settings="[adaptive]\ncaution = 2")
    before = forecasts_of(team)
    team.now = "2025-03-01"
    versions = {
        "credibility": {"adaptive.caution": 9, "credibility.method": "simple", "regimes.high_vix": 20},
        "calibration": {"calibration.calibrator": "none"},
    }
    for model, values in versions.items():
        promote(team.ledger, register(team.ledger, model, values, datetime(2025, 1, 1), "run"), "")
    team.now = "2025-09-01"
    after = forecasts_of(team.build())
    assert team.settings.adaptive.caution == 2
    assert [team.workspace.credibility("a", day).method for day in ("2025-02-01", None)] == [
        "adaptive",
        "simple",
    ]
    for name in ("calibrated_calls", "pooled_forecasts"):
        old, new = getattr(before, name), getattr(after, name)
        is_earlier = old["question"] < "q2025-03-01"
        pd.testing.assert_frame_equal(old[is_earlier], new[is_earlier])
        assert not old.equals(new)
    assert roll_back(team.ledger, "calibration")[1] is None


def test_rollback_triggers_fail_pass_or_lack_data(tmp_path):
    team = team_of(tmp_path, 0.6)
    reviews = [f"t{number},a,{'overridden' if number % 2 else 'approved'},2025-08-01" for number in range(30)]
    team.take("reviews", "\n".join(["task,agent,verdict,reviewed_at", *reviews]))
    team.build()
    found = rollback_triggers(
        team.scorer, team["graded_calls"], team["review_versions"], datetime(2025, 9, 1)
    )
    assert found["status"].tolist()[:2] == ["not enough data", "fail"]


def test_the_built_in_search_covers_each_kind_of_setting_but_none_that_is_pinned():
    searched = {
        name
        for each in find_experiments()
        for trial in each.draw({"regimes.high_vix"}, Settings())
        for name in trial
    }
    assert {
        HALF_LIFE,
        "regimes.high_rate",
        "credibility.trend_min_r2",
        "overrides.high_factor",
        "calibration.calibrator",
    } < searched
    assert "regimes.high_vix" not in searched


@pytest.mark.parametrize(
    ("search", "message"),
    [
        ("{credibility.halflife: [1]}", "Did you mean"),
        ("{credibility.half_life_days: [-1]}", "greater than 0"),
        ("{elo.start: [1]}", "cannot be tuned"),
        ("{", "mine.yaml"),
    ],
)
def test_a_bad_experiment_is_named(tmp_path, search, message):
    (tmp_path / "mine.yaml").write_text(f"model: credibility\nsearch: {search}")
    with pytest.raises(KoboError, match=message):
        read_experiment(tmp_path / "mine.yaml")


def test_mlflow_run_tunes_the_workspace(kobo_home, tmp_path):
    team = team_of(kobo_home / "default")
    (tmp_path / "mine.yaml").write_text(f"model: credibility\nsearch: {{{HALF_LIFE}: [10]}}")
    environment = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "MLFLOW_TRACKING_URI": f"sqlite:///{team.folder.mlflow_home}/mlflow.db",
        "MLFLOW_DISABLE_TELEMETRY": "true",
    }
    open_client(team.folder)
    command = ["mlflow", "run", BUILT_IN, "-P", f"experiment={tmp_path / 'mine.yaml'}"]
    result = subprocess.run(
        command, env=os.environ | environment, cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert read_standings(team.ledger)["credibility"].champion.values == {HALF_LIFE: 10}


def test_the_two_pools_are_compared_and_a_promotion_changes_only_later_pools(tmp_path):
    """Where agents take turns at being right, weights that follow the latest outcomes win."""
    log = as_csv(yes_no_log({"a": SWINGS, "b": 1.15 - SWINGS, "c": 0.6}, 600))
    team = build(tmp_path, log, now="2025-09-01")
    before = forecasts_of(team).pooled_forecasts
    result = tuned(team, *find_experiments("pooling"))
    mixed, credibility = result.trials
    assert credibility.values == {"pooling.method": "credibility"} and mixed.brier < credibility.brier
    assert not result.is_promoted

    promote(
        team.ledger, register(team.ledger, "pooling", credibility.values, datetime(2025, 9, 1), "run"), ""
    )
    team.now = "2025-09-02"
    pd.testing.assert_frame_equal(forecasts_of(team.build()).pooled_forecasts, before)
    assert team.workspace.pool([{"agent": "a", "answer": "yes"}]).mix == {"credibility": 1}
