"""No writer can store a record that an import would refuse."""

import ast
import json
import random
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import pytest

import kobo
from kobo.base.errors import KoboError
from kobo.recording.check_and_store import record
from kobo.records.ledger_schema import CALL, WAREHOUSE_TYPES
from kobo.records.typed_records import FORECASTS, Call, Decision, Grade, Outcome, Question, Review

EARLY, AT, LATE = (datetime(2026, 1, day, 9, tzinfo=UTC) for day in (1, 5, 9))
GOOD = {
    "calls": (Call, {"question": "new", "agent": "Ann", "made_at": AT, "answer": "yes"}),
    "questions": (Question, {"question": "new"}),
    "decisions": (Decision, {"question": "new", "action": "yes", "decided_at": AT}),
    "outcomes": (Outcome, {"question": "new", "outcome": "yes", "resolved_at": AT}),
    "reviews": (Review, {"question": "new", "agent": "Ann", "verdict": "approved", "reviewed_at": AT}),
}
STORED = [
    Question(question="listed", options=["A", "B"]),
    Call(question="called", agent="Bob", made_at=AT, answer="C"),
    Call(question="chance", agent="Bob", made_at=AT, probability=0.2),
    Outcome(question="resolved", outcome="blue", resolved_at=EARLY),
]
# Good and bad values for each sort of field. None is ambiguous as the text of a file.
VALUES = {
    "name": ["A", "no", "pending", "a\0b", "\u200b", " padded "],
    "prose": ["Why not?", "a\0b"],
    "sample": ["2", "2.0"],
    "agent": ["Bob", "unattributed", "Unattributed "],
    "symbol": ["spy"],
    "status": ["failed", "abstained", "maybe"],
    "origin": ["replay", "dream"],
    "verdict": ["rejected", "meh"],
    "boolean": [True, "perhaps"],
    "number": [-3.5, 1e300, "many"],
    "amount": [0.25, -1.0, 1e300],
    "chance": [0.125, 0.875, 700, -0.5],
    "share": [0.5, 1.5],
    "days": [5, -1, 2.5, 10**6],
    "start": [EARLY, LATE, datetime(1066, 10, 14, tzinfo=UTC), "nonsense"],
    "end": [EARLY, LATE, "nonsense"],
    "options": [["A", "B"], ["A"], ["A", "a"]],
    "weights": [{"Ann": 1}, {"Ann": -1}, {"Ann": 0}, {"unattributed": 1}],
    "kind": ["number", "market"],
    "tolerance": ["5%", "0.5", "-1"],
    "probabilities": [{"A": 0.25, "B": 0.75}, {"A": 0.5, "B": 0.25}, {"A": 1}],
    "quantiles": [{"0.1": 1, "0.9": 2}, {"0.1": 2, "0.9": 1}, {"0.9": 1}],
    "tags": [{"tool": "sql"}, {"agent": "x"}],
}


def write(importer, *records, **options):
    with importer.ledger.write("council") as writer:
        record(writer, records, **options)


def changes_of(kind):
    rules = GOOD[kind][0].rules().items()
    return [{name: value} for name, rule in rules if not rule.is_internal for value in VALUES[rule.name]]


@pytest.mark.parametrize("kind", GOOD)
def test_a_record_is_refused_or_stored_just_as_an_import_would(kind, new_importer):
    typed, good = GOOD[kind]
    changes, draw = changes_of(kind), random.Random(kind).choice
    mixes = [{"question": each.question} | draw(changes) | draw(changes) for each in STORED * 5]
    cases = [*changes, *({"question": each.question} for each in STORED), *mixes]
    by_file, by_record, refusals = new_importer(), new_importer(), 0
    for importer in (by_file, by_record):
        write(
            importer,
            *(
                replace(each, question=f"{number} {each.question}")
                for each in STORED
                for number in range(len(cases))
            ),
        )
    for number, change in enumerate(cases):
        values = good | change
        values["question"] = f"{number} {values['question']}"
        line = json.dumps(values, default=datetime.isoformat)
        # Named, since a column of one of these names is left out where it seems to mean something else.
        mapping = {name: name for name in values.keys() & {*FORECASTS, "kind", "tolerance", "unit"}}
        as_file = refusal_by(partial(by_file.load, mapping=mapping), kind, line, "log.jsonl")
        as_record = refusal_by(lambda given: write(by_record, typed(**given)), values)
        assert bool(as_file) == bool(as_record), (values, as_file, as_record)
        refusals += bool(as_file)
    assert 0 < refusals < len(cases)
    assert by_file.everything() == by_record.everything()


def refusal_by(attempt, *arguments):
    try:
        attempt(*arguments)
    except KoboError as error:
        return str(error)
    return None


@pytest.mark.parametrize(
    "record_type", [each for each in WAREHOUSE_TYPES.values() if each.typed], ids=lambda each: each.name
)
def test_the_ledger_takes_no_loose_dict(importer, record_type):
    loose = {"question": "q", "agent": "Ann", "confidence": 7, "made_at": "nonsense"}
    with pytest.raises(TypeError, match="must pass the rules"), importer.ledger.write("council") as writer:
        writer.append(record_type, [loose])


def test_only_recording_and_an_import_go_past_that_guard():
    checkout, callers = Path(kobo.__file__).parents[1], {}
    for folder in ("kobo", "kobo_assets", "jobs", "sensors", "resources"):
        for path in (checkout / folder).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text())):
                name = getattr(node, "attr", None) or getattr(node, "id", None)
                callers.setdefault(name, set()).add(path.name)
    assert callers["append_past_rules"] == {"writing.py", "check_and_store.py"}
    assert callers["append_checked"] == {"check_and_store.py", "record_file.py"}


def test_records_in_one_write_see_each_other_and_a_refusal_stores_none(importer):
    call = Call(question="q", agent="Ann", made_at=AT, answer="a")
    with importer.ledger.write("council") as writer, pytest.raises(KoboError, match="not among the options"):
        record(writer, [Question(question="q", options=["B", "C"]), call])
    assert importer.head() is None
    write(importer, Question(question="q", options=["A", "B"]), call)
    assert importer.column("call", "answer") == ["A"]


def test_a_grade_follows_its_call_when_that_is_given_a_sample(importer):
    call = Call(question="q", agent="Ann", made_at=AT, answer="a")
    write(importer, call)
    write(
        importer,
        replace(call, sample="1"),
        Grade(question="q", agent="Ann", made_at=AT, sample="1", correct=1),
    )
    assert [*CALL.keys_of(importer.stored("call"))] == [*CALL.keys_of(importer.stored("grade"))]


def test_a_council_refuses_the_reserved_agent_before_anyone_is_asked(office):
    asked = []

    def unattributed(brief):
        asked.append(brief)

    with pytest.raises(KoboError, match="kept for the pnl"):
        office.workspace.council("Ship it?", ["yes", "no"], members=[unattributed])
    assert asked == office.stored("call") == []


def test_a_council_leaves_a_question_open_ended_if_another_answer_is_stored(office):
    def ann(brief):
        return "red", 0.9

    office.workspace.record_call("Which colour?", "bob", answer="green")
    office.workspace.council("Which colour?", members=[ann])
    assert [each.get("options") for each in office.stored("question")] == [None]
    assert {each["answer"] for each in office.stored("call")} == {"red", "green"}


def test_a_file_of_preferences_refuses_the_reserved_agent(office, tmp_path):
    (path := tmp_path / "pairs.csv").write_text(
        "prompt,chosen,rejected,agent\nHi,Hello,Go away,unattributed\n"
    )
    assert "kept for the pnl" in office.run("import", "reviews", path, status=2).stderr
