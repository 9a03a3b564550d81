import csv
import io
import json
import os
import re
import shlex
import subprocess
import sys

import pandas as pd
import pytest
from click.testing import CliRunner
from pipeline import Team
from results_of import publish_results

from kobo.cli import main

pytestmark = pytest.mark.slow


@pytest.fixture
def team(kobo_home):
    return Team(kobo_home / "default")


def report(team, *arguments):
    publish_results(team.build())
    result = ask(*arguments)
    assert result.exit_code == 0, result.output
    return result


def ask(*arguments):
    return CliRunner().invoke(main, ["report", *arguments])


def words(text):
    return " ".join(text.split())


def test_doubtful_grades_are_marked_and_earn_no_verdict(team, real_data):
    team.take("calls", real_data / "calls" / "llm_market.csv")
    text = report(team).stdout
    assert max(map(len, text.splitlines())) <= 100
    gemini = next(line for line in text.splitlines() if line.startswith("Gemini"))
    assert ")!" in gemini and "cannot tell yet" in gemini
    assert "Gemini (62 of 193)" in words(text)
    assert 'The baseline "always up" did better than 3 of 5 agents' in words(text)


def test_a_large_team_fits_a_terminal_and_all_shows_everyone(team):
    names = [f"an-agent-with-a-name-far-too-long-for-its-column-{number}" for number in range(40)]
    rows = [f"q{day},{name},2026-01-0{day},0.{day},yes,2026-02-01" for name in names for day in range(1, 10)]
    team.take("calls", "\n".join(["question,agent,made_at,probability,outcome,resolved_at", *rows]))
    text = report(team).stdout
    assert max(map(len, text.splitlines())) <= 100
    assert names[0] in text.splitlines()
    assert text.count("cannot tell yet") == 25 and "--all shows the rest" in text
    assert report(team, "--all").stdout.count("cannot tell yet") == 40


def test_a_close_race_suggests_a_comparison_that_runs_and_a_terminal_is_told_of_the_wait(team):
    rows = [
        f"q{n},{name},{int(n % gap > 0)},law" for name, gap in (("big one", 5), ("b", 4)) for n in range(40)
    ]
    team.take("calls", "\n".join(["question,agent,correct,domain", *rows]))
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "kobo.cli", "report", "--context", "domain=law"]
    text = subprocess.check_output(command, stderr=terminal, text=True)
    assert os.read(screen, 4096).startswith(b"Compiling the grading rules")
    os.close(screen), os.close(terminal)
    (advised,) = re.findall(r"top two:\n  `kobo (.*)`", text)
    assert advised == "compare 'big one' b --context domain=law"
    assert "No clear winner" in CliRunner().invoke(main, shlex.split(advised)).stdout


def test_it_says_which_columns_take_in_an_agents_old_variants(team):
    sides = [("a", "v1", "no"), ("b", "", "yes"), ("a", "v2", "yes")]
    rows = [
        f"q{day},{agent},{variant},2026-01-{day + 10}T0{hour}:00,{answer},0.8,yes,2026-02-01"
        for hour, (agent, variant, answer) in enumerate(sides)
        for day in range(12)
    ]
    team.take(
        "calls", "\n".join(["question,agent,variant,made_at,answer,confidence,outcome,resolved_at", *rows])
    )
    assert "all of an agent's variants, old ones too: credit, vs baseline" in words(
        report(team, "--all").stdout
    )


def test_it_says_what_is_missing(team):
    assert "There are no calls yet" in report(team).stdout
    team.workspace.record_call("q", "solo", "2026-01-05", answer="up", symbol="XYZ", horizon_days=5)
    text = words(report(team).stdout)
    for remark in (
        "unrated",
        "No outcomes yet for 1 call",
        "only one agent",
        "yet for XYZ",
        "No market data",
    ):
        assert remark in text


def test_it_counts_the_calls_that_it_left_out(team):
    team.take("prices", "date,close\n2026-01-05,100\n2026-01-06,101\n2026-01-07,102", symbol="X")
    team.workspace.record_call("q", "a", "2026-01-05", answer="hold", symbol="X", horizon_days=1)
    team.workspace.record_call("q", "b", "2026-01-07", answer="up")
    text = report(team).stdout
    assert "1 call made after the result" in text and "1 call that cannot be graded" in text


def test_json_and_csv_hold_only_data_and_the_notes_go_to_stderr(team):
    team.workspace.record_call("q", "=cmd", "2026-01-05", answer="buy", confidence=0.9)
    team.workspace.record_decision("q", "buy", "2026-01-06", pnl=1250)
    as_json = report(team, "--format", "json")
    (row,) = json.loads(as_json.stdout)
    assert (row["agent"], row["credibility"], row["money_credit"]) == ("=cmd", None, 1250)
    assert "only one agent" in as_json.stderr
    (row,) = csv.DictReader(io.StringIO(report(team, "--format", "csv").stdout))
    assert (row["agent"], row["verdict"]) == ("'=cmd", "cannot tell yet")
    assert "+1,250.00" in report(team).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([], "no results yet"), (["--horizon-days", "5"], "only with --regrade"), (["--regrade"], "no prices")],
)
def test_a_mistake_gets_one_message(team, arguments, message):
    result = CliRunner().invoke(main, ["report", *arguments])
    assert result.exit_code == 2 and message in result.stderr


