import csv
import io
import json

import pytest
from click.testing import CliRunner
from pipeline import Team
from results_of import publish_results

from kobo.cli import main


@pytest.fixture
def team(kobo_home):
    return Team(kobo_home / "default")


def report(team, *arguments):
    publish_results(team.build())
    result = CliRunner().invoke(main, ["report", *arguments])
    assert result.exit_code == 0, result.output
    return result


def words(text):
    return " ".join(text.split())


def test_doubtful_grades_are_marked_and_earn_no_verdict(team, real_data):
    team.take("calls", real_data / "calls" / "llm_market.csv")
    text = report(team).stdout
    assert max(map(len, text.splitlines())) <= 120
    gemini = next(line for line in text.splitlines() if line.startswith("Gemini"))
    assert ")!" in gemini and gemini.endswith("cannot tell yet")
    assert "Gemini (62 of 193)" in words(text)
    assert 'The baseline "always up" did better than 3 of 5 agents' in words(text)


def test_a_large_team_fits_a_terminal_and_all_shows_everyone(team):
    names = [f"an-agent-with-a-name-far-too-long-for-its-column-{number}" for number in range(40)]
    rows = [f"q{day},{name},2026-01-0{day},0.{day},yes,2026-02-01" for name in names for day in range(1, 10)]
    team.take("calls", "\n".join(["question,agent,made_at,probability,outcome,resolved_at", *rows]))
    text = report(team).stdout
    assert max(map(len, text.splitlines())) <= 120
    assert text.count("cannot tell yet") == 25 and "--all shows the rest" in text
    assert report(team, "--all").stdout.count("cannot tell yet") == 40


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
