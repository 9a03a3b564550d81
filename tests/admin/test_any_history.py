"""Imports, corrections, undos, erasures, backups and restores in any order, against a simple model."""

import itertools
import random
from dataclasses import dataclass, replace
from datetime import timedelta

import pandas as pd
import pytest
import storage
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from importing_as_told import kobo
from pipeline import Team

from kobo.admin.erasure import forget
from kobo.admin.move_to_postgres import move_to_team
from kobo.base.clock import stamp, to_utc
from kobo.base.folder import Folder
from kobo.ledger.undo import undo
from kobo.ledger.verify import verify
from kobo.records.ledger_schema import CALL, OUTCOME
from kobo.settings.workspace import team_settings

pytestmark = pytest.mark.slow


MADE, RESOLVED = stamp(to_utc("2026-01-05")), stamp(to_utc("2026-02-01T12:00"))
PEOPLE = ["Zelda Quill", "Иван"]
# Each of these looks like one of the people, and is not.
AGENTS = [*PEOPLE, "Zelda Quiller", "Иванова"]
QUESTIONS = ["q", "r", "Ask Zelda Quill?"]
CALLS = st.dictionaries(
    st.tuples(st.sampled_from(QUESTIONS), st.sampled_from(AGENTS)), st.sampled_from(["yes", "no"]), min_size=1
)
RESULTS = st.fixed_dictionaries(
    {"outcome": st.sampled_from(["yes", "no"])},
    optional={"pnl": st.sampled_from([1.0, 2.0]), "resolved_at": st.just(RESOLVED)},
)
OUTCOMES = st.dictionaries(st.sampled_from(QUESTIONS), RESULTS, min_size=1)
NO_EMBEDDINGS = 'memory.embeddings = "none"'


@dataclass(frozen=True)
class Import:
    kind: str
    rows: list
    restore: bool
    at: str = ""
    entry: int = 0

    def into(self, team):
        text = pd.DataFrame(self.rows).to_csv(index=False)
        return team.take(self.kind, text, restore=self.restore).receipt.entry_id

    def renamed(self, pseudonyms):
        def text(value):
            for name, pseudonym in pseudonyms.items():
                value = {name: pseudonym, f"Ask {name}?": f"Ask {pseudonym}?"}.get(value, value)
            return value

        return replace(self, rows=[{name: text(value) for name, value in row.items()} for row in self.rows])


def calls_import(calls, restore=False):
    rows = [
        {"question": q, "agent": agent, "made_at": MADE, "answer": said} for (q, agent), said in calls.items()
    ]
    return Import("calls", rows, restore)


def outcomes_import(outcomes, restore=False):
    return Import("outcomes", [{"question": q, **result} for q, result in outcomes.items()], restore)


def history_of(imports):
    """Each record's versions, with when each became known, had only these imports been made."""
    records = {}
    for each in imports:
        for row in each.rows:
            versions = records.setdefault((each.kind, row["question"], row.get("agent")), [])
            if any(
                row.items() <= fields.items() for _, fields in (versions[-1:] if each.restore else versions)
            ):
                continue
            latest = versions[-1][1] if versions else {}
            is_correction = any(latest.get(name, value) != value for name, value in row.items())
            happened_at = row.get("made_at") or row.get("resolved_at") or each.at
            versions.append((each.at if is_correction else happened_at, latest | row))
    return records


