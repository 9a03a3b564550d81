"""What a write said that was stored already. Its audit entry notes that, so that an undo can keep it."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from kobo.ledger.audit_chain import Entry, RowSet

# The fields of a row that were repeated, or None for all of them.
Names = tuple[str, ...] | None
# Ranges of rows, by what was said of them.
Said = dict[Names, list[list[int]]]

_WHOLE, _IN_PART, _RESTORING = "repeats", "repeats_in_part", "restoring"


@dataclass
class Repeats:
    rows: defaultdict[Names, list[int]] = field(default_factory=lambda: defaultdict(list))
    # The rows, its own or repeated, by which the write meant to overrule any correction. None until it
    # meets a stored record.
    restoring: list[int] | None = None

    def ranges(self) -> Said:
        return {names: RowSet.of(row_ids).ranges for names, row_ids in self.rows.items()}

    def details(self) -> dict[str, Any]:
        ranges = self.ranges()
        in_part = {",".join(names): spans for names, spans in ranges.items() if names is not None}
        details = {name: value for name, value in ((_WHOLE, ranges.get(None)), (_IN_PART, in_part)) if value}
        return details if self.restoring is None else details | {_RESTORING: RowSet.of(self.restoring).ranges}


def rows_said_by(entry: Entry) -> Said:
    """The rows that an entry wrote, and those that it would have written had they not been there."""
    details = entry.details
    said: Said = {
        tuple(filter(None, names.split(","))): spans for names, spans in details.get(_IN_PART, {}).items()
    }
    # The last row may only name the file.
    last_row = entry.next_row - 1 - details.get("has_source", 0)
    whole = RowSet([(entry.first_row, last_row), *details.get(_WHOLE, [])]).ranges
    return said | {None: whole} if whole else said


def all_rows_said_by(entry: Entry) -> RowSet:
    return RowSet(span for spans in rows_said_by(entry).values() for span in spans)


def has_met_stored_records(entry: Entry) -> bool:
    return not {_WHOLE, _IN_PART, _RESTORING}.isdisjoint(entry.details)


def restoring_rows(entry: Entry) -> RowSet:
    """An entry that does not list them took effect with every row."""
    return RowSet(entry.details.get(_RESTORING, [(1, entry.next_row)]))
