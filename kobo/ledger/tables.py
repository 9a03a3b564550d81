"""The ledger's tables as the newest migration leaves them. The migrations alone hold their indexes.

Every kind of record shares one table, with its content as JSON text. A digest covers that very text,
so a new field or kind needs no migration and disturbs no hash.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    Float,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

# SQLite makes a key its row id only when the type is spelled INTEGER.
RowId = BigInteger().with_variant(Integer(), "sqlite")
metadata = MetaData()
_ROWS_PER_STATEMENT = 1000
# sqlite3 searches for an adapter for every bool and bytes, but not for these.
_BOUND_AT_ONCE: dict[type, Any] = {Boolean: int, LargeBinary: bytearray}

entries = Table(
    "audit_entries",
    metadata,
    Column("id", RowId, primary_key=True, autoincrement=False),
    Column("recorded_at", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("detail", Text, nullable=False),
    Column("first_row", BigInteger, nullable=False),
    Column("row_count", BigInteger, nullable=False),
    Column("rows_hash", Text, nullable=False),
    Column("previous_hash", Text, nullable=False),
    Column("hash", Text, nullable=False),
)

records = Table(
    "records",
    metadata,
    Column("id", RowId, primary_key=True, autoincrement=False),
    Column("entry_id", BigInteger, nullable=False),
    Column("kind", Text, nullable=False),
    Column("known_at", Text, nullable=False),
    Column("is_correction", Boolean, nullable=False),
    # Erasure empties these three and keeps the digest.
    Column("subject", Text),
    Column("body", Text),
    Column("salt", LargeBinary),
    Column("digest", LargeBinary, nullable=False),
)

# The only tables that change in place. They are outside the chain, and hold no user's words.
leases = Table(
    "leases",
    metadata,
    Column("name", Text, primary_key=True),
    Column("holder", Text, nullable=False),
    Column("expires_at", Float, nullable=False),
)

reservations = Table(
    "reservations",
    metadata,
    Column("id", Text, primary_key=True),
    Column("month", Text, nullable=False),
    Column("scope", Text, nullable=False),
    Column("usd", Float, nullable=False),
)


def insert_rows(connection: Connection, table: Table, rows: Sequence[Sequence[Any]]) -> None:
    """Whole rows, straight to the driver and many to a statement, which costs less than the insert itself."""
    is_sqlite, width = connection.dialect.name == "sqlite", len(table.c)
    start = f"insert into {table.name} ({', '.join(table.c.keys())}) values"
    marks = f"({', '.join(['?' if is_sqlite else '%s'] * width)})"
    for first in range(0, len(rows), _ROWS_PER_STATEMENT):
        some = rows[first : first + _ROWS_PER_STATEMENT]
        values = list(chain.from_iterable(some))
        for place, column in enumerate(table.c if is_sqlite else ()):
            if plain := _BOUND_AT_ONCE.get(type(column.type)):
                values[place::width] = [
                    None if each is None else plain(each) for each in values[place::width]
                ]
        connection.exec_driver_sql(f"{start} {', '.join([marks] * len(some))}", tuple(values))
