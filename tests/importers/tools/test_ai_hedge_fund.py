import json
from collections import Counter
from datetime import UTC, date, datetime

import pytest
from pipeline import Team
from results_of import publish_results

from kobo.importers.files import limits
from kobo.importers.tools.ai_hedge_fund.reader import TOOL
from kobo.records.refusals import Refusal


def run(side="bullish", **fields):
    signals = {"buffett": {"ACME": {"signal": side, "confidence": 57.1}}}
    return {"end_date": "2025-01-02", "analyst_signals": signals} | fields


def signal(value=0.7, name="buffett", reasoning=None, **metadata):
    return {
        "model_name": name,
        "ticker": "ACME",
        "value": value,
        "reasoning": reasoning,
        "metadata": metadata,
    }


def assessment(*signals, as_of="2025-01-02", strategies=("value",)):
    about = {"fund": "main", "as_of": as_of, "spec": {"rebalance": "weekly"}, "universe": ["ACME"]}
    sleeves = [{"name": name, "signals": signals or [signal()]} for name in strategies]
    return about | {"marks": {}, "strategies": sleeves, "final_weights": {"ACME": -0.25, "IDLE": 0}}


def session(day, decision=None, executed=None):
    about = {"fund": "main", "session": day, "universe": ["ACME"], "nav": 1000, "marks": {}}
    return about | {"rebalance": bool(decision), "executed": executed, "decision": decision}


def backtest(*sessions):
    return {"fund": "main", "rebalance": "weekly", "universe": ["ACME"], "dates": [], "records": sessions}


@pytest.fixture
def read(tmp_path):
    def read(*records, score=None):
        path = tmp_path / "log.json"
        path.write_text("\n".join(map(json.dumps, records)))
        assert TOOL.recognises(path)
        return TOOL.read(path, score)

    return read


def test_a_real_ledger_reaches_a_report_that_notices_always_up(office, real_data):
    logs = real_data / "peer_logs/ai_hedge_fund"
    command = ["import", "calls", logs / "ledger.jsonl", "--horizon-days", 5]
    office.run(*command)
    assert "Nothing changed" in office.run(*command).stderr
    calls = office.stored("call")
    assert sum(call.get("status") == "failed" for call in calls) == 480
    assert not any("confidence" in call for call in calls) and office.stored("decision")
    office.run("import", "prices", logs / "prices")
    publish_results(Team(office.folder.root, office.ledger.clock()).build())
    assert '"always up" did better' in office.run("report").stdout


def test_a_real_cycle_gives_its_signals_and_weights(office, real_data):
    command = ["import", "calls", real_data / "peer_logs/ai_hedge_fund_2/cycle.json"]
    assert "--horizon-days" in office.run(*command, status=2).stderr
    office.run(*command, "--horizon-days", 5)
    apple, microsoft, nvidia = (f"{name} on 2024-06-03 over 5d" for name in ("AAPL", "MSFT", "NVDA"))
    said = {call["question"]: call["answer"] for call in office.stored("call")}
    assert said == {apple: "up", microsoft: "down", nvidia: "neutral"}
    decided = {each["question"]: (each["action"], each["size"]) for each in office.stored("decision")}
    assert decided == {apple: ("up", 25_000), microsoft: ("down", 25_000)}


def test_version_1_gives_a_call_for_each_analyst_and_horizon(office, tmp_path):
    signals = {
        "buffett": {"AAPL": {"signal": "bullish", "confidence": 1}},
        "burry": {"AAPL": {"signal": "neutral", "confidence": 0, "reasoning": "Error in analysis"}},
        "graham": {"AAPL": {"signal": "bearish"}},
        "risk_management_agent": {"AAPL": {"remaining_position_limit": 5}},
    }
    (path := tmp_path / "run.json").write_text(json.dumps(run(analyst_signals=signals)))
    office.run("import", "calls", path, "--horizon-days", 1, "--horizon-days", 21)
    said = Counter((c["agent"], c.get("answer"), c.get("confidence")) for c in office.stored("call"))
    assert said == {("buffett", "bullish", 0.01): 2, ("burry", None, None): 2, ("graham", "bearish", None): 2}


def test_a_run_with_no_time_follows_the_close(read):
    (call,) = read(run()).calls
    assert (call.symbol, call.day, call.confidence) == ("ACME", date(2025, 1, 2), 0.571)
    assert call.made_at == datetime(2025, 1, 2, 23, 59, tzinfo=UTC)


def test_a_later_run_revises_and_a_run_with_no_time_is_another_sample(read):
    timed = read(run(ts="2025-01-02T15:00:00Z"), run("bearish", ts="2025-01-02T16:00:00Z")).calls
    assert [(call.sample, call.made_at.hour) for call in timed] == [(None, 15), (None, 16)]
    first, second = read(run(), run("bearish")).calls
    assert first.sample != second.sample
    assert read(run()).calls == [first]


