"""One write to the ledger: deciding what is new, appending it, and sealing it with an audit entry."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any

import orjson
from sqlalchemy import Connection, insert

from kobo.clock import stamp
from kobo.ledger.chain import GENESIS_HASH, SALT_BYTES, Entry, RowSet, encode, row_digest
from kobo.ledger.kinds import Fields, Kind
from kobo.ledger.reading import Reader, Version
from kobo.ledger.tables import entries, insert_rows, records

_ROWS_PER_INSERT = 50_000
_END_OF_DAY = "T23:59:59.999999Z"


@dataclass
class Receipt:
    """What a write did, by kind of record. `entry_id` stays None when it changed nothing."""

    entry_id: int | None = None
    added: Counter[str] = field(default_factory=Counter)
    corrected: Counter[str] = field(default_factory=Counter)
    unchanged: Counter[str] = field(default_factory=Counter)
    # Rows that repeat a version which has since been corrected. The correction stands.
    outdated: Counter[str] = field(default_factory=Counter)


class Writer(Reader):
    """Holds the ledger's write lock, so what it reads stays true until it commits."""

    def __init__(self, connection: Connection, action: str, now: datetime) -> None:
        super().__init__(connection)
        self.now = now
        self.receipt = Receipt()
        # Goes into the audit entry, which can never be erased: ids and counts only, no user's text.
        self.detail: dict[str, Any] = {}
        self._action = action
        self._recorded_at = stamp(now)
        self._a_day_ahead = stamp(now + timedelta(days=1))
        head = self.head()
        self._entry_id = head.id + 1 if head else 1
        self._previous_hash = head.hash if head else GENESIS_HASH
        self._first_row = self._next_row = head.next_row if head else 1
        self._rows_hash = hashlib.sha256()
        self._repeated: list[int] = []
        self._pending: list[tuple[Any, ...]] = []

    def append(self, kind: Kind, batch: Sequence[Fields], *, can_restore: bool = False) -> None:
        """Add what is new in `batch`; a record that differs from its stored version corrects it.

        A record equal to an older version is skipped unless `can_restore`, so that reading an old
        log again does not take back the corrections made since.
        """
        subjects = kind.subjects_of(batch)
        stored = self.versions(kind, subjects)
        if not stored and len(set(kind.keys_of(batch))) == len(batch):
            self._add_rows(
                kind, batch, subjects, [self._first_known(kind, fields) for fields in batch], False
            )
        else:
            for fields in batch:
                self._compare_and_add(kind, fields, stored.setdefault(kind.key_of(fields), []), can_restore)
        self._flush()

    def restate(self, kind: Kind, fields: Fields, known_at: str, is_correction: bool) -> None:
        """Add a row in place of one that is being erased, as known when that one was."""
        self._add(kind, fields, fields, known_at, is_correction)
        self._flush()

    def rely_on(self, row_ids: Iterable[int]) -> None:
        """Note stored rows that this write repeats, so that undoing their import keeps them."""
        self._repeated.extend(row_id for row_id in row_ids if row_id < self._first_row)

    def seal(self) -> None:
        row_count = self._next_row - self._first_row
        if not row_count and not self.detail:
            return
        detail = self.detail | {"kinds": self.receipt.added + self.receipt.corrected}
        if self._repeated:
            detail["repeats"] = RowSet.of(self._repeated).ranges
        entry = Entry(
            id=self._entry_id,
            recorded_at=self._recorded_at,
            action=self._action,
            detail=encode(detail),
            first_row=self._first_row,
            row_count=row_count,
            rows_hash=self._rows_hash.hexdigest(),
            previous_hash=self._previous_hash,
        )
        self.connection.execute(insert(entries), asdict(replace(entry, hash=entry.expected_hash())))
        self.receipt.entry_id = entry.id

    def _compare_and_add(
        self, kind: Kind, fields: Fields, versions: list[Version], can_restore: bool
    ) -> None:
        if not versions:
            versions.append(self._add(kind, fields, fields, self._first_known(kind, fields), False))
        elif _says_the_same(kind, fields, versions[-1]):
            self.receipt.unchanged[kind.name] += 1
            self.rely_on(version.row_id for version in versions)
        elif not can_restore and any(_says_the_same(kind, fields, version) for version in versions):
            self.receipt.outdated[kind.name] += 1
        else:
            versions.append(self._add_version(kind, fields, versions))

    def _first_known(self, kind: Kind, fields: Fields) -> str:
        event_time = fields.get(kind.event_time) if kind.event_time else None
        if event_time is None:
            return self._recorded_at
        # An outcome dated today with no hour is plainly known already.
        if self._recorded_at < event_time <= self._a_day_ahead and event_time.endswith(_END_OF_DAY):
            return self._recorded_at
        return event_time

    def _add_version(self, kind: Kind, fields: Fields, versions: list[Version]) -> Version:
        latest = versions[-1].fields
        if not kind.is_merged:
            return self._add(kind, fields, fields, self._recorded_at, True)
        self.rely_on(version.row_id for version in versions)
        changes = {name: value for name, value in fields.items() if latest.get(name) != value}
        # Filling a blank is first knowledge, so the order of two files does not matter. A regrade
        # fills one too, but it takes back grades that earlier scores rested on.
        is_correction = any(name in latest or name == "is_regraded" for name in changes)
        known_at = self._recorded_at if is_correction else self._first_known(kind, fields)
        body = {name: fields[name] for name in kind.key if name in fields} | changes
        return self._add(kind, body, latest | fields, known_at, is_correction)

    def _add(self, kind: Kind, body: Fields, whole: Fields, known_at: str, is_correction: bool) -> Version:
        self._add_rows(kind, [body], [kind.subject_of(body)], [known_at], is_correction)
        return Version(self._next_row - 1, known_at, whole)

    def _add_rows(
        self,
        kind: Kind,
        bodies: Sequence[Fields],
        subjects: Sequence[str],
        known_at: Sequence[str],
        is_correction: bool,
    ) -> None:
        """Column by column, since an import passes millions of rows through here."""
        if not (count := len(bodies)):
            return
        pool = os.urandom(SALT_BYTES * count)
        columns = (
            range(self._next_row, self._next_row + count),
            [self._entry_id] * count,
            [kind.name] * count,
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
        (self.receipt.corrected if is_correction else self.receipt.added)[kind.name] += count

    def _flush(self) -> None:
        if self._pending:
            insert_rows(self.connection, records, self._pending)
            self._pending = []


def _says_the_same(kind: Kind, fields: Fields, version: Version) -> bool:
    return fields.items() <= version.fields.items() if kind.is_merged else fields == version.fields


def _spelled(body: Fields) -> str:
    """orjson is ten times quicker, but takes fewer types, and writes null for a NaN that must be refused."""
    try:
        text = orjson.dumps(body, option=orjson.OPT_SORT_KEYS).decode()
    except TypeError:
        return encode(body)
    return encode(body) if "null" in text else text
