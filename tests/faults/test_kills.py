"""kill -9 at seeded moments. A few run always, and a hundred with `pytest -m opt_in tests/faults`."""

import random
from collections import Counter
from itertools import count

import pytest
from victims import Victim

from kobo.base.folder import find_folder
from kobo.ledger.store import open_ledger
from kobo.ledger.verify import verify
from kobo.warehouse.snapshot import open_snapshot

ROWS = 1200
MEMBERS = ["pm", "builder", "finance"]


def few_and_many(few, many):
    return pytest.mark.parametrize("kills", [few, pytest.param(many, marks=pytest.mark.opt_in)])


def moments(kills, survivors):
    """Turns, each with a moment in the next equal part of a run. A turn in `survivors` is repeated."""
    rng, turns = random.Random(kills), count()
    for part in range(kills):
        share = (part + rng.random()) / kills
        while True:
            yield (turn := next(turns)), share
            if turn not in survivors:
                break
            share *= 0.9


def rows_by_question(kind):
    """Stored rows and not records, so that a doubled one shows."""
    ledger = open_ledger(find_folder())
    assert verify(ledger).is_intact
    with ledger.read() as reader:
        return Counter(row.subject for row in reader.every_row() if row.kind == kind)


def calls_file(folder, question, rows=ROWS):
    lines = [
        f"{question},agent{row % 20},v{row // 20},2024-01-02,{'yes' if row % 3 else 'no'},0.7,yes,2024-01-03"
        for row in range(rows)
    ]
    path = folder / f"{question}.csv"
    path.write_text(
        "\n".join(["question,agent,variant,made_at,answer,confidence,outcome,resolved_at", *lines])
    )
    return path


@few_and_many(4, 45)
def test_a_killed_import_keeps_what_it_acknowledged_and_all_or_none_of_the_rest(kills, tmp_path, monkeypatch):
    def imports(turn):
        names = [f"q{turn}-{file}" for file in range(4)]
        return names, [["import", "calls", calls_file(tmp_path, name)] for name in names]

    seconds, survivors = Victim(imports("timing")[1], tmp_path).finish(), set()
    for turn, share in moments(kills, survivors):
        # Every third kill meets a workspace that is still being made.
        monkeypatch.setenv("KOBO_WORKSPACE", f"team{turn // 3}")
        names, commands = imports(turn)
        victim = Victim(commands, tmp_path)
        if not victim.kill_after(share * seconds, with_children=False):
            survivors.add(turn)
        stored = rows_by_question("call")
        assert all(stored[name] == ROWS for name in names[: victim.acknowledged])
        assert set(stored.values()) <= {ROWS}
        seconds = min(seconds, 2 * Victim(commands, tmp_path).finish())
        assert rows_by_question("call") == stored | Counter(dict.fromkeys(names, ROWS))


@few_and_many(3, 40)
def test_a_killed_council_ends_once_when_run_again(kills, office, tmp_path):
    def council(turn):
        members = (f"--member={name}" for name in MEMBERS)
        return [["council", f"Which database, {turn}?", "--option=A", "--option=B", *members]]

    office.server.seconds = 0.1
    seconds, survivors = Victim(council("timing"), tmp_path).finish(), set()
    for turn, share in moments(kills, survivors):
        victim = Victim(council(turn), tmp_path)
        if not victim.kill_after(share * seconds, with_children=False):
            survivors.add(turn)
        assert len(rows_by_question("decision")) >= turn + 1 + victim.acknowledged
        answered = {call["id"] for call in office.stored("model_call")}
        Victim(council(turn), tmp_path).finish()
        assert list(rows_by_question("decision").values()) == [1] * (turn + 2)
        assert list(rows_by_question("call").values()) == [len(MEMBERS)] * (turn + 2)
        paid = office.stored("model_call")
        assert answered <= {call["id"] for call in paid}
        assert max(Counter((call["run"], call["request"]) for call in paid).values()) == 1


@few_and_many(1, 15)
def test_a_killed_refresh_leaves_whole_results_and_the_next_one_succeeds(kills, tmp_path, monkeypatch):
    # A first guess, until a run has been timed.
    seconds, survivors = 20, set()
    for turn, share in moments(kills, survivors):
        # Every third kill meets a first refresh.
        monkeypatch.setenv("KOBO_WORKSPACE", f"team{turn // 3}")
        before = rows_by_question("call").total()
        Victim([["import", "calls", calls_file(tmp_path, f"q{turn}", 20)]], tmp_path).finish()
        # Killed alone, it leaves dbt running.
        if not Victim([["refresh"]], tmp_path).kill_after(share * seconds, with_children=turn % 2 == 1):
            survivors.add(turn)
        snapshot = open_snapshot(find_folder())
        sizes = {len(snapshot.table(name)) if snapshot else 0 for name in ("calls", "calibrated_calls")}
        assert sizes in ({before}, {before + 20})
        seconds = Victim([["refresh", "--force"]], tmp_path).finish()
        assert len(open_snapshot(find_folder()).table("calls")) == before + 20
        assert rows_by_question("call").total() == before + 20
