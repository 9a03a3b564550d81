"""Checks on the raw tables, which hold the ledger's records and from which every result is computed."""

from kobo.records.record_types import CALL, MARKET_SERIES, VERDICTS
from kobo.results.expectations import Suite

_SHARES = ["confidence", "probability"]
# A number whose name ends in a unit of money or time is an amount, so a new one is checked too.
_AMOUNTS = [name for name in CALL.fields if name.endswith(("_usd", "_seconds"))]

RAW_SUITES = {
    "raw_calls": Suite(required=["question", "agent"], shares=_SHARES, counts=_AMOUNTS),
    "raw_grades": Suite(required=["question", "agent"], shares=["correct"]),
    "raw_reviews": Suite(required=["agent", "reviewed_at"], one_of={"verdict": VERDICTS}),
    "raw_market_values": Suite(required=["date"], finite=["value"], one_of={"series": MARKET_SERIES}),
}
