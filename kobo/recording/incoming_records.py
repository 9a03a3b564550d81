"""Records on their way into the ledger, each with the rows that it came from, for a refusal to name."""

from dataclasses import dataclass
from typing import NamedTuple

from kobo.recording.findings import Findings
from kobo.records.ledger_schema import RecordType
from kobo.records.refusals import Fix
from kobo.records.typed_records import Fields


class Row(NamedTuple):
    number: int
    values: Fields


@dataclass(slots=True)
class Part:
    """One record, and the rows that it came from."""

    fields: Fields
    rows: list[Row]

    def reject(self, findings: Findings, field: str, reason: str, fix: Fix | None = None) -> None:
        for row in [row for row in self.rows if field in row.values] or self.rows:
            findings.reject(row.number, field, reason, fix=fix)


# One question's records, by type.
Parts = dict[RecordType, list[Part]]
