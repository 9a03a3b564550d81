"""A tool is found by its module alone, and a file that two tools recognise goes to the stricter one."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import kobo
from kobo.base.folder import Folder
from kobo.importers.tools.registry import TOOL_MODULES, tool_named, tool_of
from kobo.ledger.store import open_ledger
from kobo.records.ledger_schema import CALL

MADE_UP_TOOL = """
from kobo.importers.tools.common.tool_log import LoggedCall, Tool, ToolLog


def read(path, score):
    lines = map(str.split, path.read_text().splitlines())
    return ToolLog([LoggedCall(question=case, agent=model, correct=int(mark)) for case, model, mark in lines])


TOOL = Tool("quiz-night", lambda path: path.suffix == ".quiz", read)
"""


def python(folder, *arguments):
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def test_a_new_module_is_listed_recognised_and_named_with_no_other_edit(tmp_path, monkeypatch):
    monkeypatch.setenv("KOBO_HOME", str(tmp_path / "home"))
    # Python prefers a package in the current folder to the installed one.
    shutil.copytree(Path(kobo.__file__).parent, tmp_path / "kobo")
    (tmp_path / "kobo/importers/tools/quiz_night.py").write_text(MADE_UP_TOOL)
    (tmp_path / "monday.quiz").write_text("capitals owl 1\ncapitals fox 0\n")
    (tmp_path / "tuesday.log").write_text("rivers owl 1\n")

    def import_calls(*arguments):
        return python(tmp_path, "-m", "kobo.cli", "import", "calls", *arguments)

    assert "quiz-night" in import_calls("--help")
    assert "Read as a log of quiz-night" in import_calls("monday.quiz")
    assert "Read as a log of quiz-night" in import_calls("tuesday.log", "--from", "quiz-night")
    with open_ledger(Folder(tmp_path / "home" / "default")).read() as reader:
        calls = sorted((call["question"], call["agent"]) for call in reader.current(CALL))
    assert calls == [("capitals", "fox"), ("capitals", "owl"), ("rivers", "owl")]


def test_the_released_names_are_found():
    released = {"inspect", "promptfoo", "lm-eval", "mlflow", "ai-hedge-fund", "tradingagents"}
    assert released <= TOOL_MODULES.keys()


@pytest.mark.parametrize("name", TOOL_MODULES)
def test_a_tool_calls_itself_what_its_module_is_called(name):
    assert tool_named(name).name == name


def test_listing_the_tools_imports_none_of_them(tmp_path):
    loaded = python(tmp_path, "-c", "import sys, kobo.cli; print(*sys.modules)").split()
    assert "kobo.importers.tools.registry" in loaded
    assert {f"kobo.importers.tools.{module}" for module in TOOL_MODULES.values()}.isdisjoint(loaded)


SIGNALS = {"analyst_signals": {"value_agent": {"AAPL": {"signal": "bullish"}}}}
EVALS_OF_A_TRADING_AGENT = {
    "promptfoo": {"evalId": "e", "results": {"version": 3, "results": [{"response": {"output": SIGNALS}}]}},
    "lm-eval": {"doc_id": 0, "doc": SIGNALS, "resps": [], "filtered_resps": []},
}


@pytest.mark.parametrize("name", EVALS_OF_A_TRADING_AGENT)
def test_an_eval_that_quotes_a_trading_log_is_read_as_the_eval(tmp_path, name):
    (path := tmp_path / "log.json").write_text(json.dumps(EVALS_OF_A_TRADING_AGENT[name]))
    assert tool_named("ai-hedge-fund").recognises(path)
    assert tool_of(path).name == name
