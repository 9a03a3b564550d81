"""A ledger that is missing, empty, replaced or behind, on SQLite and with --postgres."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
import storage
from damage import DAMAGES, damage
from sqlalchemy import text

from kobo import Workspace
from kobo.base.folder import Folder
from kobo.ledger.copying import replace_contents
from kobo.ledger.loss_detection import LedgerLost, last_written
from kobo.ledger.store import Ledger, open_ledger, open_unchecked
from kobo.ledger.verify import verify
from kobo.records.ledger_schema import OUTCOME
from kobo.settings.database import schema_of

LOSSES = (*DAMAGES, "behind", "replaced")


def record(ledger, *questions):
    for question in questions:
        with ledger.write("record") as writer:
            writer.append_past_rules(OUTCOME, [{"question": question, "outcome": "yes"}])


def questions_in(ledger):
    with ledger.read() as reader:
        return [each["question"] for each in reader.current(OUTCOME)]


def lose(folder, how):
    if how == "behind":
        with open_unchecked(folder).change() as connection:
            connection.execute(text("delete from audit_entries where id = 3"))
            connection.execute(text("delete from records where entry_id = 3"))
    elif how == "replaced":
        record(other := Ledger(folder.root.parent / "other.sqlite"), "w", "x", "y", "z")
        with other.read() as reader, open_unchecked(folder).change() as connection:
            replace_contents(reader.connection, connection)
    elif schema := schema_of(folder, "ledger"):
        if how == "truncated":
            pytest.skip("PostgreSQL's own files are not the workspace's.")
        dropped = f"drop schema {schema.name} cascade"
        with schema.engine.begin() as connection:
            connection.execute(text(dropped if how == "deleted" else "truncate audit_entries, records"))
    else:
        damage(folder.ledger_file, how)


def ledger_bytes(folder):
    return folder.ledger_file.read_bytes() if folder.ledger_file.exists() else None


@pytest.fixture
def saved(office, tmp_path):
    """A backup of the first of the office's three entries."""
    record(office.ledger, "a")
    office.run("backup", tmp_path / "saved.zip")
    office.workspace.record_outcome("b", "yes")
    record(office.ledger, "c")
    office.folder.warehouse_file.write_text("the last other copy")
    return tmp_path / "saved.zip"


@pytest.mark.parametrize("how", LOSSES)
def test_every_writer_stops_and_says_how_to_recover(office, saved, tmp_path, how):
    lose(office.folder, how)
    before = ledger_bytes(office.folder)
    (calls := tmp_path / "calls.csv").write_text("question,agent,made_at,answer\nq,a,2024-01-02,yes\n")
    for command in (
        ["refresh"],
        ["backup", tmp_path / "new.zip"],
        ["import", "calls", calls],
        ["remember", "A fact."],
    ):
        assert "kobo restore BACKUP" in office.run(*command, status=2).stderr, command
    for write in (
        lambda: record(office.ledger, "d"),
        lambda: office.workspace.record_outcome("d", "yes"),
        lambda: Workspace.open().record_outcome("d", "yes"),
    ):
        with pytest.raises(LedgerLost, match="--accept-loss"):
            write()
    assert "kobo restore BACKUP" in office.run("verify", status=1).stdout
    findings = json.loads(office.run("doctor", "--format", "json", status=1).stdout)
    assert [each["check"] for each in findings if each["status"] == "problem"] == ["ledger"]
    assert ledger_bytes(office.folder) == before and not (tmp_path / "new.zip").exists()
    assert office.folder.warehouse_file.read_text() == "the last other copy"


@pytest.mark.parametrize("how", LOSSES)
def test_a_restore_sets_aside_what_is_left_and_says_that_the_backup_is_older(office, saved, how):
    lose(office.folder, how)
    said = office.run("restore", saved).stderr
    assert "ends at entry 1 of 3" in said and "Kept your" not in said
    (aside,) = office.folder.set_aside.iterdir()
    assert str(aside) in said and (aside / "warehouse.duckdb").read_text() == "the last other copy"
    if how == "behind":
        assert questions_in(Ledger(aside / "ledger.sqlite")) == ["a", "b"]
    record(office.ledger, "d")
    assert questions_in(open_ledger(office.folder)) == ["a", "d"]
    assert office.folder.ledger_file.exists() == (storage.servers is None)
    office.run("verify")


