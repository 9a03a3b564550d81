"""Checking every row and entry against the audit chain."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import select

from kobo.base.folder import Folder
from kobo.ledger.audit_chain import GENESIS_HASH, Entry, RowSet, row_digest
from kobo.ledger.loss_detection import LedgerBehind, LedgerLost
from kobo.ledger.reading import ERASE, Reader, streamed
from kobo.ledger.store import Ledger, open_ledger, open_unchecked
from kobo.ledger.tables import records


@dataclass(frozen=True)
class Verification:
    """The result of verifying a ledger: its size, its newest entry's hash, and any problems found."""

    entries: int
    rows: int
    head_hash: str
    problems: list[str]

    @property
    def is_intact(self) -> bool:
        return not self.problems


def verify_workspace(folder: Folder) -> Verification:
    """Verify the workspace's ledger. If it is lost or cut short, that is reported as the first problem."""
    try:
        try:
            return verify(open_ledger(folder))
        except LedgerBehind as loss:
            found = verify(open_unchecked(folder))
            return replace(found, problems=[str(loss), *found.problems])
    except LedgerLost as loss:
        return Verification(0, 0, GENESIS_HASH, [str(loss)])


def verify(ledger: Ledger, witness: tuple[int, str] | None = None) -> Verification:
    """Recompute every hash in the ledger, and report what does not match.

    `witness` is the id and hash of an entry, kept outside the ledger, that must be present. Without one, a
    chain whose newest entries were removed still verifies.
    """
    with ledger.read() as reader:
        return verify_from(reader, witness)


def verify_from(reader: Reader, witness: tuple[int, str] | None = None) -> Verification:
    """Like `verify`, but inside a transaction that is already open."""
    history = reader.entries()
    problems = list(_chain_problems(history))
    # Skip altered entries. They are reported already, and their row ranges may not even be numbers.
    sound = [entry for entry in history if entry.hash == entry.expected_hash()]
    erased = RowSet(span for entry in sound if entry.action == ERASE for span in entry.details["rows"])
    for entry in sound:
        problems.extend(_row_problems(reader, entry, erased))
    end = sound[-1].next_row if sound else 1
    outside = select(records.c.id).where((records.c.id >= end) | (records.c.id < 1)).order_by(records.c.id)
    if (stray := reader.connection.scalar(outside.limit(1))) is not None:
        problems.append(f"Row {stray} belongs to no sound audit entry.")
    if witness and witness not in {(entry.id, entry.hash) for entry in history}:
        problems.append(f"Entry {witness[0]}, which the last refresh read, is gone or has been rewritten.")
    return Verification(len(history), end - 1, history[-1].hash if history else GENESIS_HASH, problems)


def _chain_problems(history: list[Entry]) -> Iterator[str]:
    expected_id, previous_hash = 1, GENESIS_HASH
    for entry in history:
        if entry.id != expected_id:
            yield f"Entry {expected_id} is missing."
        elif entry.previous_hash != previous_hash:
            yield f"Entry {entry.id} does not follow the entry before it."
        if entry.hash != entry.expected_hash():
            yield f"Entry {entry.id} has been altered or moved."
        expected_id, previous_hash = entry.id + 1, entry.hash


def _row_problems(reader: Reader, entry: Entry, erased: RowSet) -> list[str]:
    query = select(records).where(records.c.id.between(entry.first_row, entry.next_row - 1))
    problems = []
    rows_hash = hashlib.sha256()
    expected_id = entry.first_row
    for row in reader.connection.execute(streamed(query.order_by(records.c.id))):
        if row.id != expected_id:
            problems.append(_missing_rows_message(entry, expected_id, row.id - 1))
        if not _is_sound(row, erased):
            problems.append(f"Row {row.id} ({row.kind}, entry {entry.id}) has been altered or moved.")
        else:
            rows_hash.update(row.digest)
        expected_id = row.id + 1
    if expected_id != entry.next_row:
        problems.append(_missing_rows_message(entry, expected_id, entry.next_row - 1))
    if not problems and rows_hash.hexdigest() != entry.rows_hash:
        problems.append(
            f"One of rows {entry.first_row} to {entry.next_row - 1} (entry {entry.id}) was replaced."
        )
    return problems


def _is_sound(row: Any, erased: RowSet) -> bool:
    """Whether a row matches its digest or, if it was erased, is properly empty."""
    *content, digest = row
    if row.id in erased:
        return (row.subject, row.body, row.salt) == (None, None, None) and isinstance(digest, bytes)
    try:
        return row_digest(*content) == digest
    except TypeError:
        return False


def _missing_rows_message(entry: Entry, first: int, last: int) -> str:
    rows = f"Row {first} is" if first == last else f"Rows {first} to {last} are"
    return f"{rows} missing from entry {entry.id}."
