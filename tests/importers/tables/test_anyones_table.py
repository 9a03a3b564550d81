"""Tables that were not made for KOBO, and the commands that their refusals end with."""

import json
from pathlib import Path

import openpyxl
import pytest
from importing_as_told import import_as_told, kobo
from pipeline import Team

from kobo.base.folder import find_folder
from kobo.ledger.store import open_ledger
from kobo.records.ledger_schema import CALL, GRADE, OUTCOME


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(content, name="log.csv"):
    lines = content.split() if isinstance(content, str) else map(json.dumps, content)
    Path(name).write_text("\n".join(lines) + "\n")
    return name


def stored(kind, *fields):
    with open_ledger(find_folder()).read() as reader:
        return sorted((tuple(map(record.get, fields)) for record in reader.current(kind)), key=str)


@pytest.mark.parametrize("question", ["task_id", "case_id", "prompt"])
@pytest.mark.parametrize(
    ("sample", "grade"), [("trial", "reward"), ("epoch", "score"), ("run", "passed"), ("Trial", "Success")]
)
def test_the_usual_names_need_no_flag_and_no_dates(question, sample, grade):
    flags, result = import_as_told(saved(f"{question},model,{sample},{grade} t,m,0,1 t,m,1.0,0"))
    assert not flags and "no dates" in result.stderr
    assert stored(GRADE, "question", "agent", "sample", "correct") == [("t", "m", "0", 1), ("t", "m", "1", 0)]


@pytest.mark.parametrize(
    ("table", "flags"),
    [
        ("task_id,reward t1,1 t2,0", "--set agent=log"),
        ("ticket,llm,correct t1,a,1 t1,b,0 t2,a,1", "--map llm=agent --map ticket=question"),
        ("question,agent,exact_match q,a,1 r,a,0", "--map exact_match=correct"),
        ("question,agent,score q,a,4 r,a,2 s,a,5", "--max-score 5"),
        ("question,alpha,beta q,1,0 r,1,1", "--wide"),
        ("question,agent,status q,a,pass r,a,fail", "--map status=correct"),
        ("question,agent,when,correct q,a,2026-01-05,1", "--map when=made_at"),
        ("uid,agent,dataset,correct 1,a,x,1 1,a,y,0 2,a,x,1 2,a,y,1", "--map dataset+uid=question"),
        (
            "question,agent,date,style,correct q,a,2026-01-05,terse,1 q,a,2026-01-05,kind,0 "
            "r,a,2026-01-05,terse,0 r,a,2026-01-05,kind,1",
            "--map style=variant",
        ),
        ("question,agent,correct q,a,1 r,a,oops s,a,0 t,a,1", "--skip-bad-rows"),
    ],
)
def test_a_refusal_ends_with_a_command_that_works(table, flags):
    assert import_as_told(saved(table))[0] == flags
    assert len(stored(GRADE, "correct")) >= len(table.split()) - 1 - (flags == "--skip-bad-rows")


def test_a_command_quotes_what_a_shell_would_split():
    Path("my $log.csv").write_text("the ticket;model;correct\nt1;a;1\n")
    assert import_as_told("my $log.csv")[0] == "--map 'the ticket=question'"


def test_a_nested_field_can_be_mapped_or_tagged():
    rows = [{"info": {"task": f"t{n}", "tool": "sql"}, "run": {"model": "m"}, "passed": True} for n in (1, 2)]
    flags, _ = import_as_told(saved(rows, "log.jsonl"), "--tag", "info.tool")
    assert "--map run.model=agent" in flags and "--map info.task=question" in flags
    assert stored(CALL, "question", "agent", "tags") == [(f"t{n}", "m", {"info.tool": "sql"}) for n in (1, 2)]
    assert (
        "Did you mean 'info.task'"
        in kobo("import", "calls", "log.jsonl", "--map", "info.tsk=question,run.model=agent").stderr
    )


def test_a_wide_table_may_hold_answers_with_their_costs_and_gaps():
    table = "question,truth,ann,bob,ann_cost,bob_cost q,B,B,C,0.1,0.2 r,A,,A,,0.3"
    _, result = import_as_told(saved(table), "--wide")
    assert "2 rows, which hold 3 calls: 3 calls count" in result.stderr
    calls = [("q", "ann", "B", 0.1), ("q", "bob", "C", 0.2), ("r", "bob", "A", 0.3)]
    assert stored(CALL, "question", "agent", "answer", "cost_usd") == calls


def test_cost_latency_prompt_and_response_are_kept():
    import_as_told(saved("case_id,model,prompt,output,passed,cost,latency_ms c,m,Hi?,Hello.,true,$0.02,1500"))
    assert stored(CALL, "prompt", "response", "cost_usd", "latency_seconds") == [("Hi?", "Hello.", 0.02, 1.5)]


def test_an_import_accounts_for_every_row():
    table = """question,agent,made_at,epoch,answer,status,outcome
        q,a,2026-01-01,,no,,yes q,a,2026-01-02,,yes,,yes q,b,2026-01-01,1,no,,yes q,b,2026-01-01,2,no,,yes
        q,c,2026-01-01,,,failed,yes r,a,2026-01-01,,no,, r,a,2026-01-01,,no,, r,b,never,,no,,"""
    assert (
        "8 rows: 2 calls count, 1 was replaced by a revision, 1 is a further sample, 1 is a failure, "
        "1 is unsettled, 1 repeats another row and 1 was skipped as bad."
    ) in import_as_told(saved(table))[1].stderr


def test_the_forecasts_own_time_is_taken(real_data):
    assert not import_as_told(real_data / "faults" / "two_times.csv")[0]
    assert [day[:10] for (day,) in stored(CALL, "made_at")] == ["2026-01-05", "2026-01-06", "2026-01-20"]


