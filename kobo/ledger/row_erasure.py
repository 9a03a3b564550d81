"""Erasure: a row loses its content and salt and keeps its digest, so the chain still verifies."""

from collections.abc import Callable, Collection

from sqlalchemy import update

from kobo.ledger.audit_chain import RowSet
from kobo.ledger.reading import Row
from kobo.ledger.tables import records
from kobo.ledger.versions import Change
from kobo.ledger.writing import Writer
from kobo.records.ledger_schema import record_type_named
from kobo.records.typed_records import Fields


def erase_rows(
    writer: Writer,
    erased: Collection[Row],
    rewritten: Collection[Row] = (),
    rewrite: Callable[[Fields], Fields] = dict,
) -> None:
    """Erase the content of the rows in `erased` and `rewritten`, in a write whose action is ERASE.

    Each row in `rewritten` is also stored again, with `rewrite` applied and its original `known_at`. A row
    that had been undone is stored again too, since another import may have repeated it, and stays undone.

    Call `Ledger.compact` afterwards, to clear the content from the database's free space.
    """
    removed, imported, hidden = writer.removed_rows(), writer.imported_rows(), []
    for row in sorted(rewritten):
        change = Change(rewrite(row.fields), row.known_at, row.is_correction)
        new_id = writer.restate(record_type_named(row.kind), change, is_imported=row.id in imported)
        hidden += [new_id] * (row.id in removed)
    spans = RowSet.of(row.id for row in (*erased, *rewritten)).ranges
    for first, last in spans:
        rows = update(records).where(records.c.id.between(first, last))
        writer.connection.execute(rows.values(subject=None, body=None, salt=None))
    restated = RowSet.of(row.id for row in rewritten).ranges
    writer.detail = {"rows": spans, "restated": restated, "hidden": RowSet.of(hidden).ranges}
