"""Tracking the stored rows that a write repeated.

A record that is already stored is not stored again. The write's audit entry lists the existing row instead,
so that undoing the write which first stored it does not lose the record.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from kobo.ledger.audit_chain import Entry, RowSet

# The fields of a row that were repeated, or None for all of them.
Names = tuple[str, ...] | None
# The rows that a write stored or repeated, as ranges of ids, grouped by which of their fields it gave.
Said = dict[Names, list[list[int]]]

# Keys in an audit entry's details.
_WHOLE, _IN_PART, _RESTORING = "repeats", "repeats_in_part", "restoring"


@dataclass
class Repeats:
    """Collects the ids of the stored rows that a write in progress repeats."""

    rows: defaultdict[Names, list[int]] = field(default_factory=lambda: defaultdict(list))
    # The rows, new or repeated, that the write gave with `can_restore`, and so meant to overrule any
    # correction. This is None until the write has compared a record with stored versions.
    restoring: list[int] | None = None

    def ranges(self) -> Said:
        return {names: RowSet.of(row_ids).ranges for names, row_ids in self.rows.items()}

    def details(self) -> dict[str, Any]:
        """Return the repeats in the form in which the audit entry stores them."""
        ranges = self.ranges()
        in_part = {",".join(names): spans for names, spans in ranges.items() if names is not None}
        details = {name: value for name, value in ((_WHOLE, ranges.get(None)), (_IN_PART, in_part)) if value}
        return details if self.restoring is None else details | {_RESTORING: RowSet.of(self.restoring).ranges}


def rows_said_by(entry: Entry) -> Said:
    """Return the rows that an entry wrote, and those that it would have written had they not been stored."""
    details = entry.details
    said: Said = {
        tuple(filter(None, names.split(","))): spans for names, spans in details.get(_IN_PART, {}).items()
    }
    # If the entry names a source file, its last row holds that name and is not a record.
    last_row = entry.next_row - 1 - details.get("has_source", 0)
    whole = RowSet([(entry.first_row, last_row), *details.get(_WHOLE, [])]).ranges
    return said | {None: whole} if whole else said


def all_rows_said_by(entry: Entry) -> RowSet:
    """Return the rows of `rows_said_by` as one set, whichever of their fields the entry gave."""
    return RowSet(span for spans in rows_said_by(entry).values() for span in spans)


def has_met_stored_records(entry: Entry) -> bool:
    """Whether the write compared any of its records with stored versions, and so may depend on them."""
    return not {_WHOLE, _IN_PART, _RESTORING}.isdisjoint(entry.details)


def restoring_rows(entry: Entry) -> RowSet:
    """Return the rows that the entry gave with `can_restore`. If it has no such list, all of them count."""
    return RowSet(entry.details.get(_RESTORING, [(1, entry.next_row)]))