@pytest.mark.parametrize("own", ["submitted_at", "prediction_date", "updated_at"])
@pytest.mark.parametrize("vague", ["created_at", "date"])
def test_of_two_time_columns_the_import_asks_and_proposes_the_calls_own(own, vague):
    table = f"question,agent,{vague},{own},answer q,a,2026-01-01,2026-01-05,no q,a,2026-01-01,2026-01-09,yes"
    import_as_told(saved(table))
    assert [day[:10] for (day,) in stored(CALL, "made_at")] == ["2026-01-05", "2026-01-09"]


def test_a_formula_with_no_stored_value_is_named(real_data):
    refused = kobo("import", "calls", real_data / "faults" / "formula.xlsx")
    assert refused.exit_code == 2 and "formula" in refused.stderr.replace("formula.xlsx", "")


@pytest.mark.parametrize("column", ["outcome", "confidence", "notes"])
def test_such_a_formula_matters_only_in_a_column_that_is_read(column):
    book = openpyxl.Workbook()
    book.active.append(["question", "agent", "made_at", "answer", column])
    book.active.append(["q", "a", "2026-01-05", "yes", "=D2"])
    book.save("log.xlsx")
    result = kobo("import", "calls", "log.xlsx")
    assert result.exit_code == (0 if column == "notes" else 2)
    assert column == "notes" or (f"{column!r}" in result.stderr and "formula" in result.stderr)
    assert not stored(OUTCOME)


def test_a_saved_mapping_keeps_the_new_flags():
    flags = ["--set", "agent=ann", "--tag", "tool", "--max-score", "5"]
    kobo("import", "calls", saved("task_id,tool,score t,sql,4"), *flags, "--save-mapping", "mine")
    assert kobo("import", "calls", saved("task_id,tool,score u,web,1"), "--mapping", "mine").exit_code == 0
    assert stored(CALL, "agent", "tags") == [("ann", {"tool": "sql"}), ("ann", {"tool": "web"})]
    assert stored(GRADE, "correct") == [(0.2,), (0.8,)]


@pytest.mark.parametrize(
    ("table", "means"),
    [
        ("question,model,prediction,outcome q,a,0.8,1 r,a,0.1,0", [1]),
        ("question,model,forecast,resolution q,a,0.8,1 r,a,0.1,0", [1]),
        ("task_id,model,status,score q,a,success,1 r,a,failed,0", [0.5]),
        ("task_id,model,status,score q,a,passed,1 r,a,failed,0", [0.5]),
        ("task_id,model,status,score q,a,success,1 r,a,failed,0 s,a,success,0 t,a,success,1", [2 / 3]),
        ("task_id,agent,outcome q,a,success r,a,failure", [0.5]),
        ("date,model,task_id,attempt,passed 2026-01-01,a,q,0,1 2026-01-02,a,q,1,0", [0.5]),
        ("question,model,prediction,target,score q,a,pos,neg,0.99 r,a,pos,pos,0.6", [0.5]),
        ("task_id,model,success,answer,expected q,a,true,4,5 r,a,true,6,6", [0.5]),
        ("text,model,predicted_label,true_label,score good,a,pos,neg,0.99 fine,a,pos,pos,0.6", [0.5]),
        ("question,model,response,answer q,a,B,B r,a,C,D", [0.5]),
        (",model,prediction,label 0,a,cat,cat 1,a,dog,cat", [0.5]),
        ("question,label,a,b q,0,0,1 r,0,0,1 s,1,1,1 t,0,0,0", [1, 0.5]),
        ("question,gold,a,b q,A,A,B r,B,B,B", [1, 0.5]),
        ("question,answer,a,b q,A,A,B r,B,B,B", [1, 0.5]),
        ("question,date,a,b,outcome q,2026-01-01,80,30,1 r,2026-01-01,10,40,0", [1, 0.5]),
        (
            "qid,model,question_created_at,sent_at,prob,resolution q,a,2026-01-01,2026-01-02,0.2,1 "
            "q,a,2026-01-01,2026-01-03,0.8,1",
            [1],
        ),
        ([{"prompt": "3+2?", "truth": "5", "answer": "It is 5", "score": 1, "model": "a"}] * 2, [1]),
        ([{"task_id": n, "model": {"temperature": 0, "name": "a"}, "passed": n} for n in (0, 1)], [0.5]),
        ([{"model": "a", "results": [{"task_id": n, "passed": n} for n in (0, 1)]}], [0.5]),
        ([{"x-1": {"model": "a", "resolved": True}, "x-2": {"model": "a", "resolved": False}}], [0.5]),
    ],
)
def test_a_benchmarks_table_gives_the_right_means(table, means, kobo_home):
    team = Team(kobo_home / "default", now="2100-01-01")
    import_as_told(saved(table, "log.csv" if isinstance(table, str) else "log.json"))
    found = team.build()["graded_calls"].groupby("agent")["grade"].mean().to_dict()
    assert found == pytest.approx(dict(zip("ab", means, strict=False)))


def test_a_notice_gives_the_flags_for_errors_and_for_ids_that_another_dataset_has():
    log = saved("task_id,model,prediction,label,error 0,a,cat,cat, 1,a,dog,dog,Timeout")
    assert "--map error=failed_with" in kobo("import", "calls", log, "--dry-run").stderr
    assert "1 is a failure" in kobo("import", "calls", log, "--map", "error=failed_with").stderr
    other = saved("task_id,model,prediction,label 0,b,7,7")
    flags = "--set domain=NAME --map domain+task_id=question"
    assert flags in kobo("import", "calls", other, "--dry-run").stderr
    kobo("import", "calls", other, *flags.split())
    assert stored(OUTCOME, "question", "outcome") == [("0", "cat"), ("1", "dog"), ("NAME/0", "7")]
