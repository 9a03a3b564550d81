import json
from datetime import timedelta

import pytest
from pipeline import Team

from kobo.importers.documents.importing import store_documents
from kobo.ledger.reading import ERASE
from kobo.ledger.row_erasure import erase_rows
from kobo.ledger.undo import undo
from kobo.memory.notes import note
from kobo.records.ledger_schema import CALL, OUTCOME

HEAD = "question,agent,made_at,answer,outcome,pnl,resolved_at\n"


@pytest.fixture
def save(tmp_path):
    def save(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


def test_a_private_document_stays_private_when_its_first_version_is_undone(office, save):
    office.run("import", "docs", save("pay.md", "Salaries, first draft"), "--private")
    office.run("import", "docs", save("pay.md", "Salaries, second draft"))
    assert "pay.md stays private" in office.run("undo", 1).stderr
    assert office.workspace.search("salaries") == []
    office.run("undo", 2)
    assert office.stored("document") == office.stored("access") == []


def test_undoing_the_import_that_made_a_document_private_shares_its_earlier_version_again(office, save):
    office.run("import", "docs", save("rota.md", "Rota, first draft"))
    office.run("import", "docs", save("rota.md", "Rota, second draft"), "--private")
    office.run("undo")
    assert [hit.text for hit in office.workspace.search("rota")] == ["Rota, first draft"]


def test_consent_outlasts_the_undoing_of_an_earlier_version(office, save):
    office.run("import", "docs", save("a.md", "Date: 2020-01-01\n\nRota: nobody"))
    office.run("import", "docs", save("a.md", "Date: 2020-01-01\n\nRota: bo@example.org"), "--consent")
    office.run("undo", 1)
    assert len(office.workspace.search("rota")) == 1


def test_an_import_can_be_undone_after_an_erasure(office, save):
    rows = "q,Zelda Quill,2026-01-05,yes,yes,,2026-02-01\nq,bot,2026-01-05,no,yes,,2026-02-01"
    office.run("import", "calls", save("log.csv", HEAD + rows))
    office.run("forget", "--person", "Zelda Quill", "--yes")
    office.run("import", "calls", save("log.csv", HEAD + rows))
    assert "Gone: 2 call records, 1 outcome record." in office.run("undo").stderr
    assert office.stored("call") == office.stored("outcome") == []
    office.run("verify")


def test_undoing_an_import_that_was_corrected_takes_its_pnl_and_its_outcome_from_every_date(tmp_path):
    team = Team(tmp_path, now="2026-03-01")
    team.take("calls", HEAD + "q,a,2026-01-05,yes,,,")
    wrong = team.take("outcomes", "question,outcome,pnl,resolved_at\nq,no,-500,2026-02-01").receipt.entry_id
    team.now = "2026-04-01"
    team.take("outcomes", "question,outcome,resolved_at\nq,yes,2026-02-01")
    assert team.build().workspace.credibility("a", "2026-03-15", method="simple").score == 0
    assert undo(team.ledger, wrong).changed == {"outcome": 1}
    assert team.build().workspace.credibility("a", "2026-02-15", method="simple").score == 1
    with team.ledger.read() as reader:
        assert "pnl" not in reader.current(OUTCOME)[0]


def test_a_subset_keeps_its_rows_and_the_same_file_twice_is_one_import(office, save):
    rows = [f"{name},a,2026-01-05,yes,yes,,2026-02-01\n" for name in "qr"]
    for name, some in (("all.csv", rows), ("all.csv", rows), ("some.csv", rows[1:]), ("some.csv", rows[1:])):
        office.run("import", "calls", save(name, HEAD + "".join(some)))
    assert [each["about"] for each in json.loads(office.run("log", "--format", "json").stdout)] == [
        "all.csv",
        "some.csv",
    ]
    office.run("undo", 1)
    assert [each["question"] for kind in ("call", "outcome") for each in office.stored(kind)] == ["r", "r"]
    office.run("undo")
    assert office.stored("call") == []


def test_what_python_recorded_again_outlasts_the_import(tmp_path):
    team = Team(tmp_path)
    entry = team.take(
        "calls", "question,agent,made_at,answer,outcome,domain\nq,a,2026-01-05,yes,no,law"
    ).receipt.entry_id
    team.workspace.record_outcome("q", "no")
    undo(team.ledger, entry)
    assert team.build()["questions"][["outcome", "context"]].values.tolist() == [["no", "{}"]]


def test_a_later_import_keeps_the_horizon_and_dates_that_its_flags_gave(tmp_path):
    team, head = Team(tmp_path), "question,symbol,agent,made_at,answer,outcome\n"
    for agent in "ab":
        team.take(
            "calls", f"{head}q,SPY,{agent},2026-01-05,up,up", horizon_days=5, resolves_after=timedelta(days=7)
        )
    undo(team.ledger, 1)
    question = team.build()["questions"].iloc[0]
    assert (question["horizon_days"], str(question["resolved_at"].date())) == (5, "2026-01-12")


@pytest.mark.parametrize("action", ["remember", "import"])
def test_a_bare_undo_names_and_takes_the_last_import_and_leaves_a_fact(office, save, action):
    office.run("import", "calls", save("june.csv", HEAD + "q,a,2026-01-05,yes,,,"))
    # Older ledgers file a fact as an import.
    store_documents(office.ledger, [note("We deploy on Tuesdays")], action=action)
    assert "This would take back entry 1" in office.run("undo", "--dry-run").stderr and office.stored("call")
    assert "june.csv" in office.run("undo").stderr
    assert (len(office.stored("document")), office.stored("call")) == (1, [])
    assert "no import" in office.run("undo", status=2).stderr


def test_the_log_shows_what_each_entry_was_until_that_is_erased(office, save):
    office.run("import", "calls", save("calls of Zelda Quill.csv", HEAD + "q,a,2026-01-05,yes,,,"))
    office.run("remember", "Zelda Quill leaves in June")
    assert office.run("log").stdout.count("Zelda Quill") == 2
    office.run("forget", "--person", "Zelda Quill", "--yes")
    log = office.run("log").stdout
    assert "Zelda" not in log and "calls of person-" in log


def test_an_import_from_before_an_erasure_by_an_earlier_release_is_undone_whole(tmp_path):
    team = Team(tmp_path)
    team.take("calls", HEAD + "q,Zelda Quill,2026-01-05,yes,yes,,\nr,bot,2026-01-05,yes,,,")
    with team.ledger.write(ERASE) as writer:
        erase_rows(
            writer, [], writer.rows_about(CALL.name, ["q"]), lambda fields: fields | {"agent": "person-1"}
        )
        writer.detail = {"rows": writer.detail["rows"]}
    assert undo(team.ledger, 1).gone == {"call": 2, "outcome": 1}
    with team.ledger.read() as reader:
        assert reader.current(CALL) == []


def test_the_log_names_a_file_of_preferences(office, save):
    office.run("import", "reviews", save("pairs.csv", "prompt,chosen,rejected\nGreet me.,Hello.,Go away."))
    assert "pairs.csv" in office.run("log").stdout
