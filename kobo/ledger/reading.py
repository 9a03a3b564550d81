"""Reading records and audit entries over one connection, and so from one moment of the ledger."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    Connection,
    Select,
    bindparam,
    cast,
    func,
    select,
    type_coerce,
)

from kobo.ledger.audit_chain import Entry, RowSet, encode
from kobo.ledger.tables import entries, records
from kobo.records.answer_matching import PENDING
from kobo.records.ledger_schema import CALL, DECISION, OUTCOME, QUESTION, RecordType
from kobo.records.typed_records import Fields

IMPORT = "import"
RECORD = "record"
UNDO = "undo"
ERASE = "erase"
_SUBJECTS_PER_QUERY = 5000
_WORTH_A_GLANCE = 100
_ROWS_PER_BATCH = 100_000
_LOADED = records.c["id", "entry_id", "kind", "known_at", "is_correction", "body"]
# These are built once, since building one takes longer than running it.
_ENTRIES = (
    select(entries)
    .where(entries.c.id.between(bindparam("first", type_=BigInteger), bindparam("last", type_=BigInteger)))
    .order_by(entries.c.id)
)
_ENTRIES_OF_ACTIONS = _ENTRIES.where(entries.c.action.in_(bindparam("actions")))
_ROWS_OF_TYPES = (
    select(*records.c["kind", "id", "known_at", "body"])
    .where(records.c.kind.in_(bindparam("kinds")) & records.c.subject.in_(bindparam("subjects")))
    .order_by(records.c.id)
)

Key = tuple[Any, ...]


class Version(NamedTuple):
    row_id: int
    known_at: str
    # The whole record as this version left it: for a merged type, with the earlier fields too.
    fields: Fields


class Row(NamedTuple):
    """One stored row, whether or not it has been undone."""

    id: int
    kind: str
    subject: str
    known_at: str
    is_correction: bool
    fields: Fields
    entry_id: int


class Reader:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    def head(self) -> Entry | None:
        row = self.connection.execute(select(entries).order_by(entries.c.id.desc()).limit(1)).first()
        return Entry(**row._asdict()) if row else None

    def entry(self, entry_id: int) -> Entry | None:
        row = self.connection.execute(select(entries).where(entries.c.id == entry_id)).first()
        return Entry(**row._asdict()) if row else None

    def entry_id_of(self, row_id: int) -> int:
        return self.connection.execute(select(records.c.entry_id).where(records.c.id == row_id)).scalar_one()

    def entries(self, *actions: str, after: int = 0, through: int = 2**62) -> list[Entry]:
        wanted = {"first": after + 1, "last": through} | ({"actions": list(actions)} if actions else {})
        rows = self.connection.execute(_ENTRIES_OF_ACTIONS if actions else _ENTRIES, wanted)
        return [Entry(**row._asdict()) for row in rows]

    def entries_before(self, entry_id: int, count: int, left_out: Sequence[str] = ()) -> list[Entry]:
        """The last entries before this id, newest first, apart from those with an action in `left_out`."""
        query = select(entries).where(entries.c.id < entry_id, entries.c.action.not_in(left_out))
        rows = self.connection.execute(query.order_by(entries.c.id.desc()).limit(count))
        return [Entry(**row._asdict()) for row in rows]

    def entries_with_ids(self, entry_ids: Iterable[int]) -> list[Entry]:
        return [Entry(**row._asdict()) for row in self._among(select(entries), entries.c.id, entry_ids)]

    def entries_without_records(self, after: int) -> list[Entry]:
        """The entries that only repeated what was stored. Their one row, if any, names their file."""
        is_short = (
            (entries.c.id > after) & entries.c.action.in_((IMPORT, RECORD)) & (entries.c.row_count <= 1)
        )
        query = select(entries).where(is_short & entries.c.detail.contains('"kinds":{}', autoescape=True))
        return [Entry(**row._asdict()) for row in self.connection.execute(query)]

    def removed_rows(self, after: int = 0, through: int = 2**62) -> RowSet:
        """The rows that were undone or erased by these entries."""
        removals = [entry.details for entry in self.entries(UNDO, ERASE, after=after, through=through)]
        return RowSet(span for each in removals for span in (*each["rows"], *each.get("hidden", ())))

    def imported_rows(self) -> RowSet:
        """The rows that came from files, with those that an undo or an erasure has restated."""
        own = [(entry.first_row, entry.next_row - 1) for entry in self.entries(IMPORT)]
        removals = self.entries(UNDO, ERASE)
        return RowSet([*own, *(span for entry in removals for span in entry.details.get("imported", ()))])

    def versions(
        self, record_type: RecordType, subjects: Iterable[str] | None = None, made_at: str | None = None
    ) -> dict[Key, list[Version]]:
        """Each record's standing versions, oldest first.

        With `made_at`, calls and grades of other moments may be left out, which is quicker.
        """
        rows = self._rows(record_type, subjects, made_at if "made_at" in record_type.key else None)
        return _standing_versions(record_type, rows, self.removed_rows())

    def count_agents(self, question: str) -> int:
        """How many agents have called the question, with any whose calls were undone."""
        is_sqlite = self.connection.dialect.name == "sqlite"
        body = type_coerce(records.c.body, JSON) if is_sqlite else cast(records.c.body, JSON)
        query = select(func.count(body["agent"].as_string().distinct()))
        return (
            self.connection.scalar(query.where(records.c.kind == CALL.name, records.c.subject == question))
            or 0
        )

    def versions_by_type(
        self, record_types: Sequence[RecordType], subjects: Iterable[str]
    ) -> list[dict[Key, list[Version]]]:
        """`versions` for each of these types, in one query, which is quicker for a few subjects."""
        # No id holds a NUL, and PostgreSQL refuses to look for one.
        wanted = {
            "kinds": [each.name for each in record_types],
            "subjects": [each for each in subjects if "\0" not in each],
        }
        rows, removed = self.connection.execute(_ROWS_OF_TYPES, wanted).all(), self.removed_rows()
        return [
            _standing_versions(each, (row[1:] for row in rows if row[0] == each.name), removed)
            for each in record_types
        ]

    def current(self, record_type: RecordType, subjects: Iterable[str] | None = None) -> list[Fields]:
        """The latest version of each record about these subjects (questions, symbols or series), or all."""
        return [versions[-1].fields for versions in self.versions(record_type, subjects).values()]

    def latest_row(self, record_types: Iterable[RecordType]) -> int:
        """The id of the newest row of these types, or 0."""
        query = select(func.max(records.c.id)).where(records.c.kind.in_([each.name for each in record_types]))
        return self.connection.scalar(query) or 0

    def subjects(self, *record_types: RecordType, rows: Iterable[Sequence[int]] | None = None) -> set[str]:
        """The subjects of rows of these types, undone ones included, in all or in these ranges of ids."""
        query = select(records.c.subject).where(records.c.subject.is_not(None)).distinct()
        names = [each.name for each in record_types]
        if rows is None:
            return set(self.connection.scalars(query.where(records.c.kind.in_(names))))
        # The kind is disguised so that the planner walks the range, and not the kind's whole index.
        query = query.where((records.c.kind + "").in_(names))
        found: set[str] = set()
        for first, last in rows:
            found.update(self.connection.scalars(query.where(records.c.id.between(first, last))))
        return found

    def subjects_with(self, record_type: RecordType, field: str, value: str | bool | None = None) -> set[str]:
        """The subjects of which some version has this field, or has this value in it."""
        if field not in record_type.fields:
            raise LookupError(f"A {record_type.name} has no field {field!r}.")
        # The search of the text only narrows the rows. A tag or a nested object may hold the same words.
        spelled = f"{encode(field)}:{'' if value is None else encode(value)}"
        likely = (records.c.kind == record_type.name) & records.c.body.contains(spelled, autoescape=True)
        rows = self.connection.execute(select(records.c.subject, records.c.body).where(likely))
        found = ((row.subject, json.loads(row.body).get(field)) for row in rows)
        return {subject for subject, stored in found if stored is not None and value in (None, stored)}

    def latest(self, record_type: RecordType, count: int) -> list[Fields]:
        """The newest records of a type that is never corrected, newest first."""
        newest = (
            select(records.c.id)
            .where(records.c.kind == record_type.name)
            .order_by(records.c.id.desc())
            .limit(count)
        )
        query = select(records.c.body).where(records.c.id.in_(newest)).order_by(records.c.id.desc())
        return [json.loads(row.body) for row in self.connection.execute(query) if row.body]

    def latest_subjects(self, record_type: RecordType, count: int) -> list[str]:
        query = select(records.c.subject).where(
            (records.c.kind == record_type.name) & records.c.subject.is_not(None)
        )
        return list(
            self.connection.scalars(
                query.group_by(records.c.subject).order_by(func.max(records.c.id).desc()).limit(count)
            )
        )

    def is_about(self, question: str) -> bool:
        """Whether any question, call or decision has this id."""
        return any(self.versions(record_type, [question]) for record_type in (QUESTION, CALL, DECISION))

    def resolved(self, questions: Iterable[str]) -> set[str]:
        """Those of the questions that have an outcome which was not set back to pending."""
        return {
            each["question"] for each in self.current(OUTCOME, questions) if each.get("outcome") != PENDING
        }

    def recorded_at(self, row_ids: Sequence[int]) -> dict[int, str]:
        query = select(records.c.id, entries.c.recorded_at).join(entries, entries.c.id == records.c.entry_id)
        return {row.id: row.recorded_at for row in self._among(query, records.c.id, row_ids)}

    def rows_about(self, kind: str, subjects: Iterable[str]) -> list[Row]:
        return list(
            map(
                _as_row,
                self._among(select(records).where(records.c.kind == kind), records.c.subject, subjects),
            )
        )

    def rows_between(self, first: int, last: int) -> list[Row]:
        query = select(records).where(records.c.id.between(first, last) & records.c.body.is_not(None))
        return list(map(_as_row, self.connection.execute(query.order_by(records.c.id))))

    def rows_with_ids(self, row_ids: Iterable[int]) -> Iterator[Row]:
        """Those of these rows that have not been erased."""
        return map(
            _as_row, self._among(select(records).where(records.c.body.is_not(None)), records.c.id, row_ids)
        )

    def every_row(self, may_matter: Callable[[str], bool] = bool) -> Iterator[Row]:
        """Every row whose JSON text passes `may_matter`, a quick test that spares parsing the others."""
        rows = self.connection.execute(streamed(select(records).where(records.c.body.is_not(None))))
        return (_as_row(row) for row in rows if may_matter(row.body))

    def kinds_of(self, rows: Iterable[Sequence[int]]) -> Iterator[tuple[int, str]]:
        """The id and type of each row in these ranges, erased ones too."""
        query = select(records.c.id, records.c.kind).order_by(records.c.id)
        for first, last in rows:
            yield from self.connection.execute(query.where(records.c.id.between(first, last)))

    def subjects_by_kind(self, rows: Iterable[Sequence[int]]) -> dict[str, set[str]]:
        query = select(records.c.kind, records.c.subject).where(records.c.subject.is_not(None)).distinct()
        found: dict[str, set[str]] = {}
        for first, last in rows:
            for row in self.connection.execute(query.where(records.c.id.between(first, last))):
                found.setdefault(row.kind, set()).add(row.subject)
        return found

    def batches(self, after_row: int) -> Iterator[Sequence[Any]]:
        """Rows in order as (id, entry_id, kind, known_at, is_correction, body), removed ones included."""
        query = select(*_LOADED).where(records.c.id > after_row).order_by(records.c.id)
        return self.connection.execute(streamed(query)).partitions(_ROWS_PER_BATCH)

    def rows_of_subjects(self, record_type: RecordType, subjects: Iterable[str] | None) -> Iterator[Any]:
        """Rows as `batches` gives them, in no order, about these subjects or about all."""
        query = select(*_LOADED).where(records.c.kind == record_type.name)
        if subjects is None:
            return iter(self.connection.execute(query))
        return self._among(query, records.c.subject, subjects)

    def _rows(
        self, record_type: RecordType, subjects: Iterable[str] | None, made_at: str | None
    ) -> Iterator[Any]:
        query = select(records.c.id, records.c.known_at, records.c.body).where(
            records.c.kind == record_type.name
        )
        if made_at:
            query = query.where(records.c.body.contains(made_at))
        # By subject first, which lets the index give the order.
        query = query.order_by(records.c.subject, records.c.id)
        if subjects is None:
            return iter(self.connection.execute(query))
        wanted = set(subjects)
        # An import asks about runs of neighbouring ids, mostly new. Only SQLite's index can rule out a range.
        if len(wanted) > _WORTH_A_GLANCE and self.connection.dialect.name == "sqlite":
            between = query.where(records.c.subject.between(min(wanted), max(wanted)))
            if self.connection.execute(between.limit(1)).first() is None:
                return iter(())
        return self._among(query, records.c.subject, wanted)

    def _among(self, query: Select, column: Column, values: Iterable[Any]) -> Iterator[Any]:
        # No id holds a NUL, and PostgreSQL refuses to look for one.
        wanted = sorted(value for value in set(values) if not (isinstance(value, str) and "\0" in value))
        for start in range(0, len(wanted), _SUBJECTS_PER_QUERY):
            some = wanted[start : start + _SUBJECTS_PER_QUERY]
            yield from self.connection.execute(query.where(column.in_(some)))


def streamed(query: Select) -> Select:
    """Fetch a query's rows as they are needed. PostgreSQL's driver would otherwise hold them all at once."""
    return query.execution_options(stream_results=True, max_row_buffer=10_000)


def _standing_versions(
    record_type: RecordType, rows: Iterable[Any], removed: RowSet
) -> dict[Key, list[Version]]:
    found: dict[Key, list[Version]] = {}
    for row_id, known_at, body in rows:
        if body is None or row_id in removed:
            continue
        fields = json.loads(body)
        earlier = found.setdefault(record_type.key_of(fields), [])
        if earlier and record_type.is_merged:
            fields = earlier[-1].fields | fields
        earlier.append(Version(row_id, known_at, fields))
    return found


def _as_row(row: Any) -> Row:
    return Row(
        row.id, row.kind, row.subject, row.known_at, row.is_correction, json.loads(row.body), row.entry_id
    )
