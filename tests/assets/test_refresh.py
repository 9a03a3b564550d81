"""Whole refreshes, through Dagster, dbt, Great Expectations and MLflow."""

import base64
import os
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer

import dagster as dg
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from pipeline import Team
from read_watcher import watch_reads

from kobo.base.errors import KoboError
from kobo.base.folder import Folder
from kobo.cli import main
from kobo.cli.pipeline import run_refresh
from kobo.ledger.verify import verify
from kobo.results.credibility.scores import CREDIBILITY_SCORES
from kobo.results.credibility.trends import CREDIBILITY_TRENDS
from kobo.settings import Settings
from kobo.tracking.store import open_client
from kobo.warehouse.snapshot import current_version, open_snapshot
from kobo.warehouse.store import open_warehouse
from kobo_assets.assets.table_assets import CADENCE_TAG, PUBLISHED_TAG
from kobo_assets.graph import build_definitions
from kobo_assets.metadata import table_metadata
from kobo_assets.runtime.environment import library_environment
from kobo_assets.runtime.instance import open_instance
from kobo_assets.runtime.kobo_up import servers
from kobo_assets.runtime.launch import explain_failure

pytestmark = pytest.mark.slow

ODD_NAME = "<b>$x^$</b> ![](a) 模型"
ACCURACY = {"sharp": 0.9, "dull": 0.5, ODD_NAME: 0.7}
# One that has no prices, one that is settled, and one made after that.
MARKET_CALLS = """question,agent,made_at,answer,symbol,horizon_days
spy,sharp,2024-02-01,up,SPY,5
qqq,sharp,2024-02-01,up,QQQ,1
qqq,dull,2024-03-01,up,QQQ,1"""


