"""What rows become, and which are refused."""

import csv
from datetime import timedelta

import pytest

from kobo.ingest import records
from kobo.ledger.undo import undo

HEAD = "question,agent,made_at"


def test_a_flat_row_splits_into_its_records(desk):
    desk.load(
        "calls",
        f"{HEAD},answer,confidence,correct,options,ticker,domain,outcome,pnl,resolved_at,status,origin\n"
        "q,Ann,2024-01-01, up ,0.8,true,Up|Down,spy,macro,UP,-5,2024-01-02,answered,imported\n",
    )
    call = {"question": "q", "agent": "Ann", "made_at": "2024-01-01T00:00:00.000000Z"}
    resolved = {"resolved_at": "2024-01-02T23:59:59.999999Z"}
    assert desk.stored("call") == [call | {"answer": "Up", "confidence": 0.8}]
    assert desk.stored("grade") == [call | resolved | {"correct": 1}]
    assert desk.stored("outcome") == [{"question": "q", "outcome": "Up", "pnl": -5} | resolved]
    assert desk.stored("question") == [
        {"question": "q", "options": ["Up", "Down"], "symbol": "SPY", "domain": "macro"}
    ]


def test_a_resolution_date_alone_is_no_outcome(desk):
    result = desk.load("calls", f"{HEAD},answer,outcome,resolved_at\nq,a,2024-01-01,up,,2024-01-02\n")
    assert result.receipt.added == {"call": 1}


def test_a_failed_call_needs_no_answer_and_gets_no_grade(desk):
    result = desk.load("calls", f"{HEAD},status,correct,origin\nq,a,2024-01-01,Failed,0,replay\n")
    assert result.receipt.added == {"call": 1}
    assert (desk.column("call", "status"), desk.column("call", "origin")) == (["failed"], ["replay"])


def test_signals_and_decisions_without_ids_meet_on_symbol_day_and_horizon(desk):
    signals = "model,ticker,date,signal\nAnn,aapl,2024-01-02,buy\n"
    assert "--horizon-days" in desk.refusal("calls", signals)
    desk.load("calls", signals, horizon_days=5)
    desk.load("decisions", "ticker,date,action\nAAPL,2024-01-02 15:00,buy\n", horizon_days=5)
    name = "AAPL on 2024-01-02 over 5d"
    assert desk.stored("question") == [{"question": name, "symbol": "AAPL", "horizon_days": 5}]
    assert desk.column("call", "question") == desk.column("decision", "question") == [name]


@pytest.mark.parametrize(
    ("columns", "cells", "fault"),
    [
        ("confidence", "1.5", "'confidence': '1.5' is outside 0 to 1"),
        ("probability", "-0.1", "'probability': '-0.1' is outside"),
        ("correct", "50", "'correct': '50' is outside"),
        ("confidence", "NaN", "'NaN' is not a number"),
        ("answer,pnl", "up,1e999", "'1e999' is too large"),
        ("answer", "", "'answer': the value is missing"),
        ("answer,status", "up,maybe", "'maybe' is not one of answered"),
        ("answer,options", "C,A|B", "'answer': 'C' is not among the options"),
        ("answer,options,outcome", "A,A|B,C", "'outcome': 'C' is not among the options"),
        ("answer,options", "A,A|a", "names an option twice"),
        ("answer,outcome,resolved_at", "up,up,2024-01-01", "is after the question's outcome"),
        ("correct,resolved_at", "1,2024-01-01", "is after its grade"),
        ("answer,symbol", "up,SPY", "--horizon-days"),
        ("answer,symbol,horizon_days", "up,SPY,1.5", "not a whole number"),
        ("probability,outcome", "0.6,B", "the outcome 'B' is no yes or no"),
        ("answer,probability", "no,0.9", "--map probability=confidence"),
        ("answer,context", "up,domian=red", "names 'domian'"),
        ("answer,context,domain", "up,domain=a,b", "contradicts the domain"),
    ],
)
def test_a_bad_row_is_refused_by_line_column_and_value(desk, columns, cells, fault):
    message = desk.refusal("calls", f"{HEAD},{columns}\nq,a,2024-01-02,{cells}\n")
    assert "log.csv, line 2, column " in message
    assert fault in message


@pytest.mark.parametrize("outcome", ["void", "Worked", "failed", "TRUE"])
def test_special_outcomes_and_synonyms_of_yes_pass_the_options(desk, outcome):
    desk.load("calls", f"{HEAD},probability,options,outcome\nq,a,2024-01-02,0.6,Yes|No,{outcome}\n")
    assert desk.column("outcome", "outcome") == ["Yes" if outcome == "TRUE" else outcome]


