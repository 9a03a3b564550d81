"""Reading the times, amounts, answers and tags of a tool's log, in the same way for every tool."""

import math
import re
from collections.abc import Mapping
from datetime import UTC, date, datetime, time
from typing import Any

from kobo.importers.files.cell_text import cell_text
from kobo.market.exchanges import ROUND_THE_CLOCK, exchange_of
from kobo.market.hours import exchange_named
from kobo.settings.exchanges import CURRENCIES

_LONGEST_ANSWER = 80
_LONGEST_TAG = 80
_MOST_TAGS = 20
# Metadata that is not context is recognised by its name. Counting its distinct values instead would change
# earlier calls as a log grows.
_NOT_CONTEXT = re.compile(
    r"^_|[a-z]Id$|(?i:(^|[\W_])(id|uu?id|idx|index|hash|url|path|question|prompt|input|text|output|response"
    r"|answer|target|expected|solution|explanation)$)"
)


def utc_time(text: str) -> datetime:
    """Parse an ISO 8601 time. One with no zone is taken as UTC, so that it is the same on every machine."""
    written = datetime.fromisoformat(text)
    return written.astimezone(UTC) if written.tzinfo else written.replace(tzinfo=UTC)


def after_the_close(day: date, symbol: str) -> datetime:
    """Return the time given to a market call that has only a day: late enough to have seen the close."""
    late = datetime.combine(day, time(23, 59), UTC)
    exchange = exchange_of(symbol.strip().upper(), {})
    # Only these two close later than that.
    if exchange in (ROUND_THE_CLOCK, CURRENCIES):
        return max(late, exchange_named(exchange).hours_on(day).closed_at)
    return late


def positive_or_none(amount: float | None) -> float | None:
    """Return a cost or duration if it is positive and finite, or else None. Tools write 0 for unknown."""
    return float(amount) if amount and 0 < amount < math.inf else None


def is_missing(value: object) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def is_short_answer(text: str) -> bool:
    return 0 < len(text) <= _LONGEST_ANSWER and "\n" not in text


def context_tags(metadata: Mapping[str, Any]) -> dict[str, str]:
    """Return the short scalar values of a tool's metadata as tags, leaving out ids and content."""
    texts = {
        name: cell_text(metadata[name]).strip()
        for name in sorted(metadata)
        if isinstance(metadata[name], str | bool | int) and name.strip() and not _NOT_CONTEXT.search(name)
    }
    short = [(name, text) for name, text in texts.items() if 0 < len(text) <= _LONGEST_TAG]
    return dict(short[:_MOST_TAGS])
