"""Describing audit entries to a person, and finding the last import.

A description is built from the entry's rows and is never stored, so erasing the rows removes it too.
"""

from kobo.ledger.audit_chain import Entry
from kobo.ledger.reading import ERASE, IMPORT, UNDO, Reader, Row
from kobo.ledger.repeats import all_rows_said_by
from kobo.ledger.undo import undone_entries
from kobo.records.ledger_schema import DOCUMENT, FORGOTTEN, SOURCE

_ROWS_SAMPLED = 50
_NAMES_SHOWN = 3
_LONGEST_NAME = 50


def describe(reader: Reader, entry: Entry) -> str:
    """Return the name of the file that the entry imported, or else the subjects of its first few rows."""
    if entry.action in (UNDO, ERASE):
        return ""
    if file := next((each.get("file") for each in reader.current(SOURCE, [str(entry.id)])), None):
        return file
    names = list(dict.fromkeys(map(_name_of, first_rows(reader, entry))))
    return ", ".join(names[:_NAMES_SHOWN]) + " and more" * (len(names) > _NAMES_SHOWN)


def last_import(reader: Reader) -> Entry | None:
    """Return the newest import that has not been undone, if any.

    Older ledgers stored a remembered fact with the action "import". Those entries are skipped.
    """
    undone = undone_entries(reader.entries(UNDO))
    not_undone = (entry for entry in reversed(reader.entries(IMPORT)) if entry.id not in undone)
    return next((entry for entry in not_undone if not any(map(_is_note, first_rows(reader, entry)))), None)


def first_rows(reader: Reader, entry: Entry) -> list[Row]:
    """Read the first rows that the entry wrote or, if it wrote no record, the first that it repeated."""
    spans = all_rows_said_by(entry).ranges or [[1, 0]]
    first, last = [entry.first_row, spans[-1][1]] if entry.details["kinds"] else spans[0]
    return reader.rows_between(first, min(last, first + _ROWS_SAMPLED - 1))


def _is_note(row: Row) -> bool:
    """Whether the row is a fact or a lesson that was written straight into memory, and not from a file."""
    return row.kind == DOCUMENT.name and "source" not in row.fields and "layer" in row.fields


def _name_of(row: Row) -> str:
    if row.kind == FORGOTTEN.name:
        return "keeps a forgotten name out of later imports"
    name = " ".join((row.fields["text"] if _is_note(row) else row.subject).split())
    return repr(name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}...")
