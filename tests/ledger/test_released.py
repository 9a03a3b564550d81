"""Ledgers as released versions wrote them. The files in released/ never change, and a new format adds one."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import storage
from pipeline import Team
from storage import configure

from kobo.admin.move_to_postgres import move_to_team
from kobo.base.errors import KoboError
from kobo.base.folder import Folder
from kobo.ledger.migrations import REVISIONS
from kobo.ledger.store import Ledger
from kobo.ledger.verify import verify
from kobo.records.ledger_schema import record_type_named
from kobo.settings.workspace import team_settings

RELEASED = Path(__file__).with_name("released")


def unpack(revision, folder, *changes):
    with closing(sqlite3.connect(path := folder / "ledger.sqlite")) as connection:
        connection.executescript(";".join([(RELEASED / f"{revision}.sql").read_text(), *changes]))
    return path


# The first format was never released without the second.
@pytest.mark.parametrize("revision", REVISIONS[1:])
def test_a_released_ledger_opens_whole_and_takes_more(revision, tmp_path):
    unpack(revision, tmp_path)
    if storage.servers:
        move_to_team(Folder(tmp_path), team_settings(configure(Folder(tmp_path))))
    team, expected = (
        Team(tmp_path, "2027-01-01", 'memory.embeddings = "none"'),
        json.loads((RELEASED / f"{revision}.json").read_text()),
    )
    found = verify(team.ledger)
    assert found.is_intact and found.head_hash == expected["head_hash"]
    with team.ledger.read() as reader:
        assert {
            name: len(reader.current(record_type_named(name))) for name in expected["records"]
        } == expected["records"]
    team.build()
    for date, score in expected["ann"].items():
        assert team.workspace.credibility("ann", as_of=date, method="simple").score == pytest.approx(score)
    assert [hit.doc_id for hit in team.workspace.search("quartz")] == ["kept"]
    team.workspace.record_call(question="new", agent="ann", answer="yes")
    assert verify(team.ledger).is_intact


def test_a_newer_ledger_is_refused_untouched(tmp_path):
    path = unpack(REVISIONS[-1], tmp_path, "update alembic_version set version_num = '9999'")
    before = path.read_bytes()
    with pytest.raises(KoboError, match=r"format 9999.*Upgrade KOBO"):
        Ledger(path)
    assert path.read_bytes() == before
