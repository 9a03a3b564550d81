"""The ledger's tables, as they are after the newest migration. Indexes are defined only in the migrations.

Records of every type share one table, with their content as JSON text. A row's digest covers exactly that
text, so a new field or record type needs no migration and changes no existing hash.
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

# SQLite uses a primary key as the row id only when its type is spelled INTEGER.
RowId = BigInteger().with_variant(Integer(), "sqlite")
metadata = MetaData()
_ROWS_PER_STATEMENT = 1000
# sqlite3 looks for an adapter for every bool and bytes value, which is slow. It binds int and bytearray
# directly.
_FAST_SQLITE_TYPES: dict[type, Any] = {Boolean: int, LargeBinary: bytearray}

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

# Leases and budget reservations are the only rows that change in place. They are outside the audit chain and
# erasure does not reach them, so they must hold no text from a user.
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
    """Insert rows that each have a value for every column, in the table's order.

    They go straight to the driver, many to a statement, because the overhead of a statement for each row
    would cost more than the insert itself.
    """
    is_sqlite, width = connection.dialect.name == "sqlite", len(table.c)
    start = f"insert into {table.name} ({', '.join(table.c.keys())}) values"
    placeholders = f"({', '.join(['?' if is_sqlite else '%s'] * width)})"
    for first in range(0, len(rows), _ROWS_PER_STATEMENT):
        batch = rows[first : first + _ROWS_PER_STATEMENT]
        values = list(chain.from_iterable(batch))
        for position, column in enumerate(table.c if is_sqlite else ()):
            if convert := _FAST_SQLITE_TYPES.get(type(column.type)):
                values[position::width] = [
                    None if each is None else convert(each) for each in values[position::width]
                ]
        connection.exec_driver_sql(f"{start} {', '.join([placeholders] * len(batch))}", tuple(values))
