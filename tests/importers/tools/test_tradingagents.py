import json
from collections import Counter
from datetime import UTC, date, datetime

import pytest

from kobo.importers.files import limits
from kobo.importers.tools.tradingagents.reader import TOOL
from kobo.records.refusals import Refusal


def state(day="2025-03-03", **reports):
    usual = {"company_of_interest": "ACME", "trade_date": day, "final_trade_decision": "**Rating**: Buy"}
    return usual | reports


@pytest.fixture
def read(tmp_path):
    def read(log, score=None):
        path = tmp_path / "log.json"
        path.write_text(json.dumps(log))
        assert TOOL.recognises(path)
        return TOOL.read(path, score)

    return read


def test_both_real_versions_give_their_stated_decisions_once(office, real_data):
    command = ["import", "calls", real_data / "peer_logs/tradingagents", "--horizon-days", 5]
    office.run(*command)
    decided = {each["question"]: each["action"] for each in office.stored("decision")}
    assert (decided["AAPL on 2024-01-02 over 5d"], decided["NVDA on 2026-03-24 over 5d"]) == ("hold", "buy")
    assert Counter(decided.values()) == {"hold": 9, "sell": 9, "buy": 2}
    assert "Nothing changed" in office.run(*command).stderr


def test_every_real_proposal_and_plan_gives_its_side(real_data):
    path = real_data / "peer_logs/tradingagents/AAPL_full_states_log_2024-01-29.json"
    calls = TOOL.read(path, None).calls
    assert all(call.answer for call in calls if not call.agent.endswith("analyst"))
    proposed = {
        day
        for day, each in json.loads(path.read_text()).items()
        if "FINAL TRANSACTION PROPOSAL" in each["market_report"]
    }
    assert proposed <= {str(call.day) for call in calls if call.agent == "market_analyst" and call.answer}


def test_ratings_that_a_report_quotes_are_not_its_own(real_data):
    log = TOOL.read(real_data / "faults/quoted_ratings.json", None)
    sides = {"AAA": "sell", "BBB": "sell", "CCC": "underweight"}
    assert {call.symbol: call.answer for call in log.calls} == sides | {"DDD": None}
    assert {each.symbol: each.action for each in log.decisions} == sides


def test_each_report_is_a_call_and_the_last_is_the_decision(read):
    proposal = "**Action**: Hold\n\nFINAL TRANSACTION PROPOSAL: **HOLD**"
    log = read(state(market_report="", news_report="A quiet week.", trader_investment_decision=proposal))
    assert [(call.agent, call.status, call.answer) for call in log.calls] == [
        ("market_analyst", "failed", None),
        ("news_analyst", "abstained", None),
        ("trader", "answered", "hold"),
        ("portfolio_manager", "answered", "buy"),
    ]
    assert "1 of 4" in log.notices[0]
    (decision,) = log.decisions
    assert (decision.symbol, decision.day, decision.action) == ("ACME", date(2025, 3, 3), "buy")
    assert decision.decided_at == log.calls[0].made_at == datetime(2025, 3, 3, 23, 59, tzinfo=UTC)


def test_a_reply_in_parts_is_read_without_its_reasoning(read):
    parts = [{"type": "thinking", "thinking": "Rating: Buy"}, {"type": "text", "text": "Rating: Sell"}]
    assert read(state(final_trade_decision=parts)).calls[0].answer == "sell"


def test_a_state_is_the_same_alone_and_in_a_log_that_has_grown(read):
    assert read({"2025-03-03": state(), "2025-03-04": state("2025-03-04")}).calls[:1] == read(state()).calls


def test_another_run_of_a_day_is_another_sample_and_replaces_the_decision(office, tmp_path):
    for name, rating in [("first", "Buy"), ("second", "Sell")]:
        (tmp_path / f"{name}.json").write_text(json.dumps(state(final_trade_decision=f"Rating: {rating}")))
        office.run("import", "calls", tmp_path / f"{name}.json", "--horizon-days", 5)
    assert sorted(call["answer"] for call in office.stored("call")) == ["buy", "sell"]
    assert [each["action"] for each in office.stored("decision")] == ["sell"]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "company_of_interest,trade_date,final_trade_decision\nACME,2025-03-03,buy",
        '[{"symbol": "ACME", "trade_date": "2025-03-03", "final_trade_decision": "buy"}]',
        '[{"company_of_interest": "ACME", "trade_date": "2025-03-03", "answer": "news_report"}]',
        json.dumps([{"agent": "a", "response": json.dumps(state())}]),
    ],
)
def test_a_table_is_not_taken_for_a_log(tmp_path, text):
    (tmp_path / "table.json").write_text(text)
    assert not TOOL.recognises(tmp_path / "table.json")


def test_another_tools_log_is_refused_under_this_name(office, tmp_path):
    (path := tmp_path / "run.json").write_text('{"end_date": "2025-01-02", "analyst_signals": {}}')
    refused = office.run("import", "calls", path, "--from", "tradingagents", "--horizon-days", 1, status=2)
    assert "not as tradingagents writes it" in refused.stderr


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (state("Monday"), "not as tradingagents writes it"),
        (state(news_report=7), "not as tradingagents writes it"),
        (state(risk_debate_state=json.loads("[" * 60 + "]" * 60)), "nested deeper"),
        (state(news_report="x" * 10**4), "larger than the limit"),
    ],
)
def test_a_faulty_log_is_refused(read, monkeypatch, log, message):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10**4)
    with pytest.raises(Refusal, match=message):
        read(log)


def test_there_is_no_score_to_choose(read):
    with pytest.raises(Refusal, match="logs no scores") as refused:
        read(state(), "rating")
    assert refused.value.fixes == ({"score": None},)
