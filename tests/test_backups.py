import sqlite3
import zipfile
from contextlib import closing

from kobo.ledger.kinds import OUTCOME


def test_a_backup_made_during_a_write_restores_what_was_committed(office, tmp_path):
    office.workspace.record_outcome("kept", "yes")
    office.know(memo="We ship on Tuesdays.")
    office.run("personas", "--copy", "pm")
    with office.ledger.write("record") as writer:
        writer.append(OUTCOME, [{"question": "under way", "outcome": "no"}])
        saved = office.run("backup", tmp_path).stdout.strip()
    assert "has a ledger" in office.run("restore", saved, status=2).stderr
    office.run("restore", saved, "-w", "copy")
    assert "2 rows" in office.run("verify", "-w", "copy").stdout
    assert "memo" in office.run("search", "ship", "-w", "copy").stdout
    assert (office.folder.root.parent / "copy" / "personas" / "pm.yaml").exists()
    assert "exists already" in office.run("backup", saved, status=2).stderr


def test_a_damaged_or_foreign_file_restores_nothing(office, tmp_path):
    office.workspace.record_outcome("q", "yes")
    with closing(sqlite3.connect(office.folder.ledger_file)) as database, database:
        database.execute("update records set body = '{}'")
    office.run("backup", tmp_path / "damaged.zip", status=1)
    zipfile.ZipFile(tmp_path / "empty.zip", "w").close()
    (tmp_path / "text.zip").write_text("no")
    for name, message in (("damaged", "Row 1"), ("empty", "not a backup"), ("text", "not a zip")):
        assert message in office.run("restore", tmp_path / f"{name}.zip", "-w", "copy", status=2).stderr
    assert [path.name for path in office.folder.root.parent.iterdir()] == ["default"]
