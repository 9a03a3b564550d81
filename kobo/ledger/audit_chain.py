"""Audit entries and the hashes that chain them.

Do not change how a hash is computed, even by one byte: existing ledgers would no longer verify.
"""

import hashlib
import json
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

GENESIS_HASH = "0" * 64
SALT_BYTES = 16

# Canonical JSON: the same value always gives the same text, and so the same hash.
encode = json.JSONEncoder(separators=(",", ":"), sort_keys=True, ensure_ascii=False, allow_nan=False).encode


def row_digest(
    row_id: int,
    entry_id: int,
    type_name: str,
    known_at: str,
    is_correction: bool,
    subject: str,
    body: str,
    salt: bytes,
) -> bytes:
    """Return the salted SHA-256 digest of one row."""
    # Erasure deletes the salt, so the digest that remains cannot be used to confirm a guess at the content.
    content = (
        f"{row_id}|{entry_id}|{type_name}|{known_at}|{int(is_correction)}|{len(subject)}|{subject}|{body}"
    )
    return hashlib.sha256(salt + content.encode()).digest()


@dataclass(frozen=True)
class Entry:
    """The audit entry of one write, such as an import, a single record, an undo or an erasure."""

    id: int
    recorded_at: str
    action: str
    detail: str
    first_row: int
    row_count: int
    rows_hash: str
    previous_hash: str
    hash: str = ""

    @property
    def details(self) -> dict[str, Any]:
        return json.loads(self.detail)

    @property
    def next_row(self) -> int:
        """The id that follows this entry's last row."""
        return self.first_row + self.row_count

    def summary(self) -> str:
        """Say in a few words what the write did, such as how many records of each type it stored."""
        details = self.details
        counts = ", ".join(f"{count:,} {type_name}" for type_name, count in details.get("kinds", {}).items())
        if "rows" in details and "entry" not in details:
            erased = sum(last - first + 1 for first, last in details["rows"])
            return f"erases {erased:,} row{'s' * (erased != 1)}"
        return f"takes back entry {details['entry']}" if "entry" in details else counts or "nothing new"

    def expected_hash(self) -> str:
        """Compute the hash from the other fields. It equals `hash` unless the entry has been altered."""
        content = [self.id, self.recorded_at, self.action, self.detail, self.first_row, self.row_count]
        return hashlib.sha256(encode([*content, self.rows_hash, self.previous_hash]).encode()).hexdigest()


class RowSet:
    """A set of row ids, held as sorted, inclusive ranges. Audit entries list rows in this form."""

    def __init__(self, ranges: Iterable[Iterable[int]] = ()) -> None:
        self.ranges: list[list[int]] = []
        for first, last in sorted(map(tuple, ranges)):
            if self.ranges and first <= self.ranges[-1][1] + 1:
                self.ranges[-1][1] = max(last, self.ranges[-1][1])
            elif first <= last:
                self.ranges.append([first, last])
        self._starts = [first for first, _ in self.ranges]

    @classmethod
    def of(cls, row_ids: Iterable[int]) -> "RowSet":
        return cls((row_id, row_id) for row_id in row_ids)

    def __contains__(self, row_id: int) -> bool:
        place = bisect_right(self._starts, row_id)
        return place > 0 and row_id <= self.ranges[place - 1][1]

    def ids(self) -> Iterable[int]:
        return (row_id for first, last in self.ranges for row_id in range(first, last + 1))
