"""The graph that Dagster loads, pinned so that nothing leaves it or moves in it unnoticed, and `kobo up`."""

import importlib
import json
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import unquote

import dagster as dg
import psutil
import pytest
import yaml
from click.testing import CliRunner

from kobo.base.folder import Folder
from kobo.cli import main
from kobo.settings import ScheduleSettings
from kobo.tracking.links import runs_link
from kobo_assets.assets.table_assets import PUBLISHED_TAG
from kobo_assets.discovery import table_steps
from kobo_assets.layout import main_results_links
from kobo_assets.runtime.addresses import address_of
from kobo_assets.runtime.environment import replaced_environment
from kobo_assets.timetable import freshness_policy

WAREHOUSE_TYPES = ["calls", "decisions", "grades", "outcomes", "prices", "questions", "reviews"]
MARTS = {
    "calls",
    "graded_call_versions",
    "graded_calls",
    "questions",
    "recorded_decisions",
    "review_versions",
}
LEARNED = {"finetune_datasets", "team_preferences", "training_triggers"}
WEEKLY = {*LEARNED, "backtests", "challengers", "credibility_trends", "override_rates", "rollback_triggers"}
MAPS = {"memory_graphs", "summary_tree"}
MONTHLY = {"audit_chain", "tuning_runs"}
GROUPS = {
    "ledger": {
        "answer_spellings",
        "audit_chain",
        "fetched_prices",
        "fred_series",
        "option_lists",
        "question_aliases",
        "symbol_listings",
        "trading_hours",
        "run_context",
        "raw_errors",
        "raw_imports",
        "raw_market_values",
    }
    | {f"raw_{kind}" for kind in WAREHOUSE_TYPES},
    "market": {"market_regimes", "regime_versions"},
    "staging": {f"stg_{kind}" for kind in WAREHOUSE_TYPES},
    "grading": {
        "int_call_versions",
        "int_changed_questions",
        "int_epochs",
        "int_price_windows",
        "int_question_versions",
        "int_variant_grades",
        *MARTS,
    },
    "credibility": {
        "accuracy_by_context",
        "credibility_history",
        "credibility_scores",
        "adaptive_fits",
        "team_levels",
        "teams",
        "backtests",
        "credibility_trends",
        "override_rates",
    },
    "forecasts": {
        "abstention_curve",
        "abstention_thresholds",
        "calibrated_calls",
        "calibration_summary",
        "calibrators",
        "near_copies",
        "pool_fits",
        "pooled_forecasts",
    },
    "memory": {"search_index", *MAPS},
    "prices": {"overdue_questions"},
    "tuning": {"challengers", "rollback_triggers", "tuning_runs"},
    "credit": {
        "agent_synergy",
        "credit_by_agent",
        "decision_outcomes",
        "elo_ratings",
        "shapley_attributions",
    },
    "evaluation": {"agent_report", "eval_metrics", "eval_targets"},
    "publishing": {"mlflow_run", "model_traces", "snapshot"},
    "agents": {
        "council_decisions",
        "task_drafts",
        "golden_evals",
        "refits",
        "regime_questions",
        "inbox_imports",
    },
    "learning": LEARNED,
    "oversight": {"autonomy_scores", "post_mortems"},
}
SIX = {
    "market_regimes",
    "decision_outcomes",
    "credibility_scores",
    "shapley_attributions",
    "eval_metrics",
    "finetune_datasets",
}
EVERY_ASSET = set().union(*GROUPS.values())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("home") / "default").create()
    folder.settings_file.write_text('[schedule]\ntime_zone = "Asia/Tokyo"\nweekly = "30 5 * * 6"')
    return folder


@pytest.fixture(scope="module")
def defs(folder):
    (location,) = yaml.safe_load((Path(__file__).parents[2] / "workspace.yaml").read_text())["load_from"]
    with replaced_environment(os.environ | {"KOBO_HOME": str(folder.root.parent), "KOBO_WORKSPACE": ""}):
        return importlib.import_module(location["python_module"]["module_name"]).defs


def names(keys):
    return {key.path[0] for key in keys}


def test_these_assets_exist_and_everything_is_described(defs):
    dg.Definitions.validate_loadable(defs)
    specs, graph = defs.resolve_all_asset_specs(), defs.resolve_asset_graph()
    assert names(spec.key for spec in specs) >= EVERY_ASSET
    checks = map(graph.get_check_spec, graph.asset_check_keys)
    for each in (*specs, *checks, *defs.jobs, *defs.schedules, *defs.sensors):
        assert each.description, each


def test_the_graph_reads_from_left_to_right(defs):
    stages = ["sources", "plumbing", "market", "grading", "results", "publishing", "agents"]
    specs = defs.resolve_all_asset_specs()
    place = {spec.key: stages.index(spec.group_name.partition("/")[0]) for spec in specs}
    assert not [
        (dep.asset_key, spec.key)
        for spec in specs
        for dep in spec.deps
        if place[dep.asset_key] > place[spec.key]
    ]


def test_the_links_select_the_six_results_and_what_joins_them(defs):
    def selected(link):
        query = unquote(re.search(r"(?:~|asset-selection=)([^?]*)", link)[1])
        return names(dg.AssetSelection.from_string(query).resolve(defs.resolve_asset_graph()))

    links = main_results_links("http://127.0.0.1:3000")
    assert selected(links["Results"]) == SIX
    assert SIX | {"graded_calls"} < selected(links["Lineage"])
    downstream = dg.AssetSelection.assets("market_regimes").downstream()
    assert names(downstream.resolve(defs.resolve_asset_graph())) >= SIX


