import csv
import io
import json

import pandas as pd
import pytest
from click.testing import CliRunner
from pipeline import build

from kobo.cli import main

LONG = "an-agent-with-a-name-far-too-long-for-any-column-of-a-table"
QUESTIONS = ["=cmd()", "red\x9b31m", *(f"q{number}" for number in range(28))]
# How many of the questions each gets wrong, from the first on.
WRONG = {("bot", "new"): 0, ("bot", "old"): 12, ("bot", "near"): 2, (LONG, "v1"): 0, (LONG, "v2"): 30}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    rows = [
        {"question": question, "agent": agent, "variant": variant, "correct": int(place >= wrong)}
        | {"domain": "law" if place < 15 else LONG, "text": "word " * 40, "latency_seconds": 1.5}
        for (agent, variant), wrong in WRONG.items()
        for place, question in enumerate(QUESTIONS)
    ]
    home = tmp_path_factory.mktemp("home")
    build(home / "default", pd.DataFrame(rows).to_csv(index=False))
    return home


@pytest.fixture
def compare(home):
    runner = CliRunner(env={"KOBO_HOME": str(home)})
    return lambda arguments: runner.invoke(main, ["compare", *arguments.split()], catch_exceptions=False)


def test_the_answer_comes_first_and_then_the_figures(compare):
    lines = compare("bot@old bot@new").stdout.splitlines()
    assert lines[:2] == [
        "bot@new is clearly better than bot@old.",
        "On the 30 questions that both answered, it leads by 40.0 points on accuracy.",
    ]
    rows = [" ".join(line.split()) for line in lines]
    assert {"questions won 0 12", "seconds a call 1.50 1.50", "domain=law 15 0 12 -80.0 -40.0"} <= set(rows)
    assert not any(row.startswith(("cost", "Brier", "failed")) for row in rows)


@pytest.mark.parametrize("flags", ["", "--questions"])
def test_long_names_fit_and_a_question_cannot_drive_the_terminal(compare, flags):
    text = compare(f"{LONG}@v1 {LONG}@v2 {flags}").stdout
    assert max(map(len, text.splitlines())) <= 100
    assert f"{LONG}@v1" in text and "\x9b" not in text
    assert not flags or r"red\x9b31m" in text


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("bot@old bot@new", 1, "Failed: bot@old is clearly worse than bot@new."),
        ("bot@old bot@new --format json", 1, "Failed"),
        ("bot@new bot@old", 0, "Passed: bot@new is clearly better than bot@old."),
        ("bot@near bot@new", 0, "Passed: bot@near is not clearly worse than bot@new."),
        (f"bot@old bot@new --context domain={LONG}", 0, "Passed"),
        ("bot@olde bot@new", 2, "Did you mean 'old'"),
    ],
)
def test_the_gate_fails_only_when_the_first_name_is_clearly_worse(compare, arguments, status, message):
    result = compare(f"{arguments} --fail-if-worse")
    assert result.exit_code == status and message in result.stderr


def test_without_the_gate_a_worse_side_is_no_error(compare):
    assert compare("bot@old bot@new").exit_code == 0


def test_json_holds_everything_and_csv_the_same_figures(compare):
    found = json.loads(compare("bot@old bot@new --format json").stdout)
    assert (found["better"], found["difference"], found["cost_usd_a"]) == ("bot@new", -0.4, None)
    assert (len(found["questions"]), len(found["by_context"])) == (12, 2)
    [row] = csv.DictReader(io.StringIO(compare("bot@old bot@new --format csv").stdout))
    assert (row["better"], row["losses"], float(row["high"])) == ("bot@new", "12", found["high"])


def test_the_list_of_questions_holds_no_formula_and_may_be_empty(compare):
    rows = list(csv.DictReader(io.StringIO(compare("bot@old bot@new --questions --format csv").stdout)))
    assert len(rows) == 12 and "'=cmd()" in [row["question"] for row in rows]
    assert compare(f"bot@new {LONG}@v1 --questions --format json").stdout == "[]\n"
    assert "equally well" in compare(f"bot@new {LONG}@v1").stdout
