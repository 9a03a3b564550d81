import sqlite3
import zipfile
from contextlib import closing

import pytest
import storage

from kobo.base.folder import Folder
from kobo.ledger.store import open_ledger
from kobo.records.ledger_schema import OUTCOME
from kobo.settings.workspace import written_settings


@pytest.fixture
def ledger_in_a_file():
    if storage.servers:
        pytest.skip("This damages or deletes the ledger's SQLite file.")


def test_a_backup_made_during_a_write_restores_what_was_committed(office, tmp_path):
    office.workspace.record_outcome("kept", "yes")
    office.know(memo="We ship on Tuesdays.")
    office.run("personas", "--copy", "pm")
    with office.ledger.write("record") as writer:
        writer.append_past_rules(OUTCOME, [{"question": "under way", "outcome": "no"}])
        saved = office.run("backup", tmp_path).stdout.strip()
    assert "has a ledger" in office.run("restore", saved, status=2).stderr
    office.run("restore", saved, "-w", "copy")
    assert "2 rows" in office.run("verify", "-w", "copy").stdout
    assert "memo" in office.run("search", "ship", "-w", "copy").stdout
    assert (office.folder.root.parent / "copy" / "personas" / "pm.yaml").exists()
    assert "exists already" in office.run("backup", saved, status=2).stderr


def test_a_damaged_or_foreign_file_restores_nothing(ledger_in_a_file, office, tmp_path):
    office.workspace.record_outcome("q", "yes")
    with closing(sqlite3.connect(office.folder.ledger_file)) as database, database:
        database.execute("update records set body = '{}'")
    assert "Saved" not in office.run("backup", tmp_path / "damaged.zip", status=1).stderr
    zipfile.ZipFile(tmp_path / "empty.zip", "w").close()
    (tmp_path / "text.zip").write_text("no")
    for name, message in (("damaged", "Row 1"), ("empty", "not a backup"), ("text", "not a zip")):
        assert message in office.run("restore", tmp_path / f"{name}.zip", "-w", "copy", status=2).stderr
    assert [path.name for path in office.folder.root.parent.iterdir()] == ["default"]


def test_a_restore_keeps_newer_settings_and_personas_and_says_so(ledger_in_a_file, office, tmp_path):
    office.workspace.record_outcome("q", "yes")
    for name in ("pm", "critic"):
        office.run("personas", "--copy", name)
    office.run("backup", tmp_path / "saved.zip")
    persona = office.folder.personas / "pm.yaml"
    saved_persona = persona.read_text()
    persona.write_text("role: Newer.")
    office.configure("credibility.half_life_days = 30")
    (office.folder.personas / "critic.yaml").unlink()
    office.folder.ledger_file.unlink()

    said = office.run("restore", tmp_path / "saved.zip").stderr
    assert "Kept your kobo.toml" in said and "Kept your personas/pm.yaml" in said and "older" not in said
    assert persona.read_text() == "role: Newer." and (office.folder.personas / "critic.yaml").exists()
    assert written_settings(office.folder).credibility.half_life_days == 30
    (spare,) = office.folder.set_aside.glob("*/from-backup/personas/pm.yaml")
    assert spare.read_text() == saved_persona


def test_a_restore_replaces_the_starter_settings_and_a_ledger_with_nothing_in_it(office, tmp_path):
    office.workspace.record_outcome("q", "yes")
    office.run("backup", tmp_path / "saved.zip")
    open_ledger(fresh := Folder(office.folder.root.with_name("fresh")))
    assert "Kept your" not in office.run("restore", tmp_path / "saved.zip", "-w", "fresh").stderr
    assert written_settings(fresh).gates.samples == 1
    assert "1 row in" in office.run("verify", "-w", "fresh").stdout


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_settings_in_another_encoding_are_saved_byte_for_byte(office, tmp_path, encoding):
    office.workspace.record_outcome("q", "yes")
    office.folder.settings_file.write_bytes(written := "# Réglages\r\n".encode(encoding))
    office.run("backup", tmp_path / "saved.zip")
    with zipfile.ZipFile(tmp_path / "saved.zip") as archive:
        assert archive.read("kobo.toml") == written
