"""Real logs from the import command to the report's figures."""

import json
import shutil

import pytest
from importing_as_told import import_as_told, kobo
from pipeline import Team
from results_of import publish_results

# For each log: the flags that its refusal gives, and each agent's graded calls and accuracy, best first.
LOGS = {
    "inspect/popularity.eval": ("", [(100, 0.63)]),
    "inspect/arc.json": ("", [(5, 1)]),
    "promptfoo/leads.json": ("", [(100, 0.82), (100, 0.75), (100, 0.40)]),
    "lm_eval": ("", [(9, 0.667), (9, 0.333)]),
    "aml_runs.csv": (
        "--map client_id=question --map mode=variant",
        [(1006, 0.95), (1007, 0.91), (1000, 0.484)],
    ),
    "tau_airline.json": ("--set agent=tau_airline", [(50, 0.42)]),
    "gsm8k_wide.csv": ("--wide", [(1319, 0.857), (1319, 0.638)]),
}


@pytest.fixture
def team(kobo_home):
    return Team(kobo_home / "default", now="2100-01-01")


def report(team):
    publish_results(team.build())
    assert kobo("report").exit_code == 0
    return json.loads(kobo("report", "--format", "json").stdout)


@pytest.mark.parametrize("name", LOGS)
def test_a_real_log_reaches_the_report_and_a_second_import_changes_nothing(name, team, real_data):
    flags, _ = import_as_told(path := real_data / "tool_logs" / name)
    assert flags == LOGS[name][0]
    assert "Nothing changed" in kobo("import", "calls", path, *flags.split()).stderr
    agents = sorted(report(team), key=lambda agent: -agent["accuracy"])
    assert [(each["n"], round(each["accuracy"], 3)) for each in agents] == LOGS[name][1]
    if name in ("aml_runs.csv", "promptfoo/leads.json"):
        assert agents[-1]["cost_usd"] > 0
        text = kobo("report").stdout
        assert " cost " in text and "credit" not in text.lower()


def test_an_unscored_log_is_calls_with_no_grade(team, real_data):
    import_as_told(real_data / "tool_logs" / "inspect" / "unscored.eval")
    assert [(each["n"], each["open"]) for each in report(team)] == [(0, 10)]


@pytest.mark.parametrize("name", ["aml_runs.csv", "tau_airline.json"])
def test_a_log_that_has_grown_adds_only_its_new_rows(name, team, real_data, tmp_path):
    whole, path = (real_data / "tool_logs" / name).read_text(), tmp_path / name
    path.write_text(
        json.dumps(json.loads(whole)[:70]) if whole[0] == "[" else "".join(whole.splitlines(True)[:426])
    )
    assert kobo("import", "calls", path, *LOGS[name][0].split()).exit_code == 0
    path.write_text(whole)
    records = json.loads(kobo("import", "calls", path, *LOGS[name][0].split(), "--format", "json").stdout)
    assert {(each["unchanged"], each["corrected"]) for each in records} == {
        (70 if whole[0] == "[" else 425, 0)
    }
    assert sorted(each["n"] for each in report(team)) == sorted(n for n, _ in LOGS[name][1])


def test_a_log_that_names_no_model_asks_for_one(team, real_data, tmp_path):
    samples = shutil.copy(next((real_data / "tool_logs" / "lm_eval").glob("samples_*")), tmp_path)
    assert "names no model for 3 of its 3 calls" in kobo("import", "calls", samples).stderr
    assert import_as_told(samples)[0] == "--set agent=unnamed-model"
    assert team.build()["graded_calls"]["agent"].tolist() == ["unnamed-model"] * 3
