"""The hashes of the audit chain. Stored ledgers depend on every byte of these recipes."""

import hashlib
import json
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

GENESIS_HASH = "0" * 64
SALT_BYTES = 16

encode = json.JSONEncoder(separators=(",", ":"), sort_keys=True, ensure_ascii=False, allow_nan=False).encode


def row_digest(
    row_id: int,
    entry_id: int,
    kind: str,
    known_at: str,
    is_correction: bool,
    subject: str,
    body: str,
    salt: bytes,
) -> bytes:
    # The salt keeps an erased row's digest from confirming a guess at its content.
    content = f"{row_id}|{entry_id}|{kind}|{known_at}|{int(is_correction)}|{len(subject)}|{subject}|{body}"
    return hashlib.sha256(salt + content.encode()).digest()


@dataclass(frozen=True)
class Entry:
    """One write: an import, a single record, or the undoing of one."""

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
        return self.first_row + self.row_count

    def summary(self) -> str:
        details = self.details
        counts = ", ".join(f"{count:,} {kind}" for kind, count in details.get("kinds", {}).items())
        if "rows" in details and "entry" not in details:
            erased = sum(last - first + 1 for first, last in details["rows"])
            return f"erases {erased:,} row{'s' * (erased != 1)}"
        return f"takes back entry {details['entry']}" if "entry" in details else counts or "nothing new"

    def expected_hash(self) -> str:
        content = [self.id, self.recorded_at, self.action, self.detail, self.first_row, self.row_count]
        return hashlib.sha256(encode([*content, self.rows_hash, self.previous_hash]).encode()).hexdigest()


class RowSet:
    """Row ids as sorted, inclusive ranges, which is how an entry lists the rows that it refers to."""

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