def test_a_loss_that_is_in_no_agents_credit_is_not_hidden(team):
    for question, confidence, pnl in (("won", 0.9, 100), ("lost", 0.5, -40)):
        team.workspace.record_call(question, "a", "2026-01-05", answer="go", confidence=confidence)
        team.workspace.record_decision(question, "go", "2026-01-06")
        team.workspace.record_outcome(question, pnl=pnl, resolved_at="2026-01-07")
    assert "Real pnl totals +60.00. Of that, -40.00 is in no agent's credit" in words(report(team).stdout)
    assert not team.workspace.table("credit_by_agent")["is_null_player"].any()


def test_likely_typos_are_pointed_out(team):
    for agent in ("ann", "Ann"):
        team.workspace.record_call("q1", agent, "2026-01-05", answer="yes")
    team.workspace.record_outcome("q11", "yes", "2026-01-07")
    text = words(report(team).stdout)
    assert "mistyped id: q11" in text
    assert "different agents: Ann, ann" in text


def lead(text):
    return words(" ".join(text.splitlines()[:10]))


def test_on_an_exam_it_names_the_best_drops_the_worst_and_says_whom_to_ask_about_law(team, real_data):
    team.take("calls", real_data / "calls" / "llm_mmlu_pro.csv")
    text = report(team).stdout
    assert "Use gemini-1.5-pro-002" in lead(text) and "Drop mathstral-7B" in lead(text)
    assert "On domain=math the order changes" in words(text)
    assert "15.9%" in next(line for line in text.splitlines() if line.startswith("Qwen1.5-72B"))
    assert max(map(len, text.splitlines())) <= 100 and "S&P" not in text and "return" not in text
    graded = team["graded_calls"].query("domain == 'law'").groupby("agent")["grade"]
    assert f"Use {graded.mean().idxmax()}" in lead(ask("--context", "domain=LAW").stdout)
    rows = json.loads(ask("--context", "domain=law", "--format", "json").stdout)
    assert {row["agent"]: row["n"] for row in rows} == graded.size().to_dict()
    assert "Did you mean 'law'" in ask("--context", "domain=lwa").stderr
    assert "These calls have: domain" in ask("--context", "topic=law").stderr


def test_it_says_which_model_to_run_and_what_a_cheaper_one_gives_up(team, real_data):
    team.take(
        "calls",
        real_data / "tool_logs" / "aml_runs.csv",
        mapping={"client_id": "question", "mode": "variant"},
    )
    text = report(team).stdout
    assert "Use gpt-5.1@llm_context. It does best: right 100% of the time on 168 calls, at $0.11" in lead(
        text
    )
    assert "gpt-4o-mini@llm_context is 36 points lower at 4% of the cost" in lead(text)
    assert "Drop" not in text


def test_forecasters_are_ranked_by_their_brier_scores(team, real_data):
    team.take("calls", real_data / "calls" / "metaculus_bots.csv")
    lines = report(team).stdout.splitlines()
    for agent, brier in (("sonnet-b", "0.181"), ("haiku", "0.248")):
        assert brier in next(line for line in lines if line.startswith(agent))


def test_a_tag_cuts_the_report_and_a_baseline_takes_the_place_of_the_constant(team):
    rows = [
        f"q{n},{agent},{'sql' if n % 2 else 'web'},{int(n % 10 < right[n % 2])}"
        for n in range(400)
        for agent, right in {"coder": (2, 10), "browser": (10, 2), "old": (6, 6)}.items()
    ]
    team.take("calls", "\n".join(["question,agent,tool,correct", *rows]), tags=("tool",))
    assert "On tool=sql the order changes: coder clearly beats" in words(report(team).stdout)
    in_sql = json.loads(ask("--context", "tool=sql", "--baseline", "old", "--format", "json").stdout)
    assert {row["agent"]: (row["n"], row["verdict"], row["base_edge"]) for row in in_sql} == {
        "coder": (200, "keep", 0.4),
        "browser": (200, "drop", -0.4),
        "old": (200, "cannot tell yet", None),
    }
    assert "given twice" in ask("--context", "tool=sql", "--context", "tool=web").stderr
    assert "Keep coder: clearly better than old." in ask("--context", "tool=sql", "--baseline", "old").stdout
    assert "Did you mean 'old'" in ask("--baseline", "odl").stderr


def test_it_points_out_a_worse_prompt_and_an_agent_that_often_fails(team):
    rows = ["question,agent,variant,made_at,resolved_at,correct,status"]
    for n, day in enumerate(pd.date_range("2026-01-01", periods=200).strftime("%Y-%m-%d")):
        variant, is_right = ("v1", n % 10 < 9) if n < 100 else ("v2", n % 2 == 0)
        rows.append(f"q{n},writer,{variant},{day},{day},{int(is_right)},")
        rows.append(f"q{n},flaky,,{day},{day},1," if n % 5 < 3 else f"q{n},flaky,,{day},,,failed")
    team.take("calls", "\n".join(rows))
    text = lead(report(team).stdout)
    assert "writer@v2 is right 50% of the time, against 90% for writer@v1" in text
    assert "often fail for flaky (40%)" in text
    against_writer = json.loads(ask("--baseline", "writer", "--format", "json").stdout)
    assert [(row["base_edge"], row["reason"] == "it is the baseline") for row in against_writer] == [
        (pytest.approx(0.6 - 0.7), False),
        (None, True),
    ]
