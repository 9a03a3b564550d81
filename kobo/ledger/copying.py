"""Copying a ledger row for row, which leaves every hash as it is."""

from sqlalchemy import Connection, delete, select

from kobo.ledger.reading import streamed
from kobo.ledger.tables import entries, insert_rows, records, reservations

_ROWS_PER_BATCH = 10_000


def replace_contents(source: Connection, target: Connection) -> None:
    """Replace the target's audit entries, records and budget reservations with the source's.

    Leases are not copied, since they belong to processes that are working on the source.
    """
    for table in (entries, records, reservations):
        target.execute(delete(table))
        for rows in source.execute(streamed(select(table))).partitions(_ROWS_PER_BATCH):
            insert_rows(target, table, rows)
