"""Each file of a used workspace deleted, emptied and cut short: a rebuild or a way to recover, every time."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from click.testing import CliRunner
from damage import DAMAGES, damage

from kobo.base.folder import Folder
from kobo.base.sqlite_files import is_unreadable
from kobo.cli import main
from kobo.tracking.store import prepare_store
from kobo.warehouse.repair import discard_if_damaged
from kobo_assets.runtime.instance import open_instance
from kobo_assets.runtime.kobo_up import code_locations

SETTINGS = """\
memory.embeddings = "none"
market.price_source = "prices.py:fetch"
credibility.half_life_days = 30
"""
CALLS = "item,agent,made_at,answer,confidence,outcome,resolved_at\n" + "".join(
    f"q{day},{agent},2024-01-{day:02},{answer},0.7,yes,2024-02-{day:02}\n"
    for day in range(1, 9)
    for agent, answer in (("ann", "yes"), ("bob", "no"))
)
PAIRS = "prompt,chosen,rejected\nSay hello.,Hello there.,Go away.\nName a colour.,Blue is one.,Seven.\n"
REBUILT_BY_A_REFRESH = ("warehouse.duckdb", "snapshot", "index", "cache", "dagster", "mlflow", "last-entry")
SCORES = (["credibility", "ann", "--as-of", "2024-03-01"], ["show", "calls"])
SEARCH = ["search", "ship", "--format", "csv"]


@dataclass
class Used:
    folder: Folder
    pristine: Path
    inputs: Path

    def reset(self):
        shutil.rmtree(self.folder.root)
        shutil.copytree(self.pristine, self.folder.root)

    def files(self):
        return sorted(path.relative_to(self.pristine) for path in self.pristine.rglob("*") if path.is_file())

    def run(self, *arguments):
        """An exception that would reach the user as a traceback fails the test."""
        environment = {"KOBO_HOME": str(self.folder.root.parent)}
        return CliRunner().invoke(main, list(map(str, arguments)), env=environment, catch_exceptions=False)

    def succeed(self, *arguments):
        result = self.run(*arguments)
        assert result.exit_code == 0, result.output
        return result.stdout

    def refresh(self):
        environment = os.environ | {"KOBO_HOME": str(self.folder.root.parent), "FRED_API_KEY": ""}
        command = [sys.executable, "-m", "kobo.cli", "refresh", "-w", self.folder.name]
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert result.returncode == 0 and "Traceback" not in result.stderr, result.stderr
        return result.stderr


@pytest.fixture(scope="module")
def used(tmp_path_factory):
    inputs = tmp_path_factory.mktemp("used")
    used = Used(folder := Folder(inputs / "home" / "default").create(), inputs / "pristine", inputs)
    folder.settings_file.write_text(SETTINGS)
    (folder.root / "prices.py").write_text("def fetch(*_):\n    raise LookupError('No prices here.')\n")
    (folder.root / "golden").mkdir()
    (folder.root / "golden" / "own.jsonl").write_text('{"id": "own", "input": "When do we ship?"}\n')
    for name, text in {"calls.csv": CALLS, "pairs.csv": PAIRS, "memo.md": "We ship on Tuesdays."}.items():
        (inputs / name).write_text(text)
    used.succeed("import", "calls", inputs / "calls.csv", "--map", "item=question", "--save-mapping", "desk")
    used.succeed("import", "reviews", inputs / "pairs.csv")
    used.succeed("import", "docs", inputs / "memo.md")
    used.succeed("personas", "--copy", "pm")
    used.succeed("export")
    used.refresh()
    code_locations(folder)
    used.succeed("backup", inputs / "saved.zip")
    shutil.copytree(folder.root, used.pristine)
    return used


def answers(used):
    return [used.succeed(*command) for command in (*SCORES, SEARCH)]


def check_ledger(used, path, how, before):
    for command in (SEARCH, ["log"], ["export"], ["refresh"], ["verify"], ["doctor"]):
        result = used.run(*command)
        assert result.exit_code and "kobo restore BACKUP" in " ".join(result.output.split())
    assert [used.succeed(*command) for command in SCORES] == before[:2]
    used.succeed("restore", used.inputs / "saved.zip")
    assert used.succeed(*SEARCH) == before[2]


def check_settings(used, path, how, before):
    said = " ".join(used.run("doctor").output.split())
    assert ("not valid TOML" if how == "truncated" else "credibility.half_life_days (was 30") in said
    used.succeed("verify")
    used.succeed("backup", used.inputs / f"{how}.zip")


def check_snapshot(used, path, how, before):
    for command in (*SCORES, ["report"]):
        result = used.run(*command)
        assert result.exit_code == 2 and "`kobo refresh` rebuilds" in result.stderr
    used.succeed("verify")


def check_warehouse(used, path, how, before):
    discard_if_damaged(used.folder)
    assert not path.exists() and answers(used) == before


def check_mapping(used, path, how, before):
    result = used.run("import", "calls", used.inputs / "calls.csv", "--mapping", "desk")
    assert result.exit_code == 2
    assert ("no saved mapping 'desk'" if how == "deleted" else "save the mapping again") in result.stderr


def check_own_file(used, path, how, before):
    results = [used.run(*command) for command in (["personas"], ["export"])]
    assert all(result.exit_code == 0 or str(path) in result.stderr for result in results)
    assert path.name in used.run("doctor", "--format", "csv").stdout


def check_export(used, path, how, before):
    used.succeed("export")
    assert path.read_bytes() == (used.pristine / path.relative_to(used.folder.root)).read_bytes()


def check_dagster(used, path, how, before):
    with open_instance(used.folder) as instance:
        assert not instance.telemetry_enabled
        runs = instance.get_runs()
        for run in runs:
            instance.all_logs(run.run_id)
        instance.all_instigator_state()
        instance.get_asset_keys()
    assert runs or list(used.folder.set_aside.glob("*/dagster/history"))
    assert code_locations(used.folder).read_text() == (used.pristine / "dagster/workspace.yaml").read_text()


def check_mlflow(used, path, how, before):
    prepare_store(used.folder)
    assert not is_unreadable(used.folder.mlflow_home / "mlflow.db")
    assert used.folder.set_aside.exists() == (path.name == "mlflow.db" and how != "deleted")


def check_unharmed(used, path, how, before):
    assert answers(used) == before
    used.succeed("verify")


CHECKS = {
    "ledger.sqlite": check_ledger,
    "kobo.toml": check_settings,
    "snapshot": check_snapshot,
    "warehouse.duckdb": check_warehouse,
    "mappings": check_mapping,
    "personas": check_own_file,
    "golden": check_own_file,
    "exports": check_export,
    "dagster": check_dagster,
    "mlflow": check_mlflow,
}


@pytest.mark.parametrize("how", DAMAGES)
def test_each_file_in_turn(used, how):
    used.reset()
    before = answers(used)
    assert {name.parts[0] for name in used.files()} > CHECKS.keys()
    # Only a refresh reads the cache, and the next test damages all of it.
    for name in (name for name in used.files() if name.parts[0] != "cache"):
        used.reset()
        damage(path := used.folder.root / name, how)
        try:
            CHECKS.get(name.parts[0], check_unharmed)(used, path, how, before)
        except Exception as error:
            error.add_note(f"{name} was {how}.")
            raise


@pytest.mark.parametrize("how", DAMAGES)
def test_one_refresh_rebuilds_all_that_can_be(used, how):
    used.reset()
    before = answers(used)
    for name in used.files():
        if name.parts[0].startswith(REBUILT_BY_A_REFRESH):
            damage(used.folder.root / name, how)
    said = used.refresh()
    assert "Dagster's run history" in said and (how == "deleted" or "MLflow's run history" in said)
    assert answers(used) == before
    used.succeed("verify")
