"""Other tools' logs as rows of calls and decisions, which then meet the same rules as any file's."""

import json
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kobo.ingest.findings import Refusal
from kobo.ingest.sheets import encoding_of, read_bytes

Row = dict[str, Any]
_LOGGED_ERROR = re.compile(r"\s*(error\b|abstained: .{0,20}\bfail|parsing error)", re.I)
# Not analysts: they size and place what the analysts call.
_NOT_CALLERS = ("risk_management", "portfolio_manag")
_AGENT_OF_REPORT = {
    "market_report": "market_analyst",
    "sentiment_report": "social_analyst",
    "news_report": "news_analyst",
    "fundamentals_report": "fundamentals_analyst",
    "investment_plan": "research_manager",
    "trader_investment_decision": "trader",
    "trader_investment_plan": "trader",
    "final_trade_decision": "portfolio_manager",
}
_SIDE = r"(buy|sell|hold|overweight|underweight)\b(?!\W{0,3}(?:/|or\b))"
# The formal proposal first. Prose that only mentions a side is no call.
_STATED = [
    re.compile(rf"final transaction proposal\W{{0,8}}{_SIDE}", re.I),
    re.compile(
        rf"\b(?:recommendation|rating|decision|I recommend)(?: is)?(?: to| an?)?\W{{0,8}}{_SIDE}", re.I
    ),
]


def read_peer_log(tool: str, path: Path) -> tuple[list[Row], list[Row]]:
    """Calls and decisions, each with a symbol and a `day`, which with a horizon make its question."""
    calls: list[Row] = []
    decisions: list[Row] = []
    for place, record in _records(path):
        try:
            for row in _hedge_fund(record) if tool == "ai-hedge-fund" else _trading_agents(record):
                (decisions if "action" in row else calls).append(row)
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            raise Refusal(
                f"{path}, {place}, is not as {tool} writes it ({type(error).__name__}: {error})."
            ) from None
    if not calls:
        raise Refusal(f"{path} holds no calls by {tool}.")
    # A day that was run again has one decision, the last.
    return calls, list(
        {(row["symbol"], row["day"]): row for row in decisions if row["action"] is not None}.values()
    )


def _records(path: Path) -> Iterator[tuple[str, Any]]:
    data = read_bytes(path)
    text = data.decode(encoding_of(path, data)[0], "replace").removeprefix("\ufeff")
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError):
        for number, line in enumerate(text.split("\n"), 1):
            try:
                yield from [(f"line {number}", json.loads(line))] if line.strip() else []
            except (ValueError, RecursionError):
                raise Refusal(f"{path}, line {number}, is not JSON.") from None
    else:
        yield from (
            (f"record {number}", each)
            for number, each in enumerate(whole if isinstance(whole, list) else [whole], 1)
        )


def _hedge_fund(run: Any) -> Iterator[Row]:
    day = next(
        (str(run[name])[:10] for name in ("asof", "end_date", "date", "ts", "timestamp") if run.get(name)),
        None,
    )
    if day is None:
        raise ValueError("it has no date, such as `date` or `end_date`")
    ran_at = str(run.get("ts") or run.get("timestamp") or "")
    # With no time of its own on that day, a run is taken to have seen the day's close.
    made_at = ran_at if ran_at.startswith(day) and len(ran_at) > len(day) else f"{day}T23:59:00Z"
    if "analyst_signals" in run:
        said = [
            (agent, ticker, each)
            for agent, own in run["analyst_signals"].items()
            for ticker, each in own.items()
        ]
    else:
        said = [
            (agent, ticker, each) for ticker, own in run["signals"].items() for agent, each in own.items()
        ]
    for agent, ticker, signal in said:
        if not agent.startswith(_NOT_CALLERS):
            yield {"symbol": ticker, "day": day, "agent": agent, "made_at": made_at, **_position(signal)}
    for ticker, share in (run.get("targets") or {}).items():
        size = {"size": round(abs(share) * run["equity"], 2)} if run.get("equity") else {}
        yield {
            "symbol": ticker,
            "day": day,
            "action": "up" if share > 0 else "down" if share else None,
            "decided_at": made_at,
            **size,
        }


def _position(signal: Any) -> Row:
    if _LOGGED_ERROR.match(str(signal.get("reasoning") or "")):
        return {"status": "failed"}
    if signal.get("abstained"):
        return {"status": "abstained"}
    if "value" not in signal:
        # This tool's confidence runs from 0 to 100.
        confidence = signal.get("confidence")
        return {
            "answer": signal["signal"],
            "confidence": None if confidence is None else f"{float(confidence)}%",
        }
    if not math.isfinite(value := signal["value"]):
        raise ValueError("a signal's value is not a number")
    # A value is a strength of conviction, and no chance of being right.
    return {"answer": "up" if value > 0 else "down" if value < 0 else "neutral"}


def _trading_agents(log: Any) -> Iterator[Row]:
    for state in [log] if "trade_date" in log else log.values():
        day = state["trade_date"]
        about, made_at = {"symbol": state["company_of_interest"], "day": day}, f"{day}T23:59:00Z"
        for report, agent in _AGENT_OF_REPORT.items():
            if report in state:
                side = _stated_side(state[report] or "")
                status = "answered" if side else "abstained" if state[report] else "failed"
                yield about | {"agent": agent, "made_at": made_at, "answer": side, "status": status}
                if report == "final_trade_decision":
                    yield about | {"action": side, "decided_at": made_at, "decided_by": agent}


def _stated_side(text: str) -> str | None:
    for pattern in _STATED:
        if sides := {side.lower() for side in pattern.findall(text)}:
            return sides.pop() if len(sides) == 1 else None
    return None