class Workspace(RuleBasedStateMachine):
    def __init__(self, home, numbers):
        super().__init__()
        self.home, self.numbers = home, numbers
        self.team = Team(home / f"w{next(numbers)}", to_utc("2026-06-01"), NO_EMBEDDINGS)
        self.imports, self.pseudonyms, self.saved = [], {}, None

    def take(self, new):
        self.team.now += timedelta(days=1)
        if entry := new.into(self.team):
            self.imports.append(replace(new, at=stamp(self.team.now), entry=entry))
        else:
            said = [
                {frozenset(row.items()) for row in each.renamed(self.pseudonyms).rows}
                for each in (new, *self.imports)
            ]
            assert said[0] in said[1:], "Only the same file again may leave no entry."

    @rule(calls=CALLS, restore=st.booleans())
    def import_calls(self, calls, restore):
        self.take(calls_import(calls, restore))

    @rule(outcomes=OUTCOMES, restore=st.booleans())
    def import_outcomes(self, outcomes, restore):
        self.take(outcomes_import(outcomes, restore))

    @precondition(lambda self: self.imports)
    @rule(pick=st.randoms(use_true_random=False), size=st.integers(1, 5))
    def import_some_rows_again(self, pick, size):
        earlier = pick.choice(self.imports)
        self.take(replace(earlier, rows=earlier.rows[:size], restore=False))

    @precondition(lambda self: self.imports)
    @rule(place=st.integers(0, 20))
    def undo(self, place):
        undo(self.team.ledger, self.imports.pop(place % len(self.imports)).entry)

    @precondition(lambda self: self.imports)
    @rule(person=st.sampled_from(PEOPLE))
    def forget(self, person):
        erasure = forget(self.team.folder, self.team.ledger, person=person).erasure
        if erasure.rows:
            self.pseudonyms.setdefault(person, erasure.pseudonym.of(person))

    @precondition(lambda self: self.imports and not self.saved)
    @rule()
    def back_up(self):
        path = self.home / f"{next(self.numbers)}.zip"
        assert kobo("backup", path, "-w", self.team.folder.name).exit_code == 0
        self.saved = path, list(self.imports), dict(self.pseudonyms)

    @precondition(lambda self: self.saved)
    @rule()
    def restore(self):
        (path, self.imports, self.pseudonyms), self.saved = self.saved, None
        folder = Folder(self.home / f"w{next(self.numbers)}")
        assert kobo("restore", path, "-w", folder.name).exit_code == 0
        if storage.servers:
            move_to_team(folder, team_settings(storage.configure(folder)))
        self.team = Team(folder.root, self.team.now, NO_EMBEDDINGS)

    @invariant()
    def the_ledger_holds_what_the_standing_imports_said(self):
        with self.team.ledger.read() as reader:
            found = {
                (f"{kind.name}s", key[0], key[1] if kind is CALL else None): [each[1:] for each in versions]
                for kind in (CALL, OUTCOME)
                for key, versions in reader.versions(kind).items()
            }
            bodies = [str(row.fields) for row in reader.every_row()]
        assert found == history_of(each.renamed(self.pseudonyms) for each in self.imports)
        for name in self.pseudonyms:
            assert not any(f"{name}{end}" in body for body in bodies for end in "'?")
        assert verify(self.team.ledger).is_intact


def test_any_history_ends_as_the_model_says(kobo_home):
    numbers = itertools.count()
    # Shrinking would take minutes.
    steps = settings(
        max_examples=8 if storage.servers else 25, stateful_step_count=25, phases=[Phase.generate]
    )
    run_state_machine_as_test(lambda: Workspace(kobo_home, numbers), settings=steps)


@pytest.mark.parametrize("seed", range(2))
def test_scores_at_every_date_are_those_of_a_workspace_that_never_had_the_undone_imports(tmp_path, seed):
    pick, questions = random.Random(seed), [f"q{number}" for number in range(12)]
    team, twin = Team(tmp_path / "team", settings=NO_EMBEDDINGS), Team(tmp_path / "twin")
    undone, entries = pick.sample(range(10), 4), {}
    for number in range(10):
        some = pick.sample(questions, 8)
        result = {"pnl": float(number)} if number % 3 else {"resolved_at": RESOLVED}
        new = (
            outcomes_import({q: {"outcome": pick.choice(["yes", "no"]), **result} for q in some})
            if number % 2
            else calls_import({(q, agent): pick.choice(["yes", "no"]) for q in some for agent in AGENTS[:3]})
        )
        team.now = twin.now = f"2026-06-{number + 1:02}"
        entries[number] = new.into(team)
        if number not in undone:
            new.into(twin)
    team.now = twin.now = "2026-07-01"
    team.build()
    for number in undone:
        undo(team.ledger, entries[number])
        if number == undone[1]:
            pseudonym = forget(team.folder, team.ledger, person=PEOPLE[1]).erasure.pseudonym.of(PEOPLE[1])
    team.build(), twin.build()
    for each in (team, twin):
        # The two ledgers hold the same calls in different entries.
        del each["calls"]["import_entry"]
    assert team["teams"]["team"].nunique() == twin["teams"]["team"].nunique()
    for table in ("graded_call_versions", "calls", "questions"):
        tables = (each[table].replace(pseudonym, PEOPLE[1]) for each in (team, twin))
        found, expected = (each.sort_values(list(each.columns), ignore_index=True) for each in tables)
        pd.testing.assert_frame_equal(found, expected)
        assert len(found) >= len(questions)
