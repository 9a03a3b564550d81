"""Erasure: a row loses its content and salt and keeps its digest, so the chain still verifies."""

from collections.abc import Collection

from sqlalchemy import update

from kobo.ledger.chain import RowSet
from kobo.ledger.tables import records
from kobo.ledger.writing import Writer


def erase_rows(writer: Writer, row_ids: Collection[int]) -> None:
    """For a write whose action is ERASE. `Ledger.compact` then clears the file's free space."""
    spans = RowSet.of(row_ids).ranges
    for first, last in spans:
        emptied = (
            update(records)
            .where(records.c.id.between(first, last))
            .values(subject=None, body=None, salt=None)
        )
        writer.connection.execute(emptied)
    writer.detail = {"rows": spans}
