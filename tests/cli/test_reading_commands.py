import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from click.testing import CliRunner
from pipeline import build

from kobo.base.folder import Folder
from kobo.cli import main

CALLS = """question,agent,made_at,correct,resolved_at,domain
q1,007,2026-01-05,1,2026-01-06,SPY
q2,007,2026-02-05,0,2026-02-06,SPY
q2,=cmd(),2026-02-05,1,2026-02-06,SPY"""


def kobo(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


@pytest.fixture
def team(kobo_home):
    team = build(kobo_home / "default", CALLS, now="2026-03-01")
    team.publish_with(team.compute("credibility_scores"))
    return team


def test_credibility_explains_its_steps_and_gives_them_as_json(team):
    assert "decay" in kobo("credibility", "007", "--method", "multi_factor").stdout
    [row] = json.loads(
        kobo("credibility", "007", "--as-of=2026-01-06", "--method=simple", "--format=json").stdout
    )
    assert (row["agent"], row["n"], row["steps"]) == ("007", 1, {"simple": 1})
    assert "unrated" in kobo("credibility", "007", "--as-of", "2025-01-01").stdout


def test_show_filters_and_keeps_formulas_out_of_csv(team):
    lines = kobo("show", "graded_calls", "--where", "question=q2", "--format", "csv").stdout.splitlines()
    assert [line.split(",")[1] for line in lines] == ["agent", "007", "'=cmd()"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("show graded_call", "Did you mean 'graded_calls'"),
        ("show calls --where colour=red", "no column 'colour'"),
        ("show calls -w other", "no workspace 'other'"),
        ("credibility 008", "no agent '008'"),
        ("credibility --context SPY", "NAME=VALUE"),
        ("credibility --as-of yesterday", "not a date"),
        ("undo 7", "no entry 7"),
    ],
)
def test_a_mistake_gets_one_message_and_status_two(team, arguments, message):
    result = kobo(*arguments.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_undo_takes_back_the_last_import_and_the_log_shows_it(team):
    assert kobo("undo").exit_code == 0
    entries = json.loads(kobo("log", "--format", "json").stdout)
    assert [(each["action"], each["is_undone"]) for each in entries] == [("import", True), ("undo", False)]


def test_verify_fails_once_a_row_is_edited(team):
    assert kobo("verify").exit_code == 0
    with closing(sqlite3.connect(team.folder.ledger_file)) as connection:
        connection.executescript("update records set body = body || ' ' where id = 2")
    result = kobo("verify")
    assert (result.exit_code, "Row 2 " in result.stdout) == (1, True)
    assert result.output.count("kobo restore BACKUP") == 1
    team.folder.ledger_file.unlink()
    assert kobo("verify").output.count("kobo restore BACKUP") == 1


@pytest.mark.parametrize(
    "command",
    ["search x", "ask x", "graph", "docs", "log", "review", "signals", "spending", "export", "settings"],
)
def test_a_reading_command_refuses_a_mistyped_workspace_and_creates_nothing(kobo_home, command):
    Folder(kobo_home / "team").create()
    result = kobo(*command.split(), "-w", "taem")
    assert (result.exit_code, "no workspace 'taem'" in result.stderr) == (2, True)
    assert [path.name for path in kobo_home.iterdir()] == ["team"]


def test_help_loads_no_heavy_library():
    code = "import sys, kobo.cli; print({'pandas', 'numpy', 'dagster', 'sqlalchemy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
