"""Undoing a write. Each record that it touched is rebuilt by replaying the other writes of that record."""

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
from kobo.records.ledger_schema import ACCESS, DOCUMENT, OUTCOME, RecordType, record_type_named

_SUBJECTS_PER_STEP = 20_000


@dataclass
class Undone:
    """What an undo did, as counts of records by type.

    `gone` were removed, `changed` now have other content, and `kept` are unchanged because another write gave
    the same.
    """

    gone: Counter[str] = field(default_factory=Counter)
    changed: Counter[str] = field(default_factory=Counter)
    kept: Counter[str] = field(default_factory=Counter)
    # Documents that the entry made private, and that stay private because a later version was imported.
    still_private: list[str] = field(default_factory=list)


def undo(ledger: Ledger, entry_id: int, *, is_dry_run: bool = False) -> Undone:
    """Undo one entry, as if it had never been written.

    Its rows stay in the audit chain, but no longer count, even in results for past dates.
    """
    with suppress(DryRun), ledger.write(UNDO) as writer:
        history = writer.entries()
        target = _undoable_entry(history, entry_id)
        if target is history[-1] and not has_met_stored_records(target):
            # The usual case: no other write involves these rows. This is quick even for millions of them.
            to_remove, result = all_rows_said_by(target), Undone(Counter(target.details["kinds"]))
        else:
            rebuilder = _RecordRebuilder(writer, history, target)
            to_remove, result = rebuilder.rebuild(), rebuilder.result
        writer.detail = {"entry": entry_id, "rows": to_remove.ranges}
        if is_dry_run:
            raise DryRun
    return result


def undone_entries(history: Iterable[Entry]) -> set[int]:
    """Return the ids of the entries that have been undone."""
    return {entry.details["entry"] for entry in history if entry.action == UNDO}


def _undoable_entry(history: Sequence[Entry], entry_id: int) -> Entry:
    """Return the entry with this id, or raise KoboError if it cannot be undone."""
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


class _RecordRebuilder:
    """Undoes an entry whose records other writes may have repeated or corrected."""

    def __init__(self, writer: Writer, history: Sequence[Entry], target: Entry) -> None:
        self.result = Undone()
        self._writer, self._target = writer, target
        self._statements = Statements(writer, history)
        self._touched = self._statements.rows_of(target)
        self._undone = undone_entries(history) | {target.id}
        self._surviving_entry_ids = {
            entry.id for entry in history if entry.action not in (UNDO, ERASE)
        } - self._undone
        self._removed = writer.removed_rows()
        # For each affected document that survives the undo, the id of the last entry that gave it.
        self._last_entry_of_document: dict[Key, int] = {}

    def rebuild(self) -> RowSet:
        """Write the replacement rows that are needed, and return the rows to remove."""
        subjects = self._writer.subjects_by_kind(self._touched.ranges)
        # A document's access record depends on which of its versions survive, so access is rebuilt last.
        subjects[ACCESS.name] = subjects.pop(ACCESS.name, set()) | subjects.get(DOCUMENT.name, set())
        to_remove: list[int] = []
        for name, found in subjects.items():
            ordered = sorted(found)
            for start in range(0, len(ordered), _SUBJECTS_PER_STEP):
                rows = self._writer.rows_about(name, ordered[start : start + _SUBJECTS_PER_STEP])
                to_remove += self._rebuild_records(record_type_named(name), sorted(rows))
        return RowSet.of(to_remove)

    def _rebuild_records(self, record_type: RecordType, rows: list[Row]) -> Iterator[int]:
        """Rebuild the affected records among `rows`, count them in `result`, and yield the ids to remove."""
        by_key: defaultdict[Key, list[Row]] = defaultdict(list)
        for row in rows:
            by_key[record_type.key_of(row.fields)].append(row)
        records = {}
        for key, record_rows in by_key.items():
            if record_type is not ACCESS and not any(row.id in self._touched for row in record_rows):
                continue
            # A shortcut. When a growing log is imported again, most records repeat a single row that another
            # import wrote and nothing has corrected.
            if (
                len(record_rows) == 1
                and record_rows[0].entry_id in self._surviving_entry_ids
                and record_type is not DOCUMENT
            ):
                self.result.kept[record_type.name] += record_type is not ACCESS
            else:
                records[key] = record_rows
        statements_by_key = self._statements.about(
            record_type, (row for record_rows in records.values() for row in record_rows)
        )
        for key, record_rows in records.items():
            surviving = [
                each for each in statements_by_key.get(key, []) if self._still_counts(record_type, key, each)
            ]
            if record_type is DOCUMENT and surviving:
                self._last_entry_of_document[key] = surviving[-1].entry.id
            stored = [row for row in record_rows if row.id not in self._removed]
            to_remove = self._replace(record_type, stored, surviving)
            if to_remove or (surviving and record_type is not ACCESS):
                counter = (
                    self.result.kept
                    if not to_remove
                    else self.result.changed
                    if surviving
                    else self.result.gone
                )
                counter[record_type.name] += 1
            yield from to_remove

    def _still_counts(self, record_type: RecordType, key: Key, statement: Statement) -> bool:
        """Whether what a write gave for a record still counts after this undo."""
        entry = statement.entry
        if entry.id not in self._undone:
            return True
        # Keep a document private if a later version was imported, since whoever did so relied on that.
        is_relied_on = (
            record_type is ACCESS
            and entry.action == IMPORT
            and self._last_entry_of_document.get(key, 0) > entry.id
        )
        if is_relied_on and statement.fields.get("is_private"):
            self.result.still_private += key
            return True
        return False

    def _replace(self, record_type: RecordType, rows: list[Row], statements: list[Statement]) -> list[int]:
        """Make a record's rows match a replay of `statements`, and return the ids of the rows to remove.

        Stored rows are kept for as long as they match the replay. From the first mismatch on, new rows are
        written.
        """
        unmatched, kept = iter(rows), set()
        for change, entry in _replayed(record_type, statements):
            # A failed search exhausts the iterator, so all later versions are written anew, in order.
            if row := next((each for each in unmatched if _matches_row(change, each)), None):
                kept.add(row.id)
            else:
                self._writer.restate(record_type, change, is_imported=entry.action == IMPORT)
        return [row.id for row in rows if row.id not in kept]


def _replayed(record_type: RecordType, statements: Iterable[Statement]) -> Iterator[tuple[Change, Entry]]:
    """Yield the rows that these statements alone would have stored, each with the entry that gave it."""
    versions: list[Version] = []
    for entry, fields, can_restore in statements:
        # "pending" is stored only to withdraw an earlier outcome, so it is skipped if there is none.
        is_needless = record_type is OUTCOME and not versions and fields.get("outcome") == PENDING
        if not is_needless and repeated_version(record_type, fields, versions, can_restore) is None:
            change = change_of(record_type, fields, versions, entry.recorded_at)
            versions.append(after(record_type, change, versions, row_id=0))
            yield change, entry


def _matches_row(change: Change, row: Row) -> bool:
    # Consent to personal data is tied to the row's id and would not pass to a new row. So keep this row
    # whenever its content matches.
    if "personal" in row.fields:
        return change.body == row.fields
    return change == (row.fields, row.known_at, row.is_correction)