class RefusingFred(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(400)

    def log_message(self, *_):
        pass


def calls_csv(questions=40):
    rng = np.random.default_rng(0)
    lines = ["question,agent,made_at,answer,confidence,outcome,resolved_at"]
    for day in pd.date_range("2024-01-01", periods=questions).strftime("%Y-%m-%d"):
        for agent, accuracy in ACCURACY.items():
            answer = "yes" if rng.random() < accuracy else "no"
            lines.append(f"q{day},{agent},{day},{answer},0.8,yes,{day}")
    return "\n".join(lines)


@dataclass
class Refreshed:
    team: Team
    metadata: dict
    warnings: list
    reads: dict


@pytest.fixture(scope="module")
def refreshed(tmp_path_factory):
    """A small team after `refresh all`, with a FRED that refuses every request."""
    fred = HTTPServer(("127.0.0.1", 0), RefusingFred)
    threading.Thread(target=fred.serve_forever, daemon=True).start()
    settings = f'[market]\nfred_url = "http://127.0.0.1:{fred.server_port}"'
    team = Team(tmp_path_factory.mktemp("with space") / "team", "2024-06-01", settings)
    team.take("calls", calls_csv())
    team.take("calls", MARKET_CALLS)
    team.take("prices", "date,close\n2024-02-01,100\n2024-02-02,101", symbol="QQQ")
    team.take("market", "date,value\n2024-01-02,13.2\n2024-01-03,14.0", series="vix")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FRED_API_KEY", "secret-key")
        patch.setenv("DBT_TARGET", "a-target-of-another-project")
        reads = watch_reads(patch)
        run_refresh(team.folder, "all")
    fred.shutdown()
    with open_instance(team.folder) as instance:
        log = [entry for run in instance.get_runs() for entry in instance.all_logs(run.run_id)]
    made = [entry.asset_materialization for entry in log if entry.asset_materialization]
    assert "secret-key" not in str(log)
    return Refreshed(
        team,
        {each.asset_key.path[0]: {name: item.value for name, item in each.metadata.items()} for each in made},
        [entry.user_message for entry in log if entry.level == 30],
        reads,
    )


@pytest.fixture(scope="module")
def graph(refreshed):
    return build_definitions(refreshed.team.folder)


@pytest.fixture
def team(refreshed, tmp_path):
    """The refreshed team, whose results are put back after the test has spoiled them."""
    folder = refreshed.team.folder
    files = (folder.warehouse_file, folder.settings_file, folder.ledger_file, folder.last_entry_file)
    kept = {path: path.read_bytes() for path in files}
    shutil.copytree(folder.snapshots, tmp_path / "snapshot")
    yield refreshed.team
    for path, content in kept.items():
        path.write_bytes(content)
    shutil.rmtree(folder.snapshots)
    shutil.copytree(tmp_path / "snapshot", folder.snapshots)


@pytest.fixture
def materialise(graph):
    """Run some assets alone, as a person can in the UI. Gives what went wrong, or None."""

    def run(*names):
        chosen = dg.AssetSelection.assets(*names).required_multi_asset_neighbors()
        result = graph.resolve_implicit_global_asset_job_def().execute_in_process(
            asset_selection=list(chosen.resolve(graph.resolve_asset_graph())), raise_on_error=False
        )
        return None if result.success else explain_failure(result)

    return run


def spoil(team, sql):
    with open_warehouse(team.folder) as warehouse:
        warehouse.connection.execute(sql)


def test_every_asset_shows_its_size_and_first_rows(refreshed, graph):
    assert set(refreshed.metadata) == {
        spec.key.path[0]
        for spec in graph.resolve_all_asset_specs()
        if {CADENCE_TAG, PUBLISHED_TAG} & spec.tags.keys()
    }
    for name, shown in refreshed.metadata.items():
        assert "preview" in shown and any(label.endswith("row_count") for label in shown), name
    assert refreshed.metadata["graded_calls"]["dagster/row_count"] == 121
    previewed = {record.data["agent"] for record in refreshed.metadata["elo_ratings"]["preview"].records}
    assert previewed == set(ACCURACY)


def test_previews_show_the_latest_rows_and_the_method_in_force(refreshed):
    def previewed(table, column):
        return [record.data[column] for record in refreshed.metadata[table]["preview"].records]

    assert previewed("market_regimes", "date") == ["2024-01-03 00:00:00", "2024-01-02 00:00:00"]
    assert previewed("graded_calls", "question")[0] == "q2024-02-09"
    assert previewed("credibility_scores", "agent") == ["sharp", ODD_NAME, "dull"]
    assert all(path.endswith(".jsonl") for path in previewed("finetune_datasets", "path"))
    assert not {"prompt", "response"} & refreshed.metadata["raw_calls"]["preview"].records[0].data.keys()
    simple = Settings().changed({"credibility.method": "simple"})
    with open_warehouse(refreshed.team.folder) as warehouse:
        shown = table_metadata(warehouse, "credibility_scores", CREDIBILITY_SCORES.highlights, simple)
    assert {record.data["method"] for record in shown["preview"].records} == {"simple"}


def test_key_figures_are_numbers(refreshed):
    snapshot = open_snapshot(refreshed.team.folder)
    grades = snapshot.table("graded_calls")["grade"]
    assert refreshed.metadata["graded_calls"]["mean grade"] == pytest.approx(grades.mean())
    (score,) = snapshot.table("credibility_scores", agent="sharp", method="adaptive")["score"]
    assert refreshed.metadata["credibility_scores"]["credibility of sharp"] == score
    assert refreshed.metadata["market_regimes"]["VIX"] == 14.0


def test_each_table_is_stored_with_the_columns_and_types_that_its_asset_describes(refreshed, graph):
    specs = {spec.key.path[0]: spec for spec in graph.resolve_all_asset_specs()}
    with open_warehouse(refreshed.team.folder) as warehouse:
        tables = set(warehouse.query("show tables")["name"]) - {"checked_tables"}
        for name in (each for each in tables if not each.startswith("memo_of_")):
            shown = specs[name].metadata["dagster/column_schema"].columns
            stored = warehouse.query(f"describe {name}")[["column_name", "column_type"]]
            assert stored.to_numpy().tolist() == [[column.name, column.type] for column in shown], name
            assert not [column.name for column in shown if not column.description], name


def test_an_asset_reads_only_what_it_declares(refreshed, graph):
    assets = graph.resolve_asset_graph()
    # The assets that fill the ledger read it too, and that edge would close a loop.
    fill_the_ledger = {key.path[0] for key in assets.get(dg.AssetKey("ledger")).parent_keys}
    assert {"graded_calls", "decision_outcomes"} <= refreshed.reads["eval_metrics"]
    assert "ledger" in refreshed.reads["raw_calls"] and "snapshot" in refreshed.reads["mlflow_run"]
    undeclared = {}
    for name, reads in refreshed.reads.items():
        asset = assets.get(dg.AssetKey(name))
        # Tables that one step writes together may be read back by it.
        declared = {key.path[0] for key in asset.parent_keys | asset.assets_def.keys}
        if strays := reads - declared - ({"ledger"} if name in fill_the_ledger else set()):
            undeclared[name] = strays
    assert not undeclared, str(undeclared)


def test_plots_are_attached(refreshed):
    plots = {name: shown["plot"] for name, shown in refreshed.metadata.items() if "plot" in shown}
    assert set(plots) == {
        "market_regimes",
        "credibility_scores",
        "credit_by_agent",
        "calibrated_calls",
        "pool_certificates",
    }
    assert all(base64.b64decode(plot.split(",")[1][:-1]).startswith(b"\x89PNG") for plot in plots.values())


def test_the_snapshot_holds_the_results(refreshed):
    snapshot = open_snapshot(refreshed.team.folder)
    assert {"calls", "market_regimes", "shapley_attributions", "override_rates"} <= snapshot.files.keys()
    assert not [name for name in snapshot.files if name.startswith(("raw_", "stg_", "int_"))]
    assert snapshot.table("agent_report")["agent"].tolist() == ["sharp", ODD_NAME, "dull"]


def test_it_says_what_is_missing_and_outlives_fred(refreshed):
    said = " ".join(refreshed.warnings)
    for note in ("FRED did not give DFF", "not counted: 1.", "prices: 1 (SPY)", "for sp500 or fed_funds"):
        assert note in said


def test_mlflow_has_the_settings_and_metrics(refreshed):
    shown, folder = refreshed.metadata["mlflow_run"], refreshed.team.folder
    run = open_client(folder).get_run(shown["mlflow_run_id"])
    assert f"/experiments/{run.info.experiment_id}/runs/{run.info.run_id}" in shown["mlflow_run"]
    assert run.data.params["elo.k_factor"] == "32.0"
    grades = open_snapshot(folder).table("graded_calls")["grade"]
    assert run.data.metrics["accuracy"] == pytest.approx(grades.mean())
    assert len([name for name in run.data.metrics if name.startswith("credibility/")]) == 3
    assert run.info.artifact_uri.startswith(folder.mlflow_home.as_uri())


def test_mlflow_started_in_another_directory_sees_the_pipelines_runs(refreshed, tmp_path):
    folder, run_id = refreshed.team.folder, refreshed.metadata["mlflow_run"]["mlflow_run_id"]
    server = next(each for each in servers(folder) if each.name == "MLflow")
    store = server.command[server.command.index("--backend-store-uri") + 1]
    described = subprocess.check_output(
        [sys.executable, "-m", "mlflow", "runs", "describe", "--run-id", run_id],
        env=os.environ | library_environment(folder) | {"MLFLOW_TRACKING_URI": store},
        cwd=tmp_path,
        text=True,
    )
    assert "elo.k_factor" in described and not list(tmp_path.iterdir())


def test_a_failed_suite_names_the_check_and_leaves_the_last_snapshot(team, materialise, monkeypatch):
    before = current_version(team.folder)
    spoil(team, "update raw_calls set confidence = 7 where row_id = (select min(row_id) from raw_calls)")
    monkeypatch.setenv("KOBO_HOME", str(team.folder.root.parent))
    result = CliRunner().invoke(main, ["refresh"])
    assert result.exit_code == 2
    assert 'failed on raw_calls: "confidence is from 0 to 1" fails for 1 row.' in result.stderr
    assert "have not passed their checks" in materialise("snapshot")
    assert current_version(team.folder) == before
    # The ledger is sound, so the next run is.
    assert materialise("raw_calls") is None


def test_a_failed_dbt_test_cannot_be_published_around(team, materialise):
    before = current_version(team.folder)
    spoil(team, "update graded_call_versions set grade = 2")
    assert "grades_are_shares failed on graded_calls (failing rows: 121)" in materialise("graded_calls")
    assert "graded_calls" in materialise("accuracy_by_context")
    assert "graded_calls" in materialise("snapshot")
    assert current_version(team.folder) == before


def test_a_weekly_table_that_failed_is_not_published(team, materialise, monkeypatch):
    twice = CREDIBILITY_TRENDS.frame({"agent": ["a", "a"], "direction": "improving", "p_value": 0.5})
    monkeypatch.setattr("kobo.results.credibility.trends.credibility_trends", lambda *_: twice)
    assert "no two rows have the same agent" in materialise("credibility_trends")
    assert "credibility_trends" in materialise("snapshot")


def test_a_new_entry_is_not_published_with_old_tables(team, materialise):
    assert materialise("elo_ratings", "snapshot") is None
    before = current_version(team.folder)
    team.workspace.record_outcome("q2024-01-02", "no")
    assert materialise("raw_outcomes") is None
    assert "graded_call_versions" in materialise("credibility_scores")
    assert "credibility_scores" in materialise("snapshot")
    assert current_version(team.folder) == before


def test_dbt_grades_again_only_the_corrected_question(team, materialise, graph):
    team.workspace.record_outcome("q2024-01-02", "no")
    models = [
        spec.key
        for spec in graph.resolve_all_asset_specs()
        if spec.group_name in ("plumbing/dbt_steps", "grading") and "dbt" in spec.kinds
    ]
    assert materialise("raw_outcomes", "market_regimes", "regime_versions", *models) is None
    with open_warehouse(team.folder) as warehouse:
        assert set(warehouse.read("int_changed_questions")["question"]) == {"q2024-01-02"}
        graded = warehouse.read("graded_calls")
    corrected = graded[graded["question"] == "q2024-01-02"]
    assert len(graded) == 121 and corrected["grade"].eq(corrected["answer"] == "no").all()


def test_new_settings_are_not_published_with_old_tables(team, materialise):
    team.folder.settings_file.write_text("[elo]\nk_factor = 16")
    assert "elo_ratings" in materialise("snapshot")


@pytest.mark.parametrize("damage", ["deleted", "emptied", "scrambled", "table dropped"])
def test_a_damaged_warehouse_is_rebuilt(team, materialise, damage):
    path = team.folder.warehouse_file
    if damage == "deleted":
        path.unlink()
    elif damage == "table dropped":
        spoil(team, "drop table raw_calls")
    else:
        # The three headers stay, so that the file still looks like a database.
        headers = path.read_bytes()[: 3 * 4096]
        path.write_bytes(b"" if damage == "emptied" else headers.ljust(path.stat().st_size, b"x"))
    assert materialise("raw_calls") is None
    with open_warehouse(team.folder) as warehouse:
        assert warehouse.count("raw_calls") == 123


def test_the_monthly_refresh_refuses_a_ledger_that_was_edited(team):
    with team.ledger.write("edit") as writer:
        writer.connection.exec_driver_sql("update records set known_at = '2020' where id = 3")
    with pytest.raises(KoboError, match=r"is_intact failed on audit_chain: Row 3 .* altered"):
        run_refresh(team.folder, "monthly")


def test_two_first_refreshes_at_once_with_imports_and_readers_beside_them(kobo_home, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "MPL"))}
    environment |= {"HOME": str(outside), "TMPDIR": str(outside)}

    def refresh():
        command = [sys.executable, "-m", "kobo.cli", "refresh"]
        return subprocess.run(command, env=environment, cwd=outside, capture_output=True, text=True)

    folder, imported = Folder(kobo_home / "default"), 0
    with ThreadPoolExecutor(2) as pool:
        runs = [pool.submit(refresh), pool.submit(refresh)]
        # The first to publish finds the workspace empty, and the other has work going on beside it.
        while not all(run.done() for run in runs):
            if current_version(folder):
                source = tmp_path / "calls.csv"
                source.write_text(f"question,agent,made_at,answer\nq{imported},solo,2024-01-01,yes\n")
                assert CliRunner().invoke(main, ["import", "calls", str(source)]).exit_code == 0
                assert CliRunner().invoke(main, ["show", "credibility_scores"]).exit_code == 0
                imported += 1
            time.sleep(0.5)
    results = [run.result() for run in runs]
    assert [(result.returncode, result.stdout) for result in results] == [(0, "")] * 2, results
    assert any("There are no calls yet" in result.stderr for result in results)
    assert all("There is no market data" in result.stderr for result in results)
    assert not list(outside.iterdir())

    result = CliRunner().invoke(main, ["refresh"])
    assert result.exit_code == 0
    for note in ("only one agent", "no outcomes yet", "Not computed yet: backtests"):
        assert note in result.stderr
    assert len(open_snapshot(folder).table("calls")) == imported > 0
    assert verify(Team(folder.root).ledger).is_intact
    assert len(open_client(folder).search_runs(["1"])) == 3