def test_no_agent_is_called_unattributed(desk):
    assert "another name" in desk.refusal("calls", f"{HEAD},answer\nq,Unattributed,2024-01-01,up\n")


@pytest.mark.parametrize(
    ("field", "agent", "first", "second"),
    [
        ("confidence", "a", 0.6, 0.7),
        ("outcome", "b", "x", "y"),
        ("domain", "b", "x", "y"),
        ("horizon_days", "b", 1, 5),
    ],
)
def test_rows_that_contradict_each_other_are_both_bad(desk, field, agent, first, second):
    rows = f"q,a,2024-01-01,x,{first}\nr,a,2024-01-01,x,\nq,{agent},2024-01-01,x,{second}\n"
    text = f"{HEAD},answer,{field}\n{rows}"
    assert f"line 4, column '{field}': '{second}' contradicts line 2" in desk.refusal("calls", text)
    assert desk.load("calls", text, skip_bad_rows=True).skipped_rows == 2
    assert desk.column("call", "question") == ["r"]


def test_a_bad_row_in_a_late_batch_takes_back_the_early_ones(desk, monkeypatch):
    monkeypatch.setattr(records, "_ROWS_PER_BATCH", 2)
    rows = [f"q{number},{agent},2024-01-01,up,up" for agent in "abc" for number in range(4)]
    text = "\n".join([f"{HEAD},answer,outcome", *rows])
    assert "line 14" in desk.refusal("calls", f"{text}\nq3,d,2024-01-01,up,down")
    assert desk.load("calls", text).receipt.added == {"call": 12, "outcome": 4}


@pytest.mark.parametrize("is_reversed", [False, True])
@pytest.mark.parametrize(
    "files",
    [
        [
            ("calls", f"{HEAD},answer\nq,a,2024-01-03,x"),
            ("outcomes", "question,outcome,date\nq,x,2024-01-02"),
        ],
        [("calls", f"{HEAD},answer\nq,a,2024-01-03,x"), ("questions", "question,options\nq,A|B")],
        [("outcomes", "question,outcome\nq,x"), ("questions", "question,options\nq,A|B")],
        [("calls", f"{HEAD},probability\nq,a,2024-01-03,0.4"), ("outcomes", "question,outcome\nq,x")],
    ],
)
def test_a_clash_with_the_ledger_is_refused_in_either_order(desk, files, is_reversed):
    first, second = reversed(files) if is_reversed else files
    desk.load(*first)
    assert "line 2" in desk.refusal(*second)


def test_an_undated_outcome_closes_its_question_at_its_import(desk):
    desk.load("outcomes", "question,outcome\nq,up\nopen,\n")
    assert desk.stored("outcome") == [{"question": "q", "outcome": "up"}]
    desk.now += timedelta(days=9)
    assert "2026-09-01 12:00:00" in desk.refusal("calls", f"{HEAD},answer\nq,a,2026-09-05,up\n")


def test_resolves_after_dates_only_what_has_no_date(desk):
    text = (
        f"{HEAD},correct,outcome,resolved_at\n"
        "q,a,2024-01-01,1,up,\nq,b,2024-01-03,0,up,\nr,a,2024-01-01,1,up,2024-02-01\n"
    )
    desk.load("calls", text, resolves_after=timedelta(days=1))
    assert [day[:10] for day in desk.column("grade", "resolved_at")] == [
        "2024-01-02",
        "2024-01-04",
        "2024-02-01",
    ]
    assert [day[:10] for day in desk.column("outcome", "resolved_at")] == ["2024-01-04", "2024-02-01"]
    again = desk.load("outcomes", "question,outcome\nr,up\n", resolves_after=timedelta(days=1))
    assert not again.receipt.has_changes


def test_an_old_log_does_not_take_back_a_correction_unless_asked(desk):
    old = f"{HEAD},answer,outcome,resolved_at\nq,a,2024-01-01,up,up,2024-01-02\n"
    desk.load("calls", old)
    assert desk.load("calls", old).receipt.entry_id is None
    fixed = desk.load("calls", f"{HEAD},answer,outcome,resolved_at\nq,b,2024-01-05,up,down,2024-01-09\n")
    assert fixed.receipt.corrected == {"outcome": 1}
    assert desk.load("calls", old).receipt.outdated == {"outcome": 1}
    assert "before the stored call" in desk.refusal("calls", old, restore=True)
    undo(desk.ledger, fixed.receipt.entry_id)
    desk.load("outcomes", "question,outcome\nq,down\n")
    desk.load("calls", old, restore=True)
    assert desk.column("outcome", "outcome") == ["up"]