def test_a_days_last_targets_are_its_decision(read):
    (decision,) = read(run(targets={"ACME": 0.5}), run(targets={"ACME": -0.1}, equity=2000)).decisions
    assert (decision.action, decision.size) == ("down", 200)


def test_a_failed_model_is_a_failure_and_too_little_data_an_abstention(read):
    log = read(
        assessment(
            signal(0.7, "a", "Cheap.", confidence=70, abstained=False),
            signal(0, "b", "abstained: LLM call failed: 429", abstained=True),
            signal(0, "c", "abstained: parse failed: no JSON", abstained=True),
            signal(0, "d", "abstained: insufficient data: 1 filing", abstained=True),
            signal(-1, "e"),
        )
    )
    assert [(call.status, call.answer, call.confidence) for call in log.calls] == [
        ("answered", "up", 0.7),
        ("failed", None, None),
        ("failed", None, None),
        ("abstained", None, None),
        ("answered", "down", None),
    ]


def test_each_seat_of_a_model_and_each_backtest_is_a_sample(read):
    seats = read(assessment(signal(), signal(), strategies=("value", "growth"))).calls
    again = read(assessment(signal(0.4))).calls
    assert len({call.sample for call in [*seats, *again]}) == 5


def test_a_later_bar_revises_an_earlier_one_by_the_exchanges_clock(read):
    bars = [
        assessment(signal(value), as_of=f"2025-01-02T{hour}:00:00") for hour, value in [(10, 1), (11, -1)]
    ]
    first, second = read(*bars).calls
    assert (first.sample, first.made_at) == (second.sample, datetime(2025, 1, 2, 15, tzinfo=UTC))


def test_an_assessment_is_the_same_calls_in_every_wrapping(read):
    first = assessment()
    cycle = assessment(signal(-1), as_of="2025-01-03") | {"original_assessment": first}
    days = [session("2025-01-02", first), session("2025-01-03", executed=cycle)]
    assert read(first).calls == read(cycle).calls == read(days[0]).calls == read(backtest(*days)).calls


def test_a_paper_funds_folder_is_one_log_of_the_sessions_that_stand(office, tmp_path):
    files = {
        "fund.yaml": {},
        "broker.json": {"cash": 1000, "shares": {}},
        "ledger/2025-01-02.json": session("2025-01-02", assessment()),
        "ledger/2025-01-03.json": session("2025-01-03", executed=assessment()),
        "ledger/2025-01-06/100000.json": session("2025-01-06", assessment(as_of="2025-01-06T10:00:00")),
        "ledger/2025-01-06/checkpoint.json": {"pending": assessment()},
        "ledger/superseded/2025-01-02.json": session("2025-01-02", assessment(signal(-1))),
    }
    for name, record in files.items():
        (tmp_path / "main" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "main" / name).write_text(json.dumps(record))
    office.run("import", "calls", tmp_path / "main", "--horizon-days", 5)
    assert [call["answer"] for call in office.stored("call")] == ["up", "up"]
    again = office.run("import", "calls", tmp_path / "main/ledger", "--horizon-days", 5)
    assert "Nothing changed" in again.stderr


@pytest.mark.parametrize(
    "text",
    [
        "",
        "fund,universe,rebalance,marks\n1,2,3,4",
        '[{"agent": "a", "signal": "buy", "signals": 3, "reasoning": "Cheap."}]',
        '[{"fund": "main", "universe": ["ACME"], "agent": "a", "answer": "up"}]',
        '[{"analyst_signals": {"buy": 3, "sell": 1}}]',
    ],
)
def test_a_table_is_not_taken_for_a_log(tmp_path, text):
    (tmp_path / "ledger").mkdir()
    (tmp_path / "ledger/2025-01-02.json").write_text(text)
    assert not TOOL.recognises(tmp_path / "ledger/2025-01-02.json")
    assert not TOOL.recognises(tmp_path / "ledger")


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (run(end_date=None), "has no date"),
        (session("2025-01-02"), "holds no calls"),
        (assessment(signal(float("nan"))), "not a number"),
        (assessment(signal("high")), "not as ai-hedge-fund writes it"),
        (run(notes=json.loads("[" * 60 + "]" * 60)), "nested deeper"),
        (run(notes="x" * 10**4), "larger than the limit"),
    ],
)
def test_a_faulty_log_is_refused(read, monkeypatch, record, message):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10**4)
    with pytest.raises(Refusal, match=message):
        read(record)


def test_there_is_no_score_to_choose(read):
    with pytest.raises(Refusal, match="logs no scores"):
        read(run(), score="value")
