"""One write to the ledger: deciding what is new, appending it, and sealing it with an audit entry."""

import hashlib
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from typing import Any

import orjson
from sqlalchemy import Connection, insert

from kobo.base.clock import stamp
from kobo.ledger.audit_chain import GENESIS_HASH, SALT_BYTES, Entry, RowSet, encode, row_digest
from kobo.ledger.authorship import authorship
from kobo.ledger.reading import IMPORT, RECORD, UNDO, Reader, Version
from kobo.ledger.repeats import Repeats, rows_said_by
from kobo.ledger.tables import entries, insert_rows, records
from kobo.ledger.versions import Change, after, change_of, first_known, repeated_version, rows_repeated
from kobo.ledger.write_history import as_first_written
from kobo.records.ledger_schema import SOURCE, RecordType
from kobo.records.typed_records import Fields

_ROWS_PER_INSERT = 50_000


@dataclass
class Receipt:
    """What a write did, by type of record. `entry_id` stays None when it left no entry."""

    entry_id: int | None = None
    added: Counter[str] = field(default_factory=Counter)
    corrected: Counter[str] = field(default_factory=Counter)
    unchanged: Counter[str] = field(default_factory=Counter)
    # Rows that repeat a version which has since been corrected. The correction stands.
    outdated: Counter[str] = field(default_factory=Counter)

    @property
    def has_changes(self) -> bool:
        return bool(self.added or self.corrected)


class DryRun(Exception):
    """Rolls a write back."""


