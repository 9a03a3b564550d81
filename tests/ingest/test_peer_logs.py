import json
from collections import Counter

from pipeline import Team
from results_of import publish_results


def test_the_hedge_funds_ledger_reaches_a_report_that_notices_always_up(office, real_data):
    logs = real_data / "peer_logs" / "ai_hedge_fund"
    command = ["import", "calls", logs / "ledger.jsonl", "--from", "ai-hedge-fund"]
    assert "--horizon-days" in office.run(*command, status=2).stderr
    office.run(*command, "--horizon-days", 5)
    assert "Nothing changed" in office.run(*command, "--horizon-days", 5).stderr
    calls = office.stored("call")
    assert sum(call.get("status") == "failed" for call in calls) == 480
    assert not any("confidence" in call for call in calls) and office.stored("decision")
    office.run("import", "prices", logs / "prices")
    publish_results(Team(office.folder.root, office.ledger.clock()).build())
    assert '"always up" did better' in office.run("report").stdout


def test_the_upstream_shape_at_two_horizons(office, tmp_path):
    signals = {
        "buffett": {"AAPL": {"signal": "bullish", "confidence": 1}},
        "burry": {
            "AAPL": {"signal": "neutral", "confidence": 0, "reasoning": "Error in analysis, defaulting"}
        },
        "graham": {"AAPL": {"signal": "bearish"}},
        "risk_management_agent": {"AAPL": {"remaining_position_limit": 5}},
    }
    (path := tmp_path / "run.json").write_text(
        json.dumps({"end_date": "2025-01-02", "analyst_signals": signals})
    )
    office.run("import", "calls", path, "--from", "ai-hedge-fund", "--horizon-days", 1, "--horizon-days", 21)
    said = Counter(
        (call["agent"], call.get("answer"), call.get("confidence")) for call in office.stored("call")
    )
    assert said == {("buffett", "bullish", 0.01): 2, ("burry", None, None): 2, ("graham", "bearish", None): 2}
    assert (
        "not as tradingagents writes it"
        in office.run(
            "import", "calls", path, "--from", "tradingagents", "--horizon-days", 1, status=2
        ).stderr
    )


def test_both_versions_of_tradingagents_give_their_stated_decisions(office, real_data):
    office.run(
        "import",
        "calls",
        real_data / "peer_logs" / "tradingagents",
        "--from",
        "tradingagents",
        "--horizon-days",
        5,
    )
    decided = {each["question"]: each["action"] for each in office.stored("decision")}
    assert (decided["AAPL 5d 2024-01-02"], decided["NVDA 5d 2026-03-24"]) == ("hold", "buy")
    assert Counter(decided.values()) == {"hold": 9, "sell": 9, "buy": 2}
