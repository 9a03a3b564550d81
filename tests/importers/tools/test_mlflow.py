import json
import os
import shutil
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from kobo.importers.files import limits
from kobo.importers.tools.mlflow.reader import TOOL
from kobo.records.refusals import Refusal

LOG_OF_STORE = {"database": "mlflow.db", "files": "mlruns"}
TABLE = "eval_results_table.json"


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    """Moved once they are made, so that the addresses inside them lead nowhere."""
    made = tmp_path_factory.mktemp("mlflow")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MLFLOW_")}
    environment |= dict.fromkeys(
        ["MLFLOW_DISABLE_TELEMETRY", "DO_NOT_TRACK", "MLFLOW_ALLOW_FILE_STORE"], "true"
    )
    program = [sys.executable, Path(__file__).with_name("mlflow_stores.py")]
    done = subprocess.run(program, cwd=made, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return made.rename(made.with_name(f"{made.name}-moved"))


@pytest.fixture(params=LOG_OF_STORE)
def store(stores, request):
    return stores / request.param / LOG_OF_STORE[request.param]


@pytest.fixture
def copy(store, tmp_path):
    return shutil.copytree(store.parent, tmp_path / "copy") / store.name


def read(path, score=None):
    assert TOOL.recognises(path)
    return TOOL.read(path, score)


def calls_of(agent, path, score=None):
    return sorted((c for c in read(path, score).calls if c.agent == agent), key=lambda call: call.prompt)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def as_table(folder, columns, *rows, name=TABLE):
    (folder / name).write_text(json.dumps({"columns": columns, "data": rows}))
    return folder / name


def test_deleted_runs_and_ordinary_traces_are_left_out(store):
    assert Counter(call.agent for call in read(store).calls) == {"small": 6, "ready": 3, "classic": 3}


def test_a_trace_becomes_a_call(store):
    call = calls_of("small", store)[0]
    assert call.question.startswith("France? ")
    assert (call.prompt, call.response, call.correct) == ("France?", "Paris", 1)
    assert (call.variant, call.domain, call.tags) == ("temperature=0.2", "capitals", {"topic": "maps"})
    assert call.resolved_at >= call.made_at and call.cost_usd is None


def test_an_error_of_the_model_is_a_failure(store):
    outcomes = [(call.status, call.correct) for call in calls_of("small", store)[::2]]
    assert outcomes == [("answered", 1), ("answered", 0), ("failed", None)]


def test_an_overruled_score_is_replaced_and_a_scorers_error_gives_no_grade(store):
    outcomes = [(call.status, call.correct, call.latency_seconds) for call in calls_of("ready", store)]
    assert outcomes == [("answered", 1, None), ("answered", 1, None), ("answered", None, None)]
    assert any("no grade: 1 of 12" in notice for notice in read(store).notices)


def test_runs_meet_on_the_same_questions_as_other_samples(store):
    calls = calls_of("small", store) + calls_of("ready", store)
    assert (len({call.question for call in calls}), len({call.sample for call in calls})) == (3, 9)


def test_a_row_of_a_classic_table_becomes_a_call(store):
    said = [(call.prompt, call.response, call.correct) for call in calls_of("classic", store)]
    assert said == [("France?", "Paris", 1), ("Italy?", "Rome", 1), ("Peru?", "Quito", 0)]


def test_the_user_may_choose_another_score_that_runs_from_0_to_1(store):
    assert "'brevity'" in read(store).notices[0]
    assert [call.correct for call in calls_of("small", store, "brevity")[::2]] == [0.5, 0.5, None]
    assert {call.correct for call in calls_of("classic", store, "tone")} == {0.25}
    for wanted in ("letters", "missing"):
        with pytest.raises(Refusal, match=wanted) as refused:
            read(store, wanted)
        assert refused.value.fixes


def test_a_part_of_a_store_gives_the_calls_that_the_whole_does(store):
    (table,) = store.parent.rglob(TABLE)
    run, root = table.parents[1], table.parents[3]
    assert read(table).calls == read(run).calls == [c for c in read(store).calls if c.agent == "classic"]
    assert read(root).calls == read(store).calls


def test_a_store_that_has_grown_doubles_nothing_and_is_left_as_it_was(office, store):
    before = contents(store.parent)
    office.run("import", "calls", Path(f"{store.parent}-early") / store.name)
    early = office.stored("call")
    office.run("import", "calls", store)
    calls = office.stored("call")
    assert (len(early), len(calls)) == (3, 12) and all(call in calls for call in early)
    assert "Nothing changed" in office.run("import", "calls", store.parent).stderr
    assert contents(store.parent) == before


def test_a_database_with_a_write_ahead_log_gets_no_files_beside_it(stores, tmp_path):
    path = shutil.copytree(stores / "database", tmp_path / "copy") / "mlflow.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
    before = contents(path.parent)
    assert len(read(path).calls) == 12
    assert contents(path.parent) == before


def test_a_lost_table_is_pointed_out(copy):
    next(copy.parent.rglob(TABLE)).unlink()
    assert any("Runs left out" in notice for notice in read(copy).notices)


def test_a_table_with_no_store_is_read_and_names_no_model(stores, tmp_path):
    table = Path(shutil.copy(next(stores.rglob(TABLE)), tmp_path / "renamed.json"))
    assert [(call.agent, call.correct) for call in read(table).calls] == [(None, 0.25)] * 3


def test_mlflows_own_scales_are_no_grades(tmp_path):
    columns = ["inputs", "outputs", "toxicity/v1/score", "answer_correctness/v1/score"]
    with pytest.raises(Refusal, match="no score that is a grade"):
        read(as_table(tmp_path, columns, ["France?", "Paris", 0.01, 1]))


@pytest.mark.parametrize(
    "text",
    [
        "",
        "inputs,outputs,tone/score\n1,2,3",
        '{"columns": ["agent", "question", "score"], "data": [["a", "q", 1]]}',
        '[{"inputs": "France?", "outputs": "Paris", "tone\\/score": 1}]',
    ],
)
def test_a_table_is_not_taken_for_a_store(tmp_path, text):
    (tmp_path / "table.json").write_text(text)
    assert not TOOL.recognises(tmp_path / "table.json")
    assert not TOOL.recognises(tmp_path)


def test_another_database_is_not_taken_for_a_store(tmp_path):
    with closing(sqlite3.connect(tmp_path / "mlflow.db")) as connection:
        connection.execute("CREATE TABLE runs (agent)")
    assert not TOOL.recognises(tmp_path / "mlflow.db")


def test_a_damaged_database_is_refused(stores, tmp_path):
    (tmp_path / "mlflow.db").write_bytes((stores / "database/mlflow.db").read_bytes()[:9000])
    with pytest.raises(Refusal, match="as an MLflow database"):
        read(tmp_path / "mlflow.db")


def test_a_store_past_the_size_limit_is_refused(store, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 500)
    with pytest.raises(Refusal, match="larger than the limit"):
        read(store)


def test_deep_nesting_in_a_store_is_refused(copy):
    deep = "[" * 500 + "]" * 500
    if copy.is_dir():
        next(copy.rglob("trace_info.yaml")).write_text(f"tags: {deep}")
    else:
        with closing(sqlite3.connect(copy)) as connection, connection:
            connection.execute("UPDATE assessments SET value = ?", [deep])
    with pytest.raises(Refusal, match="nested deeper"):
        read(copy)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "Averages alone"),
        ([["France?"]], "not as MLflow writes it"),
        ([["France?", json.loads("[" * 60 + "]" * 60)]], "nested deeper"),
    ],
)
def test_a_faulty_table_is_refused(tmp_path, rows, message):
    with pytest.raises(Refusal, match=message):
        read(as_table(tmp_path, ["inputs", "outputs"], *rows))
