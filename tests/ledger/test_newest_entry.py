import os
import sqlite3
from contextlib import closing

import pytest
from pipeline import Team

from kobo.ledger import newest_entry
from kobo.ledger.newest_entry import newest_hash


@pytest.mark.parametrize("is_held_open", [False, True])
def test_a_ledger_at_rest_is_opened_once_and_the_next_write_is_seen(tmp_path, monkeypatch, is_held_open):
    team, opened, connect = Team(tmp_path), [], newest_entry.connect_existing
    if not (path := team.folder.ledger_file).exists():
        pytest.skip("Only a SQLite ledger is read this way.")
    team.workspace.record_call("q1", "a", answer="yes")
    os.utime(path, (0, 0))
    monkeypatch.setattr(newest_entry, "connect_existing", lambda path: opened.append(path) or connect(path))
    assert newest_hash(path) == newest_hash(path) and len(opened) == 1

    with closing(sqlite3.connect(path)) as other:
        # While another process has it open, a write stays in the log and the file does not change.
        if is_held_open:
            other.execute("select count(*) from records").fetchall()
        team.workspace.record_call("q2", "a", answer="yes")
        with team.ledger.read() as reader:
            assert newest_hash(path) == reader.head().hash