@pytest.mark.parametrize(("how", "left"), [("behind", ["a", "b"]), ("deleted", []), ("truncated", [])])
def test_a_loss_can_be_accepted(office, saved, how, left):
    assert "nothing was changed" in office.run("restore", "--accept-loss", status=2).stderr
    lose(office.folder, how)
    assert f"{len(left)} rows" in office.run("restore", "--accept-loss").stderr
    assert list(office.folder.set_aside.glob("*/warehouse.duckdb"))
    Workspace.open().record_outcome("d", "yes")
    assert questions_in(open_ledger(office.folder)) == [*left, "d"]


def test_a_restore_cut_short_can_be_run_again(office, saved, monkeypatch):
    lose(office.folder, "deleted")
    with monkeypatch.context() as patch:
        patch.setattr("kobo.admin.ledger_recovery._start_from_ledger", lambda *_: 1 / 0)
        office.run("restore", saved, status=1)
    office.run("remember", "A fact.", status=2)
    office.run("restore", saved)
    assert questions_in(open_ledger(office.folder)) == ["a"]


def test_a_tampered_ledger_can_be_restored_over(office, saved):
    with office.ledger.change() as connection:
        connection.execute(text("update records set body = '{}' where id = 2"))
    assert "kobo restore BACKUP" in office.run("verify", status=1).stderr
    office.run("restore", saved)
    assert "1 row in" in office.run("verify").stdout


@pytest.mark.parametrize("how", DAMAGES)
def test_a_damaged_note_is_written_again(office, saved, how):
    damage(office.folder.last_entry_file, how)
    office.run("verify")
    assert last_written(office.folder).entry_id == 3


def test_a_workspace_with_no_note_knows_its_ledger_by_the_snapshot_or_the_warehouse(office, saved):
    folder = office.folder
    (folder.snapshots / "1").mkdir(parents=True)
    folder.last_entry_file.rename(folder.snapshots / "1" / "manifest.json")
    lose(folder, "behind")
    with pytest.raises(LedgerLost, match="ends at entry 2, but this workspace has seen entry 3"):
        record(office.ledger, "d")
    shutil.rmtree(folder.snapshots)
    lose(folder, "deleted")
    with pytest.raises(LedgerLost):
        open_ledger(folder)


def test_a_workspace_that_has_lost_its_settings_too_is_not_taken_for_a_new_one(kobo_home):
    record(open_ledger(folder := Folder(kobo_home / "fund")), "a")
    folder.ledger_file.unlink()
    folder.settings_file.unlink()
    with pytest.raises(LedgerLost, match="-w fund"):
        Workspace.open().record_outcome("b", "yes")


def test_writers_that_race_from_the_start_raise_no_false_alarm(tmp_path):
    folder = storage.configure(Folder(tmp_path / "busy"))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: record(open_ledger(folder), f"q{number}"), range(40)))
    assert last_written(folder).entry_id == verify(open_ledger(folder)).entries == 40


@pytest.mark.parametrize("typo", [b"[credibility", b"[credibilty]\nx = 1", b"[taem]\nx = 1", b"# caf\xe9"])
def test_a_typo_in_the_settings_blocks_neither_backup_nor_verify(office, tmp_path, typo):
    record(office.ledger, "a")
    settings = office.folder.settings_file.read_bytes()
    if b"taem" in typo:
        settings = office.settings.encode()
    office.folder.settings_file.write_bytes(settings + b"\n" + typo)
    assert "1 row in" in office.run("verify").stdout
    assert "a mistake in them" in office.run("backup", tmp_path / "saved.zip").stderr
    office.run("restore", tmp_path / "saved.zip", "-w", "copy")
    copied = (office.folder.root.parent / "copy" / "kobo.toml").read_bytes()
    assert b"gates.samples" in copied and b"database_url" not in copied
    assert typo in copied
    assert "1 row in" in office.run("verify", "-w", "copy").stdout