def test_doubtful_rows_are_taken_with_a_warning(desk):
    text = f"{HEAD},answer,correct,outcome,resolved_at\nq,a,2024-01-01,up,1,,\nq,b,2024-01-01,UP,0,,\n"
    notices = desk.load("calls", text + "r,a,2024-01-01,up,,unknown,2031-01-01\n").notices
    assert len(notices) == 3
    for words in ("both right and wrong", "Outcomes dated in the future", "'unknown'"):
        assert any(words in notice for notice in notices)


def test_rejects_are_safe_in_a_spreadsheet_and_can_be_mended_and_imported(desk):
    text = f"{HEAD},answer,pnl\nq,a,2024-01-01,up,\nr,=cmd(),soon,@up,-5\n"
    assert desk.load("calls", text, skip_bad_rows=True, dry_run=True).rejects_file is None
    first = desk.load("calls", text, skip_bad_rows=True).rejects_file
    assert first.parent.parent == desk.folder
    assert desk.load("calls", text, skip_bad_rows=True).rejects_file == first
    assert desk.load("calls", text + "s,a,later,up,\n", skip_bad_rows=True).rejects_file != first
    kept = first.read_text(encoding="utf-8-sig")
    line, reason, *cells = list(csv.reader(kept.splitlines()))[1]
    assert (line, cells) == ("3", ["r", "'=cmd()", "soon", "'@up", "-5"])
    assert "is not a date" in reason
    desk.load("calls", kept.replace(",soon,", ",2024-01-01,"))
    assert desk.column("call", "agent") == ["a", "=cmd()"]


def test_a_skipped_row_leaves_none_of_its_records(desk):
    text = f"{HEAD},answer,options,domain\nq,a,2024-01-01,C,A|B,x\nr,a,2024-01-01,A,,\n"
    assert desk.load("calls", text, skip_bad_rows=True).receipt.added == {"call": 1}


def test_decisions_keep_weights_and_a_dated_pnl_goes_with_the_outcome(desk):
    head = "question,action,decided_at,weights,pnl,resolved_at\n"
    desk.load(
        "decisions", f'{head}q,buy,2024-01-01,a=3|b=1,9,\nr,buy,2024-01-01,"{{""a"": 1}}",7,2024-02-01\n'
    )
    assert desk.column("decision", "weights") == [{"a": 3, "b": 1}, {"a": 1}]
    assert (desk.column("decision", "pnl"), desk.column("outcome", "pnl")) == ([9, None], [7])
    for weights, fault in (("a=-1|b=2", "negative"), ("a=0|b=0", "above zero"), ("a=nan", "not a number")):
        assert fault in desk.refusal("decisions", f"{head}s,buy,2024-01-01,{weights},,\n")


def test_a_review_is_of_a_question_or_a_task(desk):
    head = "question,task,agent,verdict,date\n"
    desk.load("reviews", f"{head}q,,a,Minor Revision,2024-01-01\n,t,a,APPROVED,2024-01-01\n")
    assert desk.column("review", "verdict") == ["minor_revision", "approved"]
    assert "one of question and task" in desk.refusal("reviews", f"{head},,a,approved,2024-01-01\n")


def test_every_real_log_imports_whole_with_no_flag(new_desk, real_data):
    notices = {}
    for path in sorted((real_data / "calls").glob("*.csv")):
        result = new_desk().load("calls", path)
        with path.open(encoding="utf-8", newline="") as file:
            assert result.receipt.added["call"] == len(list(csv.DictReader(file)))
        notices[path.name] = result.notices
    assert "both right and wrong (--regrade settles from prices): 103," in notices.pop("llm_market.csv")[0]
    assert not any(notices.values())


def test_a_spreadsheets_mark_for_not_yet_is_no_outcome(desk):
    rows = [
        f"q{number},a,2024-01-01,EU,{outcome}" for number, outcome in enumerate(["TBD", "#N/A", "-", "NA"])
    ]
    result = desk.load("calls", "\n".join([f"{HEAD},answer,outcome", *rows]))
    assert desk.column("outcome", "outcome") == ["NA"]
    assert sum("read as empty" in notice for notice in result.notices) == 3
