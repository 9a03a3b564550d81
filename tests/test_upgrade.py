"""A workspace that a released version made, with its MLflow and Dagster history, opened by this version.

The released code is taken from git, so these tests are skipped in a checkout that lacks its commit.
"""

import io
import json
import os
import subprocess
import sys
import tarfile
import threading
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from types import SimpleNamespace

import dagster as dg
import numpy as np
import pytest
from app_client import client_of, crawl, text_of
from model_server import ModelServer
from simulated import as_csv, yes_no_log

from kobo import Workspace
from kobo.base.folder import Folder
from kobo.tracking.store import open_client
from kobo_assets.runtime import child_processes
from kobo_assets.runtime.addresses import HOST
from kobo_assets.runtime.environment import server_environment
from kobo_assets.runtime.instance import open_instance
from kobo_assets.runtime.kobo_up import code_locations

RELEASE = "b143543"
HALF_LIFE = "credibility.half_life_days"
# Skill that swings every 60 days rewards a short memory, so tuning promotes the shorter half-life.
SWINGS = np.where(np.arange(600) // 60 % 2, 0.95, 0.2)
GRADED_CALLS = ("show", "graded_calls", "--limit", "2000", "--format", "json")
HISTORY = """{
  runsOrError { ... on Runs { results { runId status jobName } } }
  assetNodeOrError(assetKey: {path: ["credibility_scores"]}) {
    ... on AssetNode { assetMaterializations { runId } }
  }
}"""


@dataclass
class Kobo:
    """The `kobo` command on one home: the released one if `site` is given, otherwise this checkout's."""

    home: Path
    site: Path | None = None

    @property
    def environment(self):
        environment = {name: os.environ[name] for name in ("PATH", "HOME")} | {"KOBO_HOME": str(self.home)}
        return environment | ({"PYTHONPATH": str(self.site)} if self.site else {})

    def run(self, *arguments):
        command = [sys.executable, "-P", *arguments]
        result = subprocess.run(
            command, cwd=self.home.parent, env=self.environment, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr
        return result

    def python(self, *arguments):
        return self.run(*arguments).stdout

    def __call__(self, *arguments, workspace="old"):
        return self.python("-m", "kobo.cli", *arguments, "-w", workspace)


@dataclass
class Upgraded:
    kobo: Kobo
    folder: Folder
    backup: str
    released_grades: list
    released_models: list


def is_same_table(released, today):
    """Whether the rows are the same in the released columns. A later version may add columns."""
    columns = list(released[0])
    before, after = (
        sorted(str([row[name] for name in columns]) for row in rows) for rows in (released, today)
    )
    return before == after


def install_release(site):
    archive = subprocess.run(["git", "archive", RELEASE], cwd=Path(__file__).parents[1], capture_output=True)
    if archive.returncode:
        pytest.skip(f"This checkout's history does not have {RELEASE}.")
    source = site.with_name("source")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(source)
    site.mkdir()
    for name in ("kobo", "kobo_assets"):
        (source / name).rename(site / name)
    for name in ("jobs", "sensors", "resources", "dbt_project"):
        (source / name).rename(site / "kobo_assets" / name)
    return site


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    """Imported, refreshed, tuned and backed up by the release, and then refreshed by this version."""
    root = tmp_path_factory.mktemp("upgrade")
    released, today = Kobo(root / "home", install_release(root / "site")), Kobo(root / "home")
    assert released.python("-c", "import kobo; print(kobo.__file__)").startswith(str(released.site))
    folder = Folder(root / "home" / "old").create()
    folder.settings_file.write_text('[credibility]\nmethod = "multi_factor"\n')
    (root / "calls.csv").write_text(as_csv(yes_no_log({"ann": SWINGS, "bob": SWINGS}, 600)))
    (root / "quicker.yaml").write_text(f"model: credibility\nsearch:\n  {HALF_LIFE}: [10, 2000]\n")
    released("import", "calls", "calls.csv")
    released("refresh")
    released("tune", "quicker.yaml")
    backup = released("backup").strip()
    grades, models = json.loads(released(*GRADED_CALLS)), json.loads(released("models", "--format", "json"))
    # Before any refresh, the release's own snapshot is read.
    assert is_same_table(grades, json.loads(today(*GRADED_CALLS)))
    assert "ann" in today("credibility") and "2 agents, 1,200 graded calls" in today("report")
    today("report", "--html", "report.html")
    client = client_of(SimpleNamespace(workspace=Workspace(folder)))
    assert "from an earlier release" in text_of(crawl(client)["/agents"])
    today("verify")
    progress = today.run("-m", "kobo.cli", "refresh", "-w", "old").stderr
    assert "now have this release's defaults: models.t1" in progress and "not meant" not in progress
    assert "ann" in text_of(client.get("/agents"), ".agents")
    return Upgraded(today, folder, backup, grades, models)


def test_the_same_calls_are_graded_and_the_released_champion_is_in_force(upgraded):
    assert len(upgraded.released_grades) == 1200
    assert is_same_table(upgraded.released_grades, json.loads(upgraded.kobo(*GRADED_CALLS)))
    assert "ann" in upgraded.kobo("report")
    client = open_client(upgraded.folder)
    experiment = client.get_experiment_by_name("refresh").experiment_id
    half_lives = [float(run.data.params[HALF_LIFE]) for run in client.search_runs([experiment])]
    assert half_lives == [10, 730.5]


def test_the_released_model_is_read_from_mlflow_and_rolled_back(upgraded, tmp_path):
    from mlflow.artifacts import download_artifacts

    assert json.loads(upgraded.kobo("models", "--format", "json")) == upgraded.released_models
    client = open_client(upgraded.folder)
    champion = client.get_model_version_by_alias("credibility", "champion")
    saved = download_artifacts(champion.source, dst_path=str(tmp_path), tracking_uri=client.tracking_uri)
    assert json.loads((Path(saved) / "settings.json").read_text()) == {HALF_LIFE: 10}
    assert "brier" in Path(client.download_artifacts(champion.run_id, "trials.csv", tmp_path)).read_text()
    assert client.get_run(champion.run_id).info.run_name == "IN FORCE: credibility v1"

    upgraded.kobo("rollback")
    assert client.get_run(champion.run_id).info.run_name == "rolled back: credibility v1"
    assert not client.get_registered_model("credibility").aliases
    assert [each.version for each in client.search_model_versions()] == [champion.version]


def test_the_released_backup_restores(upgraded):
    upgraded.kobo("restore", upgraded.backup, workspace="restored")
    upgraded.kobo("verify", workspace="restored")
    models = upgraded.kobo("models", "--format", "json", workspace="restored")
    assert json.loads(models) == upgraded.released_models


def test_dagster_lists_the_released_run_beside_the_new_one(upgraded):
    with open_instance(upgraded.folder) as instance:
        runs = [run.run_id for run in instance.get_runs()]
        assert len(runs) == 2
        assert instance.all_logs(runs[-1], of_type=dg.DagsterEventType.RUN_SUCCESS)
    shown = ask_webserver(upgraded.folder, HISTORY)
    listed = [{"runId": run, "status": "SUCCESS", "jobName": "daily_refresh"} for run in runs]
    assert shown["runsOrError"]["results"] == listed
    assert [each["runId"] for each in shown["assetNodeOrError"]["assetMaterializations"]] == runs


def test_a_council_that_was_killed_under_the_release_resumes_with_its_settings(tmp_path, monkeypatch):
    released, server = Kobo(tmp_path / "home", install_release(tmp_path / "site")), ModelServer()
    Folder(tmp_path / "home" / "old").create().settings_file.write_text(
        f'''memory.embeddings = "none"
        gates.samples = 1
        [models]
        anthropic_url = "{server.url}"
        t1 = "claude-opus-4-6"
        t2 = "claude-sonnet-4-6"
        t3 = "claude-haiku-4-5"
        t4_model = "mine"
        openai_logprobs = true
        max_tokens = 2000
        prices = {{ mine = [0, 0] }}'''
    )
    council = ["council", "Which?", "--option", "A", "--option", "B", "--member", "pm", "--member", "critic"]
    reviewing, killed = threading.Event(), threading.Event()

    def script(asked):
        if "steelman" in asked.fields:
            reviewing.set()
            killed.wait(120)
        return {"reasoning": "Said before the upgrade."} if "reasoning" in asked.fields else None

    server.script = script
    command = [sys.executable, "-P", "-m", "kobo.cli", *council, "-w", "old"]
    with subprocess.Popen(
        command, cwd=tmp_path, env=released.environment | {"ANTHROPIC_API_KEY": "k"}
    ) as process:
        assert reviewing.wait(120)
        process.kill()
    killed.set()
    monkeypatch.setenv("ANTHROPIC_API_KEY", "k")
    minutes = Workspace.open("old").council("Which?", ["A", "B"], members=["pm", "critic"])
    server.close()
    assert minutes.answer == "A" and sum(asked.is_position for asked in server.requests) == 2
    assert [each.output.reasoning for each in minutes.positions[:2]] == ["Said before the upgrade."] * 2


def ask_webserver(folder, query):
    """The webserver runs without the daemon, which would start runs of its own."""
    with child_processes.reserved_port(HOST, 39000) as port:
        command = [sys.executable, "-P", "-m", "dagster_webserver", "-w", str(code_locations(folder))]
        log, environment = folder.cache / "webserver.log", os.environ | server_environment(folder)
        server = child_processes.start(
            [*command, "-h", HOST, "-p", str(port)], environment, folder.cache, log
        )
        try:
            deadline = time.monotonic() + 300
            while server.poll() is None and time.monotonic() < deadline:
                with suppress(ConnectionRefusedError), closing(HTTPConnection(HOST, port)) as connection:
                    headers = {"Content-Type": "application/json"}
                    connection.request("POST", "/graphql", json.dumps({"query": query}), headers)
                    return json.load(connection.getresponse())["data"]
                time.sleep(0.2)
            pytest.fail(log.read_text())
        finally:
            child_processes.end([server])
