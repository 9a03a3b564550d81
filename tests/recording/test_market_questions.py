"""Calls on either side of a close are about different prices, so they do not share a made-up id."""

import pytest
from pipeline import Team

from kobo.ledger.reading import IMPORT
from kobo.records.ledger_schema import CALL, DECISION, QUESTION

HEADER = "symbol,agent,made_at,answer,horizon_days\n"


def days_of(team, record_type=CALL, field="made_at"):
    with team.ledger.read() as reader:
        stored = sorted(reader.current(record_type), key=lambda each: each[field])
    return [each["question"].split()[2][5:] for each in stored]


def calls(symbol, *moments):
    return HEADER + "\n".join(f"{symbol},a{n},2025-{moment},up,5" for n, moment in enumerate(moments))


@pytest.mark.parametrize(
    ("symbol", "moments", "days"),
    [
        (
            "7203.T",
            ["03-17T10:00+09:00", "03-18T08:00+09:00", "03-18T10:00+09:00"],
            ["03-17", "03-18", "03-18"],
        ),
        ("7203.T", ["03-17T08:00+09:00", "03-17T10:00+09:00"], ["03-17", "03-17"]),
        ("SPY", ["03-17T10:00-04:00", "03-17T17:00-04:00", "03-18T10:00-04:00"], ["03-17", "03-18", "03-18"]),
        ("SPY", ["03-17T10:00-04:00", "03-17T17:00-04:00", "03-18T17:00-04:00"], ["03-17", "03-18", "03-19"]),
        ("SPY", ["03-17T17:00-04:00", "03-17T18:00-04:00"], ["03-17", "03-17"]),
        ("SPY", ["03-15T10:00-04:00", "03-15T17:00-04:00"], ["03-15", "03-15"]),
        ("BTC-USD", ["03-17T01:00Z", "03-17T23:00Z"], ["03-17", "03-17"]),
    ],
)
def test_a_close_splits_the_calls_of_one_day(tmp_path, symbol, moments, days):
    together, one_by_one = Team(tmp_path / "file"), Team(tmp_path / "live")
    together.take("calls", calls(symbol, *moments))
    for n, moment in enumerate(moments):
        one_by_one.workspace.record_call(
            None, f"a{n}", f"2025-{moment}", symbol=symbol, horizon_days=5, answer="up"
        )
    assert days_of(together) == days_of(one_by_one) == days
    together.take("calls", calls(symbol, *moments))
    assert days_of(together) == days


def test_a_call_stored_under_its_date_in_utc_stays_there(tmp_path):
    team, name = Team(tmp_path), "7203.T on 2025-03-17 over 5d"
    with team.ledger.write(IMPORT) as writer:
        writer.append_past_rules(QUESTION, [{"question": name, "symbol": "7203.T", "horizon_days": 5}])
        call = {"question": name, "agent": "a0", "made_at": "2025-03-17T23:00:00.000000Z", "answer": "up"}
        writer.append_past_rules(CALL, [call])
    team.take("calls", calls("7203.T", "03-18T08:00+09:00"))
    assert days_of(team) == ["03-17"]


@pytest.mark.parametrize(
    ("last_call", "day"), [("03-17T15:00-04:00", "03-17"), ("03-17T17:00-04:00", "03-18")]
)
def test_a_decision_after_the_close_joins_the_latest_calls(tmp_path, last_call, day):
    team = Team(tmp_path)
    team.take("calls", calls("SPY", "03-17T10:00-04:00", last_call))
    team.take("decisions", "symbol,decided_at,action,horizon_days\nSPY,2025-03-17T18:00-04:00,buy,5")
    assert days_of(team, DECISION, "decided_at") == [day]
