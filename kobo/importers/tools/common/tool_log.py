"""What every tool's reader gives: calls and decisions, which then meet the same rules as a table's rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class LoggedCall:
    """A call has a `question`, or else a `symbol` and a `day`, which with a horizon make its question."""

    question: str | None = None
    symbol: str | None = None
    day: date | None = None
    # None where the log names no model. The user is then asked for a name.
    agent: str | None
    variant: str | None = None
    sample: str | None = None
    made_at: datetime | None = None
    status: Literal["answered", "abstained", "failed"] = "answered"
    answer: str | None = None
    confidence: float | None = None
    correct: float | None = None
    # When the grade was known.
    resolved_at: datetime | None = None
    cost_usd: float | None = None
    latency_seconds: float | None = None
    prompt: str | None = None
    response: str | None = None
    domain: str | None = None
    tags: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class LoggedDecision:
    symbol: str
    day: date
    action: str
    decided_at: datetime
    decided_by: str | None = None
    size: float | None = None


@dataclass(frozen=True)
class ToolLog:
    calls: Sequence[LoggedCall]
    decisions: Sequence[LoggedDecision] = ()
    # What the user should know, such as which of several scores was taken.
    notices: Sequence[str] = ()


def _stands_alone(path: Path) -> list[Path]:
    return []


@dataclass(frozen=True)
class Tool:
    # As `--from` spells it.
    name: str
    # Whether a file or folder is this tool's. It is asked of every import, so it must be quick and not raise.
    recognises: Callable[[Path], bool]
    # Reads a log, with the score that `--score` chose, if any. A fault in the log raises `Refusal`.
    read: Callable[[Path, str | None], ToolLog]
    # The other files that belong to a recognised log, and so are not imported by themselves.
    companions: Callable[[Path], list[Path]] = _stands_alone