def test_a_published_table_is_late_after_one_missed_turn(defs):
    policies = {
        spec.key.path[0]: spec.freshness_policy
        for spec in defs.resolve_all_asset_specs()
        if PUBLISHED_TAG in spec.tags
    }
    days = {name: policy.warn_window.to_timedelta().days for name, policy in policies.items()}
    assert (days["graded_calls"], days["backtests"], days["monthly_reviews"]) == (1, 7, 31)
    weekdays = freshness_policy(ScheduleSettings(daily="0 6 * * 1-5"), "daily")
    assert weekdays.warn_window.to_timedelta().days == 3


def test_the_snapshot_waits_for_every_result_and_each_has_a_blocking_check(defs):
    graph = defs.resolve_asset_graph()
    results = MARTS | {table.name for step in table_steps() if step.is_published for table in step.tables}
    assert results >= MARTS.union(
        *(GROUPS[group] for group in ("market", "credibility", "credit", "forecasts", "evaluation")),
        WEEKLY,
        {"autonomy_scores", "overdue_questions"},
    )
    assert names(graph.get(dg.AssetKey("snapshot")).parent_keys) == results | {
        "raw_market_values",
        "raw_prices",
        "symbol_listings",
        "trading_hours",
        "run_context",
    }
    results.add("monthly_reviews")
    assert names(spec.key for spec in defs.resolve_all_asset_specs() if PUBLISHED_TAG in spec.tags) == results
    assert results <= names(
        key.asset_key for key in graph.asset_check_keys if graph.get_check_spec(key).blocking
    )


@pytest.mark.parametrize(
    ("job", "left_out"),
    [
        ("daily_refresh", MONTHLY | WEEKLY | MAPS),
        ("weekly_refresh", MONTHLY),
        ("monthly_refresh", set()),
    ],
)
def test_each_job_holds_these_assets_and_one_dbt_step(defs, job, left_out):
    resolved = defs.resolve_job_def(job)
    held = names(resolved.asset_layer.executable_asset_keys)
    assert held & EVERY_ASSET == EVERY_ASSET - GROUPS["agents"] - left_out
    assert [node.name for node in resolved.nodes if node.name.startswith("dbt")] == ["dbt_models"]


def test_every_run_stays_in_the_process_that_holds_the_lock(defs):
    assert {job.executor_def.name for job in defs.resolve_all_job_defs()} == {"in_process"}


def test_schedules_and_sensors_follow_the_settings_and_run_by_default(defs):
    assert {each.job_name: (each.cron_schedule, each.execution_timezone) for each in defs.schedules} == {
        "daily_refresh": ("0 6 * * *", "Asia/Tokyo"),
        "weekly_refresh": ("30 5 * * 6", "Asia/Tokyo"),
        "monthly_refresh": ("0 8 1 * *", "Asia/Tokyo"),
        "monthly_review": ("0 8 1 * *", "Asia/Tokyo"),
        "nightly_evals": ("0 3 * * *", "Asia/Tokyo"),
        "refit": ("0 4 1,15 * *", "Asia/Tokyo"),
        "morning_digest": ("0 8 * * *", "Asia/Tokyo"),
        "monday_report": ("0 9 * * 1", "Asia/Tokyo"),
    }
    assert [sensor.name for sensor in defs.sensors] == [
        "import_inbox_files",
        "refresh_on_change",
        "convene_councils",
        "watch_regime",
        "run_tasks",
        "raise_signals",
        "catch_up_schedules",
    ]
    assert {each.default_status.value for each in [*defs.schedules, *defs.sensors]} == {"RUNNING"}


def test_a_bad_cron_line_is_named(kobo_home):
    Folder(kobo_home / "default").create().settings_file.write_text('[schedule]\ndaily = "at six"')
    result = CliRunner().invoke(main, ["up"])
    assert result.exit_code == 2
    assert "schedule.daily in kobo.toml is 'at six'" in result.stderr


@pytest.mark.slow
def test_up_serves_beside_a_taken_port_and_leaves_no_process(folder, defs, monkeypatch):
    monkeypatch.setenv("KOBO_HOME", str(folder.root.parent))
    with socket.socket() as usual:
        usual.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        with suppress(OSError):
            usual.bind(("127.0.0.1", 3000))
            usual.listen()
        up = psutil.Popen([sys.executable, "-m", "kobo.cli", "up"], stdout=subprocess.PIPE, text=True)
        try:
            addresses = dict(re.split(r":\s+", up.stdout.readline().strip()) for _ in range(3))
            assert addresses == {name: address_of(folder, name) for name in ("Dagster", "Review")} | {
                "MLflow": runs_link(folder, address_of(folder, "MLflow"))
            }
            for label, link in main_results_links(addresses["Dagster"]).items():
                assert up.stdout.readline().split() == [f"{label}:", link]
            assert not addresses["Dagster"].endswith(":3000")
            dagster = HTTPConnection(addresses["Dagster"].removeprefix("http://"))
            query = json.dumps({"query": "{assetNodes {id}}"})
            dagster.request("POST", "/graphql", query, {"Content-Type": "application/json"})
            assert len(json.load(dagster.getresponse())["data"]["assetNodes"]) >= len(EVERY_ASSET)
            assert "being served already" in CliRunner().invoke(main, ["up"]).stderr
            started = up.children(recursive=True)
        finally:
            up.send_signal(signal.SIGTERM)
            status = up.wait(60)
    assert status == 0
    assert len(started) >= 4
    assert not [each for each in started if each.is_running() and each.status() != psutil.STATUS_ZOMBIE]
