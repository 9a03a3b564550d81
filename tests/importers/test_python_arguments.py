import pickle
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

from kobo.base.errors import KoboError
from kobo.importers.python_arguments import record
from kobo.records.ledger_schema import DECISION

CALL = {"question": "q", "agent": "Ann", "answer": "a"}


def test_python_values_give_the_same_records_as_a_file(importer):
    values = {
        "question": np.int64(7),
        "made_at": datetime(2024, 1, 2, 9, tzinfo=ZoneInfo("America/New_York")),
        "confidence": np.float32(0.7),
        "correct": np.True_,
        "resolved_at": date(2024, 1, 3),
        "resolve_by": np.datetime64("2024-01-05T10:00:00.000000000"),
        "options": ["A", "B"],
        "context": {"domain": "law", "sector": None},
        "variant": None,
        "outcome": pd.NA,
    }
    assert record(importer.ledger, "calls", CALL | values).added == {"question": 1, "call": 1, "grade": 1}
    again = importer.load(
        "calls",
        "question,agent,made_at,answer,confidence,correct,resolved_at,resolve_by,options,domain\n"
        "7,Ann,2024-01-02T14:00Z,A,0.7,1,2024-01-03,2024-01-05 10:00,A|B,law\n",
    )
    assert again.receipt.unchanged == {"question": 1, "call": 1, "grade": 1}


@pytest.mark.parametrize(
    ("kind", "values", "field"),
    [("outcomes", {"outcome": "up"}, "resolved_at"), ("decisions", {"action": "up"}, "decided_at")],
)
def test_the_time_defaults_to_the_clock_and_a_repeat_changes_nothing(importer, kind, values, field):
    record(importer.ledger, kind, {"question": "q"} | values)
    importer.now += timedelta(hours=1)
    assert record(importer.ledger, kind, {"question": " q "} | values).entry_id is None
    assert importer.column(kind[:-1], field) == ["2026-09-01T12:00:00.000000Z"]


def test_a_pnl_added_later_is_not_dated_back_to_the_decision(importer):
    record(importer.ledger, "decisions", {"question": "q", "action": "up"})
    importer.now += timedelta(days=1)
    record(importer.ledger, "decisions", {"question": "q", "action": "up", "pnl": 5})
    with importer.ledger.read() as reader:
        (versions,) = reader.versions(DECISION).values()
    assert [version.known_at[:10] for version in versions] == ["2026-09-01", "2026-09-02"]


def test_a_caller_can_return_to_an_earlier_value(importer):
    for outcome in ("up", "down", "up"):
        record(importer.ledger, "outcomes", {"question": "q", "outcome": outcome})
    assert importer.column("outcome", "outcome") == ["up"]


def test_only_an_origin_other_than_live_is_stored(importer):
    for origin in ("imported", "live"):
        record(importer.ledger, "calls", CALL | {"agent": origin, "origin": origin})
    assert importer.column("call", "origin") == ["imported", None]


@pytest.mark.parametrize(
    ("kind", "values", "fault"),
    [
        ("calls", CALL | {"confidence": 80}, "confidence: '80' is outside 0 to 1"),
        ("calls", CALL | {"answer": float("nan")}, "answer: 'nan' is not a number"),
        ("calls", CALL | {"agent": ["a"]}, "not a single value"),
        ("calls", CALL | {"agent": object()}, "cannot hold"),
        ("calls", CALL | {"confidnce": 0.5}, "Did you mean 'confidence'"),
        ("calls", CALL | {"made_at": "03/04/2024"}, "Write it as 2026-05-29"),
        ("calls", {"question": "q", "answer": "a"}, "agent is missing"),
        ("questions", {}, "question"),
        ("outcomes", {"question": "q"}, "outcome is missing"),
        ("decisions", {"question": "q", "action": "a", "weights": {"a": float("inf")}}, "weight for 'a'"),
        ("decisions", {"question": "q", "action": "a", "risk": 2}, "risk: '2' is outside"),
        ("reviews", {"task": "t", "agent": "a", "verdict": "fine"}, "not one of approved"),
    ],
)
def test_a_bad_value_is_refused_by_field(importer, kind, values, fault):
    with pytest.raises(KoboError, match=fault):
        record(importer.ledger, kind, values)
    assert importer.head() is None


@pytest.mark.parametrize(
    ("kind", "values", "message"),
    [
        ("calls", CALL | {"made_at": "n/a"}, "made_at: 'n/a' is missing"),
        ("decisions", {"action": "up", "decided_at": "-"}, "decided_at: '-' is missing"),
        (
            "reviews",
            {"agent": "a", "verdict": "approved", "reviewed_at": "null"},
            "reviewed_at: 'null' is missing",
        ),
        ("outcomes", {"pnl": "n/a"}, "pnl: 'n/a' is missing"),
        ("questions", {"context": {"": "x"}}, "cannot be a tag"),
        (
            "calls",
            CALL | {"made_at": "2026-02-01", "outcome": "a", "resolved_at": "2026-01-01"},
            "'2026-02-01' is after",
        ),
    ],
)
def test_a_placeholder_is_not_now_and_a_refusal_quotes_the_value_as_written(importer, kind, values, message):
    with pytest.raises(KoboError, match=message) as caught:
        record(importer.ledger, kind, {"question": "q"} | values)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
    assert importer.head() is None
