"""`kobo import` as a user runs it."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from kobo.base.folder import find_folder, workspace_names
from kobo.cli import main

CALLS = "question,agent,made_at,answer,confidence,correct,domain\nq,a,2024-01-02,up,80,1,SPY\n"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("logs").mkdir()
    Path("logs/good.csv").write_text(CALLS)
    Path("logs/late.csv").write_text(
        "question,agent,made_at,correct,resolved_at\nr,a,2024-01-02,1,2024-01-01\n"
    )
    Path("SPY.csv").write_text("date,close\n2024-01-02,470\n")


def kobo(command):
    return CliRunner().invoke(main, command.split(), catch_exceptions=False)


def test_an_import_says_what_it_did_and_what_comes_next():
    first = kobo("import calls logs/good.csv --resolves-after 1d --format json")
    counts = {"added": 1, "corrected": 0, "unchanged": 0, "outdated": 0}
    assert json.loads(first.stdout)[1] == {"file": "logs/good.csv", "record": "call", **counts, "entry": 1}
    assert "`kobo undo 1`" in first.stderr
    assert "`kobo report`" in first.stderr
    assert "Nothing changed" in kobo("import calls logs/good.csv").stderr


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("calls logs/late.csv", "line 2, column 'made_at'"),
        ("calls nowhere.csv", "No such file"),
        ("calls logs/good.csv --map agent", "COLUMN=FIELD"),
        ("calls logs/good.csv --resolves-after soon", "not a length of time"),
        ("calls logs/good.csv --horizon-days -1", "whole number"),
        ("calls logs/good.csv --time-zone Mars", "America/New_York"),
        ("calls logs/good.csv --encoding klingon", "--encoding"),
        ("calls logs/good.csv --regrade --horizon-days 1", "kobo import prices"),
        ("market --series vix SPY.csv", "--insist"),
        ("reviews logs/good.csv", "no column for verdict"),
    ],
)
def test_a_refused_first_import_leaves_no_workspace(kobo_home, command, cause):
    result = kobo(f"import {command}")
    assert result.exit_code == 2
    assert cause in result.stderr
    assert not kobo_home.exists()


def test_a_dry_run_shows_the_columns_and_stores_nothing(kobo_home):
    result = kobo("import calls logs/good.csv --dry-run --format csv")
    assert "logs/good.csv,confidence,confidence,0 to 100,80,0.8" in result.stdout
    assert not kobo_home.exists()
    kobo("import prices SPY.csv")
    for _ in range(2):
        assert "3 added" in kobo("import calls logs/good.csv --dry-run").stderr


def test_one_refused_file_does_not_stop_the_rest_of_a_folder():
    result = kobo("import calls logs -w desk")
    assert result.exit_code == 2
    assert "1 of 2 files were refused" in result.stderr
    assert "kobo undo 1 -w desk" in result.stderr
    assert workspace_names() == ["desk"]


def test_an_import_does_not_land_in_the_demo_unasked():
    find_folder("demo").create()
    kobo("import calls logs/good.csv")
    assert workspace_names() == ["default", "demo"]


def test_regrade_follows_the_import_or_stands_alone():
    kobo("import prices SPY.csv")
    assert "settled from prices: 1." in kobo("import calls logs/good.csv --regrade --horizon-days 0").stderr
    assert "Regraded before: 1." in kobo("import calls --regrade").stderr
