import shutil

import numpy as np
import pandas as pd
import pytest
from pipeline import Team, build

from kobo.ledger.undo import undo
from kobo.warehouse.snapshot import open_snapshot
from kobo.warehouse.store import delete_warehouse, open_warehouse

HEADER = "question,agent,made_at,answer,outcome,resolved_at\n"
JANUARY = HEADER + "jan,a,2026-01-05,A,A,2026-01-09\njan,b,2026-01-05,B,A,2026-01-09"
JUNE = HEADER + "jun,a,2026-06-05,A,B,2026-06-09"


def assert_same_tables(one, other):
    for name, table in one.items():
        pd.testing.assert_frame_equal(table, other[name], obj=name)


def test_only_new_rows_are_loaded_and_a_rebuild_gives_the_same_tables(tmp_path):
    team = build(tmp_path, JANUARY)
    team.take("calls", JUNE)
    incremental = team.build().tables
    # The third row names the file.
    assert (team.loaded.new_rows, team.loaded.is_rebuilt) == (3, False)
    delete_warehouse(team.folder)
    assert_same_tables(incremental, team.build().tables)
    assert team.loaded.is_rebuilt


def test_the_order_of_two_imports_does_not_matter(tmp_path):
    one, other = build(tmp_path / "a", JANUARY, JUNE).tables, build(tmp_path / "b", JUNE, JANUARY).tables
    # Only the numbers of the two entries are swapped.
    other["calls"]["import_entry"] = other["calls"]["import_entry"].replace({1: 2, 2: 1})
    assert_same_tables(one, other)


def test_an_undone_import_leaves_the_warehouse(tmp_path):
    team = build(tmp_path, JANUARY, JUNE)
    undo(team.ledger, 1)
    assert list(team.build()["calls"]["question"]) == ["jun"]


def test_a_ledger_that_was_swapped_for_another_is_loaded_afresh(tmp_path):
    team, other = build(tmp_path / "a", JANUARY), Team(tmp_path / "b")
    other.take("calls", JUNE)
    shutil.copy(other.folder.ledger_file, team.folder.ledger_file)
    assert list(team.build()["calls"]["question"]) == ["jun"]


@pytest.mark.parametrize("name", ["x'); drop table raw_calls; --", "{{ 1 + 1 }}", "007", "NA", "调研"])
def test_a_name_stays_text(tmp_path, name):
    team = Team(tmp_path)
    team.workspace.record_call("q", name, "2026-01-05", correct=1, resolved_at="2026-01-06", domain=name)
    assert team.build().workspace.credibility(name, context={"domain": name}).n == 1


def test_an_open_snapshot_outlives_the_refreshes_that_replace_it(tmp_path):
    team = build(tmp_path, JANUARY)
    snapshot = open_snapshot(team.folder)
    team.take("calls", JUNE)
    team.build().build()
    assert not (team.folder.snapshots / snapshot.version).exists()
    assert (len(snapshot.table("calls")), len(team.workspace.table("calls"))) == (2, 3)


def test_a_reader_says_once_how_old_the_snapshot_is_when_the_ledger_has_moved_on(tmp_path, caplog):
    team = build(tmp_path, JANUARY)
    team.workspace.table("calls")
    assert not caplog.messages
    team.now = "2026-12-04"
    team.take("calls", JUNE)
    team.workspace.table("calls")
    team.workspace.credibility("a")
    assert ["3 days old" in message for message in caplog.messages] == [True]


def _history(seed):
    """Imports, undoings, changes of settings and idle days. Some results are dated after their import."""
    rng = np.random.default_rng(seed)
    days = pd.date_range("2024-01-01", periods=60).strftime("%Y-%m-%d")
    for today in range(10, 46, 4):
        steps = []
        for question in (f"q{number}" for number in rng.choice(8, rng.integers(3), replace=False)):
            when, side = days[today + rng.integers(-1, 9)], rng.choice(["up", "down"])
            call = f"{question},{rng.choice(['a', 'b'])},{days[rng.integers(3)]}"
            texts = [
                (
                    "calls",
                    f"question,agent,made_at,answer,origin\n{call},{side},{rng.choice(['live', 'replay'])}",
                ),
                ("calls", f"question,agent,made_at,correct,resolved_at\n{call},{rng.integers(2)},{when}"),
                ("outcomes", f"question,outcome,resolved_at\n{question},{side},{when}"),
                ("decisions", f"question,action,decided_at\n{question},{side},{days[4]}"),
                ("questions", f"question,domain\n{question},{side}"),
                ("questions", f"question,symbol,horizon_days\n{question},X,{today // 2}"),
            ]
            steps += [texts[each] for each in rng.choice(6, 3, p=[0.3, 0.2, 0.25, 0.1, 0.1, 0.05])]
        yield days[today], steps, rng.choice(["", "undo", "replays"], p=[0.7, 0.15, 0.15])


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.opt_in) for seed in range(1, 6))])
def test_grading_only_what_changed_gives_the_same_tables_as_grading_everything(tmp_path, seed):
    team, ever_kept = Team(tmp_path / "team", "2024-03-01"), False
    closes = (f"{day:%Y-%m-%d},{100 + day.day % 7}" for day in pd.bdate_range("2024-01-01", periods=40))
    team.take("prices", "\n".join(["date,close", *closes]), symbol="X")
    team.build()
    for team.now, steps, more in _history(seed):
        entries = [team.take(*step).receipt.entry_id for step in steps]
        if more == "undo" and any(entries):
            undo(team.ledger, max(filter(None, entries)))
        if more == "replays":
            team.folder.settings_file.write_text(f"credibility.count_replays = {str(len(steps) > 3).lower()}")
        tables = team.build().tables
        with open_warehouse(team.folder) as warehouse:
            ever_kept |= warehouse.count("int_changed_questions") < warehouse.count("questions")
        built_on = team.folder.warehouse_file.read_bytes()
        delete_warehouse(team.folder)
        assert_same_tables(tables, team.build().tables)
        team.folder.warehouse_file.write_bytes(built_on)
    assert ever_kept and len(team["graded_calls"])
