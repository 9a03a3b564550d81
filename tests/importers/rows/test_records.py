"""What rows become, and which are refused."""

import csv
from datetime import timedelta

import pytest

from kobo.importers.rows import record_file
from kobo.ledger.undo import undo

HEAD = "question,agent,made_at"


def test_a_flat_row_splits_into_its_records(importer):
    importer.load(
        "calls",
        f"{HEAD},answer,confidence,correct,options,ticker,domain,outcome,pnl,resolved_at,status,origin\n"
        "q,Ann,2024-01-01, up ,0.8,true,Up|Down,spy,macro,UP,-5,2024-01-02,answered,imported\n",
    )
    call = {"question": "q", "agent": "Ann", "made_at": "2024-01-01T00:00:00.000000Z"}
    resolved = {"resolved_at": "2024-01-02T23:59:59.999999Z"}
    assert importer.stored("call") == [call | {"answer": "Up", "confidence": 0.8}]
    assert importer.stored("grade") == [call | resolved | {"correct": 1}]
    assert importer.stored("outcome") == [{"question": "q", "outcome": "Up", "pnl": -5} | resolved]
    assert importer.stored("question") == [
        {"question": "q", "options": ["Up", "Down"], "symbol": "SPY", "domain": "macro"}
    ]


def test_a_resolution_date_alone_is_no_outcome(importer):
    result = importer.load("calls", f"{HEAD},answer,outcome,resolved_at\nq,a,2024-01-01,up,,2024-01-02\n")
    assert result.receipt.added == {"call": 1}


def test_a_failed_call_needs_no_answer_and_gets_no_grade(importer):
    result = importer.load("calls", f"{HEAD},status,correct,origin\nq,a,2024-01-01,Failed,0,replay\n")
    assert result.receipt.added == {"call": 1}
    assert (importer.column("call", "status"), importer.column("call", "origin")) == (["failed"], ["replay"])


def test_signals_and_decisions_without_ids_meet_on_symbol_day_and_horizon(importer):
    signals = "model,ticker,date,signal\nAnn,aapl,2024-01-02,buy\n"
    assert "--horizon-days" in importer.refusal("calls", signals)
    importer.load("calls", signals, horizon_days=5)
    importer.load("decisions", "ticker,date,action\nAAPL,2024-01-02 15:00,buy\n", horizon_days=5)
    name = "AAPL on 2024-01-02 over 5d"
    assert importer.stored("question") == [{"question": name, "symbol": "AAPL", "horizon_days": 5}]
    assert importer.column("call", "question") == importer.column("decision", "question") == [name]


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
def test_a_bad_row_is_refused_by_line_column_and_value(importer, columns, cells, fault):
    message = importer.refusal("calls", f"{HEAD},{columns}\nq,a,2024-01-02,{cells}\n")
    assert "log.csv, line 2, column " in message
    assert fault in message


@pytest.mark.parametrize("outcome", ["void", "Worked", "failed", "TRUE"])
def test_special_outcomes_and_synonyms_of_yes_pass_the_options(importer, outcome):
    importer.load("calls", f"{HEAD},probability,options,outcome\nq,a,2024-01-02,0.6,Yes|No,{outcome}\n")
    assert importer.column("outcome", "outcome") == ["Yes" if outcome == "TRUE" else outcome]


def test_no_agent_is_called_unattributed(importer):
    assert "another name" in importer.refusal("calls", f"{HEAD},answer\nq,Unattributed,2024-01-01,up\n")


@pytest.mark.parametrize(
    ("field", "agent", "first", "second"),
    [
        ("confidence", "a", 0.6, 0.7),
        ("outcome", "b", "x", "y"),
        ("domain", "b", "x", "y"),
        ("horizon_days", "b", 1, 5),
    ],
)
def test_rows_that_contradict_each_other_are_both_bad(importer, field, agent, first, second):
    rows = f"q,a,2024-01-01,x,{first}\nr,a,2024-01-01,x,\nq,{agent},2024-01-01,x,{second}\n"
    text = f"{HEAD},answer,{field}\n{rows}"
    assert f"line 4, column '{field}': '{second}' contradicts line 2" in importer.refusal("calls", text)
    assert importer.load("calls", text, skip_bad_rows=True).skipped_rows == 2
    assert importer.column("call", "question") == ["r"]


def test_a_bad_row_in_a_late_batch_takes_back_the_early_ones(importer, monkeypatch):
    monkeypatch.setattr(record_file, "_ROWS_PER_BATCH", 2)
    rows = [f"q{number},{agent},2024-01-01,up,up" for agent in "abc" for number in range(4)]
    text = "\n".join([f"{HEAD},answer,outcome", *rows])
    assert "line 14" in importer.refusal("calls", f"{text}\nq3,d,2024-01-01,up,down")
    assert importer.load("calls", text).receipt.added == {"call": 12, "outcome": 4}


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
def test_a_clash_with_the_ledger_is_refused_in_either_order(importer, files, is_reversed):
    first, second = reversed(files) if is_reversed else files
    importer.load(*first)
    assert "line 2" in importer.refusal(*second)


def test_an_undated_outcome_closes_its_question_at_its_import(importer):
    importer.load("outcomes", "question,outcome\nq,up\nopen,\n")
    assert importer.stored("outcome") == [{"question": "q", "outcome": "up"}]
    importer.now += timedelta(days=9)
    assert "2026-09-01 12:00:00" in importer.refusal("calls", f"{HEAD},answer\nq,a,2026-09-05,up\n")