class Writer(Reader):
    """One transaction. It holds the ledger's write lock, so what it reads stays true until it commits."""

    def __init__(self, connection: Connection, action: str, now: datetime) -> None:
        super().__init__(connection)
        self.now = now
        self.receipt = Receipt()
        # Goes into the audit entry, which can never be erased: ids and counts only, no user's text.
        self.detail: dict[str, Any] = {}
        self.action = action
        self._recorded_at = stamp(now)
        head = self.head()
        self._entry_id = head.id + 1 if head else 1
        self._previous_hash = head.hash if head else GENESIS_HASH
        self._first_row = self._next_row = head.next_row if head else 1
        self._rows_hash = hashlib.sha256()
        self._repeats = Repeats()
        self._imported: list[int] = []
        self._source = dict(authorship())
        self._pending: list[tuple[Any, ...]] = []

    def append(self, record_type: RecordType, batch: Sequence[Fields], *, can_restore: bool = False) -> None:
        """Add what is new in `batch`; a record that differs from its stored version corrects it.

        A record equal to an older version is skipped unless `can_restore`.
        """
        if record_type.typed:
            raise TypeError(f"A {record_type.name} must pass the rules of kobo.recording.check_and_store.")
        self.append_past_rules(record_type, batch, can_restore=can_restore)

    def append_past_rules(
        self, record_type: RecordType, batch: Sequence[Fields], *, can_restore: bool = False
    ) -> None:
        """Append records of any type. Only `kobo.recording` calls this, with records that it has checked."""
        subjects = record_type.subjects_of(batch)
        stored = self.versions(record_type, subjects, batch[0].get("made_at") if len(batch) == 1 else None)
        if not stored and len(set(record_type.keys_of(batch))) == len(batch):
            known_at = [first_known(record_type, fields, self._recorded_at) for fields in batch]
            self._add_rows(record_type, batch, subjects, known_at, False)
        else:
            for fields in batch:
                self._compare_and_add(
                    record_type, fields, stored.setdefault(record_type.key_of(fields), []), can_restore
                )
        self._flush()

    def restate(self, record_type: RecordType, change: Change, *, is_imported: bool) -> int:
        """Add a row in place of one that an undo or an erasure removes, and return its id."""
        row_id = self._add(record_type, change)
        self._imported += [row_id] * is_imported
        return row_id

    def name_source(self, file_name: str) -> None:
        """Note which file this write came from. It goes in a row, since an audit entry cannot be erased."""
        self._source["file"] = file_name.encode(errors="replace").decode()

    def seal(self) -> None:
        if self._next_row == self._first_row and not self.detail and not self._repeats_anew():
            return
        detail = (
            self.detail | self._repeats.details() | {"kinds": self.receipt.added + self.receipt.corrected}
        )
        if self._imported:
            detail["imported"] = RowSet.of(self._imported).ranges
        if self._source:
            detail["has_source"] = True
            self._add(
                SOURCE, Change({"entry": str(self._entry_id), **self._source}, self._recorded_at, False)
            )
        self._flush()
        entry = Entry(
            id=self._entry_id,
            recorded_at=self._recorded_at,
            action=self.action,
            detail=encode(detail),
            first_row=self._first_row,
            row_count=self._next_row - self._first_row,
            rows_hash=self._rows_hash.hexdigest(),
            previous_hash=self._previous_hash,
        )
        self.connection.execute(insert(entries), asdict(replace(entry, hash=entry.expected_hash())))
        self.receipt.entry_id = entry.id

    def _repeats_anew(self) -> bool:
        """Whether a write that adds no row still needs an audit entry.

        It does if it repeats another write's records, so that undoing that one keeps them. It does not if a
        standing entry said exactly the same: the same file twice is one import.
        """
        if self.action not in (IMPORT, RECORD) or not (said := self._repeats.ranges()):
            return False
        traced = as_first_written(self)
        said = traced(said)
        newest = max(spans[-1][1] for spans in said.values())
        undone = {entry.details["entry"] for entry in self.entries(UNDO)}
        author = self.entry_id_of(newest)
        candidates = [*self.entries(after=author - 1, through=author), *self.entries_without_records(author)]
        standing = [each for each in candidates if each.id not in undone and each.action in (IMPORT, RECORD)]
        return not any(
            # A record from Python that repeats another may leave out the time that the first was given.
            traced(rows_said_by(each)) == said or (each.id == author and each.action == self.action == RECORD)
            for each in standing
        )

    def _compare_and_add(
        self, record_type: RecordType, fields: Fields, versions: list[Version], can_restore: bool
    ) -> None:
        place = repeated_version(record_type, fields, versions, can_restore)
        relied_on = versions if place is None else versions[: place + 1]
        row_ids = []
        if relied_on and (record_type.is_merged or place is not None):
            for row_id, names in rows_repeated(record_type, fields, relied_on):
                if row_id < self._first_row:
                    self._repeats.rows[names].append(row_id)
                    row_ids.append(row_id)
        if place is None:
            change = change_of(record_type, fields, versions, self._recorded_at)
            versions.append(after(record_type, change, versions, self._add(record_type, change)))
            row_ids.append(versions[-1].row_id)
        else:
            (self.receipt.unchanged if place == len(versions) - 1 else self.receipt.outdated)[
                record_type.name
            ] += 1
        self._repeats.restoring = self._repeats.restoring or []
        self._repeats.restoring += row_ids * can_restore

    def _add(self, record_type: RecordType, change: Change) -> int:
        body, known_at, is_correction = change
        self._add_rows(record_type, [body], [record_type.subject_of(body)], [known_at], is_correction)
        return self._next_row - 1

    def _add_rows(
        self,
        record_type: RecordType,
        bodies: Sequence[Fields],
        subjects: Sequence[str],
        known_at: Sequence[str],
        is_correction: bool,
    ) -> None:
        """Queue rows for insertion. It works column by column, since an import brings millions of rows."""
        if not (count := len(bodies)):
            return
        pool = os.urandom(SALT_BYTES * count)
        columns = (
            range(self._next_row, self._next_row + count),
            [self._entry_id] * count,
            [record_type.name] * count,
            known_at,
            [is_correction] * count,
            subjects,
            list(map(_spelled, bodies)),
            [pool[start : start + SALT_BYTES] for start in range(0, len(pool), SALT_BYTES)],
        )
        digests = list(map(row_digest, *columns))
        self._rows_hash.update(b"".join(digests))
        self._next_row += count
        self._pending += zip(*columns, digests, strict=True)
        if len(self._pending) >= _ROWS_PER_INSERT:
            self._flush()
        if record_type is not SOURCE:
            (self.receipt.corrected if is_correction else self.receipt.added)[record_type.name] += count

    def _flush(self) -> None:
        if self._pending:
            insert_rows(self.connection, records, self._pending)
            self._pending = []


def _spelled(body: Fields) -> str:
    """A record's stored JSON.

    orjson is ten times quicker than `encode`, but takes fewer types, and writes null for a NaN that must be
    refused. So `encode` has the last word on any doubtful record.
    """
    try:
        text = orjson.dumps(body, option=orjson.OPT_SORT_KEYS).decode()
    except TypeError:
        return encode(body)
    return encode(body) if "null" in text else text
