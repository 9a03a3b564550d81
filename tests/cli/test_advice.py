import re

import pytest


@pytest.fixture
def calls(office, tmp_path):
    (path := tmp_path / "calls.csv").write_text("question,agent,made_at,answer\nq,pm,2026-01-05,yes\n")
    office.run("import", "calls", path, "-w", "other")


@pytest.mark.parametrize(("command", "status"), [("undo 99", 2), ("doctor", 0), ("report", 0)])
def test_advised_commands_name_the_workspace_once(office, calls, command, status):
    said = office.run(*command.split(), "-w", "other", status=status).output
    advised = re.findall(r"`kobo (?:compare|refresh|log)[^`]*`", said)
    assert advised and all(each.count(" -w other") == 1 for each in advised)


def test_flags_that_would_drop_a_column_say_so(office, calls, tmp_path):
    (path := tmp_path / "outcomes.csv").write_text("question,outcome,pnl\nq,yes,lots\n")
    refusal = office.run("import", "outcomes", path, "-w", "other", status=2).stderr
    assert "--map pnl=" in refusal and "leaving out all of 'pnl'" in refusal
