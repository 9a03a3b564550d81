import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from kobo.base.errors import KoboError
from kobo.base.folder import Folder
from kobo.importers import inbox
from kobo.importers.inbox import import_inbox
from kobo.settings import Settings

CALLS = "question,agent,made_at,answer\nq,a,2024-01-01,up\n"
CLOSES = "date,close\n2024-01-02,14\n"


def drop(importer, name, text, is_settled=True):
    path = importer.folder / "inbox" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    if is_settled:
        os.utime(path, (1e9, 1e9))
    return path


def sweep(importer):
    return import_inbox(Folder(importer.folder), importer.ledger, Settings())


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [
        ("llm_market.csv", CALLS, "call"),
        ("vix_outcomes.csv", CALLS, "call"),
        ("x.csv", "question,kind,tolerance,unit\nq,number,5%,days\n", "question"),
        ("x.csv", "question,outcome\nq,up\n", "outcome"),
        ("outcomes/x.csv", "question,outcome,note\nq,up,hm\n", "outcome"),
        ("june-outcomes.csv", "question,outcome,note\nq,up,hm\n", "outcome"),
        ("x.csv", "question,options\nq,A|B\n", "question"),
        ("x.csv", "question,action,date\nq,buy,2024-01-01\n", "decision"),
        ("x.jsonl", '{"task": "t", "agent": "a", "verdict": "approved", "date": "2024-01-01"}\n', "review"),
        ("fredgraph.csv", "observation_date,DFF\n2024-01-02,5.33\n", "market_value"),
        ("VIX_History.csv", CLOSES, "market_value"),
        ("market/vix/x.csv", CLOSES, "market_value"),
        ("fed_funds.csv", "date,value\n2024-01-02,5.33\n", "market_value"),
        ("ABC.csv", CLOSES, "price"),
    ],
)
def test_the_kind_is_told_by_folder_name_or_columns(importer, name, text, kind):
    path = drop(importer, name, text)
    (delivery,) = sweep(importer)
    assert delivery.result.receipt.added == {kind: 1}
    assert not path.exists()
    assert (importer.folder / "inbox" / "imported" / name).read_text() == text
    assert sweep(importer) == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CALLS.replace("2024-01-01", "soon"), "line 2"),
        ("question,bot,made_at,answer,outcome\nq,a,2024-01-01,up,up\n", "say what it holds"),
        ("", "is empty"),
    ],
)
def test_a_refused_file_is_kept_beside_its_reason_and_overwrites_nothing(importer, text, cause):
    for _ in range(2):
        drop(importer, "x.csv", text)
        assert cause in sweep(importer)[0].reason
    refused = importer.folder / "inbox" / "refused"
    assert len(list(refused.iterdir())) == 4
    assert (refused / "x (2).csv").read_text() == text
    assert cause in (refused / "x (2).csv.reason.txt").read_text()
    assert importer.head() is None


def test_fresh_hidden_partial_and_lock_files_are_left_alone(importer):
    paths = [
        drop(importer, name, CALLS) for name in (".x.csv", "x.csv.part", "~$x.xlsx", ".sync/x.csv", "x.lock")
    ]
    paths.append(drop(importer, "fresh.csv", CALLS, is_settled=False))
    assert sweep(importer) == []
    assert all(path.exists() for path in paths)


def test_a_file_that_grows_while_it_is_read_waits(importer, monkeypatch):
    path = drop(importer, "x.csv", CALLS[:-2])
    parse_file = inbox.parse_file

    def parse_as_the_writer_goes_on(*arguments):
        path.write_text(CALLS)
        return parse_file(*arguments)

    monkeypatch.setattr(inbox, "parse_file", parse_as_the_writer_goes_on)
    assert sweep(importer) == []
    assert path.exists()
    assert importer.head() is None


def test_a_broken_ledger_is_not_blamed_on_the_file(importer):
    path = drop(importer, "x.csv", CALLS)
    importer.ledger.path.write_bytes(b"not a database" * 100)
    with pytest.raises(KoboError, match="Cannot use the ledger"):
        sweep(importer)
    assert path.exists()


def test_sweeps_at_once_import_each_file_once(importer):
    for number in range(8):
        drop(importer, f"{number}.csv", CALLS.replace("q,a", f"q{number},a"))
    with ThreadPoolExecutor(4) as pool:
        deliveries = [each for swept in pool.map(sweep, [importer] * 4) for each in swept]
    assert sorted(each.result.receipt.entry_id for each in deliveries) == list(range(1, 9))


def test_a_tools_log_of_several_files_is_imported_and_moved_as_one(importer, real_data):
    for path in (real_data / "tool_logs" / "lm_eval").iterdir():
        drop(importer, f"runs/{path.name}", path.read_text())
    table = {"columns": ["model", "inputs", "outputs", "right/score"], "data": [["m", "2+2?", "4", 1]]}
    drop(importer, f"mlruns/1/{'a' * 32}/artifacts/eval_results_table.json", json.dumps(table))
    drop(importer, f"mlruns/1/{'a' * 32}/artifacts/notes.txt", "Not a document of the team's.")
    for path in (importer.folder / "inbox").rglob("*"):
        os.utime(path, (1e9, 1e9))
    assert sorted(delivery.result.rows for delivery in sweep(importer)) == [1, 9, 9]
    assert len(list((importer.folder / "inbox/imported/runs").iterdir())) == 8
    assert (importer.folder / "inbox/imported/mlruns").is_dir() and not sweep(importer)


def test_forecasts_of_numbers_are_known_as_calls(importer):
    drop(importer, "x.csv", "question,agent,p10,p50,p90\nq,a,1,2,3\n")
    drop(importer, "2024-01-06-team-model.csv", "location,horizon,quantile,value\n06,1,0.5,3\n")
    assert [each.result.receipt.added for each in sweep(importer)] == [{"question": 1, "call": 1}] * 2
