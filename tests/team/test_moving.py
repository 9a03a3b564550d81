import sqlite3
from contextlib import closing

import pytest
import storage
from storage import new_database

from kobo import KoboError, Workspace
from kobo.base.folder import Folder
from kobo.ledger.store import open_ledger
from kobo.ledger.verify import verify
from kobo.llm.budget import month_spending_usd
from kobo.settings.workspace import team_settings, written_settings

pytestmark = pytest.mark.team


@pytest.fixture
def database(team_servers, kobo_home, monkeypatch):
    """Named before `office`, so that the office starts on SQLite."""
    monkeypatch.setattr(storage, "servers", None)
    return new_database(team_servers, kobo_home)


def test_a_move_keeps_the_chain_the_budget_and_the_memory_and_locks_the_old_file(database, office):
    office.know(kept="The clock runs on quartz.", gone="A xylograph.")
    office.run("forget", "gone", "--yes")
    office.workspace.council("Which?", ["A", "B"], members=["pm", "critic"])
    before, spent = verify(office.ledger), month_spending_usd(office.ledger)

    assert before.head_hash in office.run("move", "--database", database).stderr
    moved = open_ledger(office.folder)
    assert (verify(moved), month_spending_usd(moved)) == (before, spent) and spent > 0
    assert written_settings(office.folder).gates.samples == 1
    assert [hit.doc_id for hit in Workspace.open().search("quartz")] == ["kept"]
    with pytest.raises(KoboError, match="Cannot use the ledger"):
        office.workspace.record_call("opened before the move", "a", answer="yes")
    assert not office.folder.ledger_file.exists()
    Workspace.open().record_call("q", "a", answer="yes")
    assert verify(moved).entries == before.entries + 1

    office.folder.settings_file.write_text(office.settings)
    office.folder.moved_ledger_file.unlink()
    assert "moved to PostgreSQL" in office.run("verify", status=2).stderr


def test_a_move_cut_short_takes_no_record_and_is_finished_by_another(database, office, monkeypatch):
    office.workspace.record_call("q", "a", answer="yes")
    with monkeypatch.context() as patch:
        patch.setattr("kobo.admin.move_to_postgres._write_settings", lambda *_: 1 / 0)
        office.run("move", "--database", database, status=1)
    with pytest.raises(KoboError, match="finish `kobo move`"):
        office.workspace.record_call("r", "a", answer="yes")
    office.run("move", "--database", database)
    assert verify(open_ledger(office.folder)).rows == 1


def test_settings_alone_start_a_team_but_never_leave_a_ledger_behind(database, office):
    other = Folder(office.folder.root.with_name("Other-Team")).create()
    for folder in (other, office.folder):
        folder.settings_file.write_text(f'team.database_url = "{database}"')
    Workspace(other).record_call("q", "a", answer="yes")
    assert not other.ledger_file.exists() and verify(open_ledger(other)).rows == 1
    assert "Run `kobo move" in office.run("log", status=2).stderr
    office.run("move")
    assert verify(open_ledger(office.folder)).rows == 0


def test_a_backup_restores_to_a_file_and_no_move_overwrites_a_longer_ledger(
    database, office, tmp_path, monkeypatch
):
    office.workspace.record_call("q", "a", answer="yes")
    office.run("move", "--database", database)
    office.run("backup", tmp_path / "kept.zip")
    saved = verify(open_ledger(office.folder))
    Workspace.open().record_call("r", "a", answer="yes")
    assert "has a ledger" in office.run("restore", tmp_path / "kept.zip", status=2).stderr

    monkeypatch.setenv("KOBO_HOME", str(tmp_path / "laptop"))
    office.run("restore", tmp_path / "kept.zip")
    restored = Folder(tmp_path / "laptop" / "default")
    assert restored.ledger_file.exists() and verify(open_ledger(restored)) == saved
    assert "holds another ledger" in office.run("move", "--database", database, status=2).stderr
    assert verify(open_ledger(office.folder)).rows == 2


def test_what_cannot_be_moved_is_named_and_stays(database, office, team_servers, monkeypatch):
    office.workspace.record_call("q", "a", answer="yes")
    said = office.run("move", "--database", database.replace("@", ":hunter2@"), status=2).stderr
    assert "PGPASSWORD" in said and "hunter2" not in said
    with monkeypatch.context() as patch:
        patch.setenv("PGPASSWORD", "hunter2")
        said = office.run("move", "--database", database, status=2).stderr
    assert "authentication failed" in said and "PGPASSWORD" in said and "hunter2" not in said
    with closing(sqlite3.connect(office.folder.ledger_file)) as connection, connection:
        connection.execute("update records set known_at = '2001'")
    assert "Row 1 " in office.run("move", "--database", database, status=2).stderr
    assert team_settings(office.folder).database_url is None and len(office.stored("call")) == 1
