"""A daily refresh is skipped only when nothing that it reads has changed."""

import time

import pytest
from pipeline import Team

from kobo.base.clock import to_utc
from kobo.cli.pipeline import run_refresh
from kobo.session import Session
from kobo_assets.runtime.last_refresh import is_nothing_new, note_refreshed

CALLS = "question,agent,made_at,answer,outcome,resolved_at\nq,a,2026-01-05,yes,yes,2026-02-01"


@pytest.fixture
def team(tmp_path):
    team = Team(tmp_path / "team", "2026-06-01T06:00")
    team.take("calls", CALLS + "\nnoon,a,2026-01-05,yes,yes,2026-06-01T12:00")
    team.build().folder.cache.mkdir(exist_ok=True)
    return team


def session_of(team, moment=None):
    return Session(team.folder, clock=lambda: to_utc(moment or team.now))


CHANGES = {
    "a record": lambda team: team.workspace.record_outcome("q", "no", "2026-03-01"),
    "a setting": lambda team: team.folder.settings_file.write_text("[report]"),
    "a damaged warehouse": lambda team: team.folder.warehouse_file.write_bytes(b"junk"),
    "a lost table": lambda team: next(team.folder.snapshots.rglob("*.parquet")).unlink(),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_any_change_calls_for_a_refresh(team, change):
    assert not is_nothing_new(session_of(team))
    note_refreshed(session_of(team), time.time_ns())
    team.workspace.credibility("a")
    assert is_nothing_new(session_of(team))
    change(team)
    assert not is_nothing_new(session_of(team))


def test_so_do_an_outcome_that_comes_due_and_a_source_to_fetch_from(team, monkeypatch):
    note_refreshed(session_of(team), time.time_ns())
    assert is_nothing_new(session_of(team, "2026-06-01T11:00"))
    assert not is_nothing_new(session_of(team, "2026-06-01T13:00"))
    monkeypatch.setenv("FRED_API_KEY", "key")
    assert not is_nothing_new(session_of(team))


def test_settings_saved_during_a_refresh_are_left_for_the_next(team):
    note_refreshed(session_of(team), team.folder.settings_file.stat().st_mtime_ns - 1)
    assert not is_nothing_new(session_of(team))


@pytest.mark.slow
def test_a_second_refresh_does_nothing_unless_it_is_forced(team, capsys):
    for force, said in ((False, "Refreshed in"), (False, "Nothing is new"), (True, "Refreshed in")):
        run_refresh(team.folder, force=force)
        assert said in capsys.readouterr().err
