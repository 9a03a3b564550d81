"""Importing TradingAgents' state logs. Each report is a call, and the last is also the decision."""

import re
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Any

from kobo.importers.tools.common.json_files import file_start, json_records, refused_if_malformed
from kobo.importers.tools.common.scores import refuse_any_score
from kobo.importers.tools.common.short_names import fingerprint
from kobo.importers.tools.common.tool_log import LoggedCall, LoggedDecision, Tool, ToolLog
from kobo.importers.tools.common.values import after_the_close
from kobo.importers.tools.tradingagents.ratings import own_rating
from kobo.records.refusals import Refusal

# An eval's log may quote this tool's output, keys and all, so the eval tools are asked first.
RECOGNITION_ORDER = 2
_NAME = "tradingagents"
_DECIDER = "portfolio_manager"
_AGENT_OF_REPORT = {
    "market_report": "market_analyst",
    "sentiment_report": "social_analyst",
    "news_report": "news_analyst",
    "fundamentals_report": "fundamentals_analyst",
    "investment_plan": "research_manager",
    "trader_investment_decision": "trader",
    "trader_investment_plan": "trader",
    "final_trade_decision": _DECIDER,
}
_KEYS = ["company_of_interest", "trade_date", "|".join(_AGENT_OF_REPORT)]


def recognises(path: Path) -> bool:
    start = file_start(path).lstrip()
    return start.startswith(("{", "[")) and all(re.search(rf'"({key})"\s*:', start) for key in _KEYS)


def read(path: Path, score: str | None) -> ToolLog:
    refuse_any_score(score, _NAME, path)
    calls: list[LoggedCall] = []
    for place, log in json_records(path):
        with refused_if_malformed(_NAME, place):
            # Older versions file all of a session's states by date.
            for state in [log] if "trade_date" in log else log.values():
                calls += _calls(state)
    if not calls:
        raise Refusal(f"{path} holds no calls by {_NAME}.")
    # A day that was run again has one decision, the last.
    decisions = {
        (call.symbol, call.day): LoggedDecision(
            symbol=call.symbol, day=call.day, action=call.answer, decided_at=call.made_at, decided_by=_DECIDER
        )
        for call in calls
        if call.agent == _DECIDER and call.answer and call.symbol and call.day and call.made_at
    }
    unrated = sum(call.status == "abstained" for call in calls)
    notice = f"Reports with no clear rating of their own, which abstain: {unrated:,} of {len(calls):,}."
    return ToolLog(calls, list(decisions.values()), [notice] if unrated else [])


def _calls(state: Any) -> Iterator[LoggedCall]:
    day = date.fromisoformat(state["trade_date"][:10])
    symbol = str(state["company_of_interest"] or "")
    reports = {agent: _text(state[name]) for name, agent in _AGENT_OF_REPORT.items() if name in state}
    # A run has no id and no time, so only its words tell it from another of the same day.
    sample = fingerprint(reports)
    for agent, report in reports.items():
        side = own_rating(report, agent)
        yield LoggedCall(
            symbol=symbol,
            day=day,
            agent=agent,
            sample=sample,
            made_at=after_the_close(day, symbol),
            answer=side,
            status="answered" if side else "abstained" if report else "failed",
        )


def _text(report: Any) -> str:
    """Return a report's text, joining it if the provider replied with a list of parts."""
    if isinstance(report, list):
        return "\n".join(part if isinstance(part, str) else part.get("text", "") for part in report)
    return report or ""


TOOL = Tool(_NAME, recognises, read)