def test_resolves_after_dates_only_what_has_no_date(importer):
    text = (
        f"{HEAD},correct,outcome,resolved_at\n"
        "q,a,2024-01-01,1,up,\nq,b,2024-01-03,0,up,\nr,a,2024-01-01,1,up,2024-02-01\n"
    )
    importer.load("calls", text, resolves_after=timedelta(days=1))
    assert [day[:10] for day in importer.column("grade", "resolved_at")] == [
        "2024-01-02",
        "2024-01-04",
        "2024-02-01",
    ]
    assert [day[:10] for day in importer.column("outcome", "resolved_at")] == ["2024-01-04", "2024-02-01"]
    again = importer.load("outcomes", "question,outcome\nr,up\n", resolves_after=timedelta(days=1))
    assert not again.receipt.has_changes


def test_an_old_log_does_not_take_back_a_correction_unless_asked(importer):
    old = f"{HEAD},answer,outcome,resolved_at\nq,a,2024-01-01,up,up,2024-01-02\n"
    importer.load("calls", old)
    assert importer.load("calls", old).receipt.entry_id is None
    fixed = importer.load("calls", f"{HEAD},answer,outcome,resolved_at\nq,b,2024-01-05,up,down,2024-01-09\n")
    assert fixed.receipt.corrected == {"outcome": 1}
    assert importer.load("calls", old).receipt.outdated == {"outcome": 1}
    assert "before the stored call" in importer.refusal("calls", old, restore=True)
    undo(importer.ledger, fixed.receipt.entry_id)
    importer.load("outcomes", "question,outcome\nq,down\n")
    importer.load("calls", old, restore=True)
    assert importer.column("outcome", "outcome") == ["up"]


def test_doubtful_rows_are_taken_with_a_warning(importer):
    text = f"{HEAD},answer,correct,outcome,resolved_at\nq,a,2024-01-01,up,1,,\nq,b,2024-01-01,UP,0,,\n"
    notices = importer.load("calls", text + "r,a,2024-01-01,up,,unknown,2031-01-01\n").notices
    assert len(notices) == 3
    for words in ("both right and wrong", "Outcomes dated in the future", "'unknown'"):
        assert any(words in notice for notice in notices)


def test_rejects_are_safe_in_a_spreadsheet_and_can_be_mended_and_imported(importer):
    text = f"{HEAD},answer,pnl\nq,a,2024-01-01,up,\nr,=cmd(),soon,@up,-5\n"
    assert importer.load("calls", text, skip_bad_rows=True, dry_run=True).rejects_file is None
    first = importer.load("calls", text, skip_bad_rows=True).rejects_file
    assert first.parent.parent == importer.folder
    assert importer.load("calls", text, skip_bad_rows=True).rejects_file == first
    assert importer.load("calls", text + "s,a,later,up,\n", skip_bad_rows=True).rejects_file != first
    kept = first.read_text(encoding="utf-8-sig")
    line, reason, *cells = list(csv.reader(kept.splitlines()))[1]
    assert (line, cells) == ("3", ["r", "'=cmd()", "soon", "'@up", "-5"])
    assert "is not a date" in reason
    importer.load("calls", kept.replace(",soon,", ",2024-01-01,"))
    assert importer.column("call", "agent") == ["a", "=cmd()"]


def test_a_skipped_row_leaves_none_of_its_records(importer):
    text = f"{HEAD},answer,options,domain\nq,a,2024-01-01,C,A|B,x\nr,a,2024-01-01,A,,\n"
    assert importer.load("calls", text, skip_bad_rows=True).receipt.added == {"call": 1}


def test_decisions_keep_weights_and_a_dated_pnl_goes_with_the_outcome(importer):
    head = "question,action,decided_at,weights,pnl,resolved_at\n"
    importer.load(
        "decisions", f'{head}q,buy,2024-01-01,a=3|b=1,9,\nr,buy,2024-01-01,"{{""a"": 1}}",7,2024-02-01\n'
    )
    assert importer.column("decision", "weights") == [{"a": 3, "b": 1}, {"a": 1}]
    assert (importer.column("decision", "pnl"), importer.column("outcome", "pnl")) == ([9, None], [7])
    for weights, fault in (("a=-1|b=2", "negative"), ("a=0|b=0", "above zero"), ("a=nan", "not a number")):
        assert fault in importer.refusal("decisions", f"{head}s,buy,2024-01-01,{weights},,\n")


def test_a_review_is_of_a_question_or_a_task(importer):
    head = "question,task,agent,verdict,date\n"
    importer.load("reviews", f"{head}q,,a,Minor Revision,2024-01-01\n,t,a,APPROVED,2024-01-01\n")
    assert importer.column("review", "verdict") == ["minor_revision", "approved"]
    assert "one of question and task" in importer.refusal("reviews", f"{head},,a,approved,2024-01-01\n")


def test_every_real_log_imports_whole_with_no_flag(new_importer, real_data):
    notices = {}
    for path in sorted((real_data / "calls").glob("*.csv")):
        result = new_importer().load("calls", path)
        with path.open(encoding="utf-8", newline="") as file:
            assert result.receipt.added["call"] == len(list(csv.DictReader(file)))
        notices[path.name] = result.notices
    assert "both right and wrong (--regrade settles from prices): 103," in notices.pop("llm_market.csv")[0]
    assert not any(notices.values())


def test_a_spreadsheets_mark_for_not_yet_is_no_outcome(importer):
    rows = [
        f"q{number},a,2024-01-01,EU,{outcome}" for number, outcome in enumerate(["TBD", "#N/A", "-", "NA"])
    ]
    result = importer.load("calls", "\n".join([f"{HEAD},answer,outcome", *rows]))
    assert importer.column("outcome", "outcome") == ["NA"]
    assert sum("read as empty" in notice for notice in result.notices) == 3
