"""Checks on the raw tables, which hold the ledger's records and from which every result is computed."""

from kobo.records.field_rules import VERDICTS
from kobo.records.ledger_schema import MARKET_SERIES
from kobo.records.typed_records import Call
from kobo.results.expectations import Suite

RAW_SUITES = {
    "raw_calls": Suite(
        required=["question", "agent"], shares=["confidence", "probability"], counts=Call.amounts()
    ),
    "raw_grades": Suite(required=["question", "agent"], shares=["correct"]),
    "raw_reviews": Suite(required=["agent", "reviewed_at"], one_of={"verdict": VERDICTS}),
    "raw_market_values": Suite(required=["date"], finite=["value"], one_of={"series": MARKET_SERIES}),
}
