"""Importing ai-hedge-fund's logs: version 1's runs, the ledgers that forks keep, and version 2's records."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

from kobo.importers.tools.ai_hedge_fund.fund_files import is_record, sessions_in
from kobo.importers.tools.common.json_files import json_records, refused_if_malformed
from kobo.importers.tools.common.scores import refuse_any_score
from kobo.importers.tools.common.short_names import fingerprint
from kobo.importers.tools.common.tool_log import LoggedCall, LoggedDecision, Tool, ToolLog
from kobo.importers.tools.common.values import after_the_close
from kobo.market.hours import NEW_YORK
from kobo.records.refusals import Refusal

# An eval's log may quote this tool's output, keys and all, so the eval tools are asked first.
RECOGNITION_ORDER = 2
_NAME = "ai-hedge-fund"
_LOGGED_ERROR = re.compile(r"\s*(error\b|abstained: .{0,20}\bfail|parsing error)", re.I)
# These agents make no calls. They size and place trades from the analysts' calls.
_NOT_CALLERS = ("risk_management", "portfolio_manag")

Entry = LoggedCall | LoggedDecision


def recognises(path: Path) -> bool:
    return is_record(path) or bool(sessions_in(path))


def read(path: Path, score: str | None) -> ToolLog:
    refuse_any_score(score, _NAME, path)
    entries: list[Entry] = []
    for file in sessions_in(path) or [path]:
        for place, record in json_records(file):
            with refused_if_malformed(_NAME, place):
                is_fund = "fund" in record and not {"signals", "analyst_signals"} & record.keys()
                entries += _fund_record(record) if is_fund else _run(record)
    calls = [each for each in entries if isinstance(each, LoggedCall)]
    if not calls:
        raise Refusal(f"{path} holds no calls by {_NAME}.")
    # A day that was run again has one decision, the last.
    decisions = {(each.symbol, each.day): each for each in entries if isinstance(each, LoggedDecision)}
    return ToolLog(calls, list(decisions.values()))


def _run(run: Any) -> Iterator[Entry]:
    """Yield a version 1 run's calls and decisions. Signals are keyed by analyst, or by ticker in forks."""
    dates = [str(run[name]) for name in ("asof", "end_date", "date", "ts", "timestamp") if run.get(name)]
    if not dates:
        raise ValueError("it has no date, such as `date` or `end_date`")
    day = date.fromisoformat(dates[0][:10])
    ran_at = str(run.get("ts") or run.get("timestamp") or "")
    is_timed = ran_at.startswith(str(day)) and ran_at != str(day)
    at = datetime.fromisoformat(ran_at) if is_timed else None
    is_by_analyst = "analyst_signals" in run
    views = run["analyst_signals" if is_by_analyst else "signals"]
    # A later run of a day revises an earlier one. Runs that cannot be put in order are samples.
    sample = None if is_timed else fingerprint(views)
    for outer, signals in views.items():
        for inner, signal in signals.items():
            agent, ticker = (outer, inner) if is_by_analyst else (inner, outer)
            if not agent.startswith(_NOT_CALLERS):
                made_at = at or after_the_close(day, ticker)
                call = LoggedCall(symbol=ticker, day=day, agent=agent, sample=sample, made_at=made_at)
                yield _with_view(call, signal)
    yield from _decisions(run.get("targets") or {}, run.get("equity"), day, at)


def _fund_record(record: Any) -> Iterator[Entry]:
    """Yield the calls and decisions in a version 2 backtest, session, proposal or cycle."""
    if "records" in record:
        for each in [*record["records"], *record.get("pending", [])]:
            yield from _fund_record(each)
    elif "session" in record:
        # What a session executed is the decision of the one before, and is read there.
        if record["decision"]:
            yield from _assessment(record["decision"], record["nav"])
    else:
        # A cycle may have been reassessed before it traded. The first assessment belongs to its date.
        first = record.get("proposal") or record.get("original_assessment") or record
        yield from _assessment(first, record.get("equity_before"))


def _assessment(assessment: Any, equity: float | None) -> Iterator[Entry]:
    as_of = datetime.fromisoformat(assessment["as_of"])
    day = as_of.date()
    is_timed = assessment["as_of"] != str(day)
    # An intraday fund logs its times in New York's time zone, since the tool trades US shares.
    at = as_of.replace(tzinfo=as_of.tzinfo or NEW_YORK) if is_timed else None
    for strategy in assessment["strategies"]:
        seats: Counter[tuple[str, str]] = Counter()
        for signal in strategy["signals"]:
            agent, ticker = seat = str(signal["model_name"]), str(signal["ticker"])
            seats[seat] += 1
            # A model may sit in several strategies, or twice in one. Each seat is one sample of its view.
            sample = f"{assessment['fund']}/{strategy['name']}" + (f" {seats[seat]}" * (seats[seat] > 1))
            if not is_timed:
                # Nothing else tells one backtest from the next. A view from the tool's cache stays one call.
                sample += f" {fingerprint([signal['value'], signal.get('reasoning')])}"
            made_at = at or after_the_close(day, ticker)
            call = LoggedCall(symbol=ticker, day=day, agent=agent, sample=sample, made_at=made_at)
            details = signal.get("metadata") or {}
            call = _with_view(call, {**signal, "abstained": details.get("abstained")})
            confidence = _as_fraction(details.get("confidence")) if call.answer else None
            yield replace(call, confidence=confidence, response=signal.get("reasoning"))
    yield from _decisions(assessment["final_weights"], equity, day, at)


def _with_view(call: LoggedCall, signal: Any) -> LoggedCall:
    if _LOGGED_ERROR.match(str(signal.get("reasoning") or "")):
        return replace(call, status="failed")
    if signal.get("abstained"):
        return replace(call, status="abstained")
    if "value" not in signal:
        return replace(call, answer=signal["signal"], confidence=_as_fraction(signal.get("confidence")))
    # A value measures conviction and is not a probability, so it gives no confidence.
    return replace(call, answer=_direction(signal["value"]) or "neutral")


def _decisions(
    weights: Any, equity: float | None, day: date, at: datetime | None
) -> Iterator[LoggedDecision]:
    for ticker, weight in weights.items():
        if action := _direction(weight):
            size = round(abs(weight) * equity, 2) if equity else None
            decided_at = at or after_the_close(day, ticker)
            yield LoggedDecision(symbol=ticker, day=day, action=action, decided_at=decided_at, size=size)


def _direction(value: float) -> str | None:
    if not math.isfinite(value):
        raise ValueError("a signal or weight is not a number")
    return "up" if value > 0 else "down" if value < 0 else None


def _as_fraction(percent: Any) -> float | None:
    """Convert a confidence from 0 to 100 into a fraction, in decimal so that 57.1 gives exactly 0.571."""
    return None if percent is None else float(Decimal(str(float(percent))) / 100)


TOOL = Tool(_NAME, recognises, read)
