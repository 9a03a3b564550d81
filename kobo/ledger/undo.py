"""Taking back a write. Each record that it touched is built again from what the other writes said."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from kobo.base.errors import KoboError
from kobo.ledger.audit_chain import Entry, RowSet
from kobo.ledger.reading import ERASE, IMPORT, UNDO, Key, Row, Version
from kobo.ledger.repeats import all_rows_said_by, has_met_stored_records
from kobo.ledger.store import Ledger
from kobo.ledger.versions import Change, after, change_of, repeated_version
from kobo.ledger.write_history import Statement, Statements
from kobo.ledger.writing import DryRun, Writer
from kobo.records.answer_matching import PENDING
from kobo.records.record_types import ACCESS, DOCUMENT, OUTCOME, RecordType, record_type_named

_SUBJECTS_PER_STEP = 20_000


@dataclass
class Undone:
    """Of each kind, how many records are gone, how many changed, and how many other writes gave alike."""

    gone: Counter[str] = field(default_factory=Counter)
    changed: Counter[str] = field(default_factory=Counter)
    kept: Counter[str] = field(default_factory=Counter)
    # Documents that the entry made private, and that stay so for a later version's sake.
    still_private: list[str] = field(default_factory=list)


def undo(ledger: Ledger, entry_id: int, *, is_dry_run: bool = False) -> Undone:
    """Take back one entry as if it had never been made. Its rows stay in the chain, and count at no date."""
    with suppress(DryRun), ledger.write(UNDO) as writer:
        history = writer.entries()
        target = _checked(history, entry_id)
        if target is history[-1] and not has_met_stored_records(target):
            # The usual case, and quick for millions of rows: nothing else bears on them.
            going, result = all_rows_said_by(target), Undone(Counter(target.details["kinds"]))
        else:
            undoing = _Undoing(writer, history, target)
            going, result = undoing.rebuild(), undoing.result
        writer.detail = {"entry": entry_id, "rows": going.ranges}
        if is_dry_run:
            raise DryRun
    return result


def undone_entries(history: Iterable[Entry]) -> set[int]:
    return {entry.details["entry"] for entry in history if entry.action == UNDO}


def _checked(history: Sequence[Entry], entry_id: int) -> Entry:
    target = next((entry for entry in history if entry.id == entry_id), None)
    if target is None:
        raise KoboError(f"The ledger has no entry {entry_id}. `kobo log` lists them.")
    if target.action in (UNDO, ERASE):
        what = "an undo" if target.action == UNDO else "an erasure"
        raise KoboError(f"Entry {entry_id} is {what}, which cannot be taken back.")
    if "action" in target.details["kinds"]:
        raise KoboError(
            f"Entry {entry_id} records a write outside KOBO. Taking it back could run that twice."
        )
    if entry_id in undone_entries(history):
        raise KoboError(f"Entry {entry_id} has been undone already.")
    return target


class _Undoing:
    def __init__(self, writer: Writer, history: Sequence[Entry], target: Entry) -> None:
        self.result = Undone()
        self._writer, self._target = writer, target
        self._statements = Statements(writer, history)
        self._touched = self._statements.rows_of(target)
        self._undone = undone_entries(history) | {target.id}
        self._standing_writes = {
            entry.id for entry in history if entry.action not in (UNDO, ERASE)
        } - self._undone
        self._removed = writer.removed_rows()
        # For each touched document that still stands, the last entry that gave it.
        self._documents: dict[Key, int] = {}

    def rebuild(self) -> RowSet:
        """Restate what has to be, and return the rows that go."""
        subjects = self._writer.subjects_by_kind(self._touched.ranges)
        # Who may see a document depends on which of its versions stand, so that comes last.
        subjects[ACCESS.name] = subjects.pop(ACCESS.name, set()) | subjects.get(DOCUMENT.name, set())
        going: list[int] = []
        for name, found in subjects.items():
            ordered = sorted(found)
            for start in range(0, len(ordered), _SUBJECTS_PER_STEP):
                rows = self._writer.rows_about(name, ordered[start : start + _SUBJECTS_PER_STEP])
                going += self._rebuild_records(record_type_named(name), sorted(rows))
        return RowSet.of(going)

    def _rebuild_records(self, kind: RecordType, rows: list[Row]) -> Iterator[int]:
        by_key: defaultdict[Key, list[Row]] = defaultdict(list)
        for row in rows:
            by_key[kind.key_of(row.fields)].append(row)
        records = {}
        for key, own in by_key.items():
            if kind is not ACCESS and not any(row.id in self._touched for row in own):
                continue
            # Most of a growing log only repeats a row that another import wrote, and nothing has corrected.
            if len(own) == 1 and own[0].entry_id in self._standing_writes and kind is not DOCUMENT:
                self.result.kept[kind.name] += kind is not ACCESS
            else:
                records[key] = own
        said = self._statements.about(kind, (row for own in records.values() for row in own))
        for key, own in records.items():
            standing = [each for each in said.get(key, []) if self._stands(kind, key, each)]
            if kind is DOCUMENT and standing:
                self._documents[key] = standing[-1].entry.id
            stored = [row for row in own if row.id not in self._removed]
            going = self._replace(kind, stored, standing)
            if going or (standing and kind is not ACCESS):
                fate = (
                    self.result.kept if not going else self.result.changed if standing else self.result.gone
                )
                fate[kind.name] += 1
            yield from going

    def _stands(self, kind: RecordType, key: Key, statement: Statement) -> bool:
        entry = statement.entry
        if entry.id not in self._undone:
            return True
        # Whoever imported a later version counted on the document's being private.
        is_relied_on = kind is ACCESS and entry.action == IMPORT and self._documents.get(key, 0) > entry.id
        if is_relied_on and statement.fields.get("is_private"):
            self.result.still_private += key
            return True
        return False

    def _replace(self, kind: RecordType, rows: list[Row], statements: list[Statement]) -> list[int]:
        """Rows stay as far as they are what the statements would have written. The rest are written anew."""
        left, kept = iter(rows), set()
        for change, entry in _replayed(kind, statements):
            # Once no row fits, none is left, and so the later versions follow in their order.
            if row := next((each for each in left if _is_as_stored(change, each)), None):
                kept.add(row.id)
            else:
                self._writer.restate(kind, change, is_imported=entry.action == IMPORT)
        return [row.id for row in rows if row.id not in kept]


def _replayed(kind: RecordType, statements: Iterable[Statement]) -> Iterator[tuple[Change, Entry]]:
    versions: list[Version] = []
    for entry, fields, can_restore in statements:
        # With no outcome to take back, "pending" would not have been stored.
        is_idle = kind is OUTCOME and not versions and fields.get("outcome") == PENDING
        if not is_idle and repeated_version(kind, fields, versions, can_restore) is None:
            change = change_of(kind, fields, versions, entry.recorded_at)
            versions.append(after(kind, change, versions, row_id=0))
            yield change, entry


def _is_as_stored(change: Change, row: Row) -> bool:
    # Consent covers a document's row by its id, and would not pass to a new one.
    if "personal" in row.fields:
        return change.body == row.fields
    return change == (row.fields, row.known_at, row.is_correction)
