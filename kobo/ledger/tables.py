"""The ledger's tables as the newest migration leaves them.

Every kind of record shares one table, with its content as JSON text. A digest covers that very text,
so a new field or kind needs no migration and disturbs no hash.
"""

from sqlalchemy import BigInteger, Boolean, Column, Float, Index, Integer, LargeBinary, MetaData, Table, Text

# SQLite makes a key its row id only when the type is spelled INTEGER.
RowId = BigInteger().with_variant(Integer(), "sqlite")
metadata = MetaData()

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
    Index("audit_entries_by_action", "action"),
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
    Index("records_by_subject", "kind", "subject"),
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
