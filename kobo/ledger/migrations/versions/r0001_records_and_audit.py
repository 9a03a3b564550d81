"""Create the tables of records and audit entries."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    row_id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "audit_entries",
        sa.Column("id", row_id, primary_key=True, autoincrement=False),
        sa.Column("recorded_at", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("detail", sa.Text, nullable=False),
        sa.Column("first_row", sa.BigInteger, nullable=False),
        sa.Column("row_count", sa.BigInteger, nullable=False),
        sa.Column("rows_hash", sa.Text, nullable=False),
        sa.Column("previous_hash", sa.Text, nullable=False),
        sa.Column("hash", sa.Text, nullable=False),
    )
    op.create_index("audit_entries_by_action", "audit_entries", ["action"])
    op.create_table(
        "records",
        sa.Column("id", row_id, primary_key=True, autoincrement=False),
        sa.Column("entry_id", sa.BigInteger, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("known_at", sa.Text, nullable=False),
        sa.Column("is_correction", sa.Boolean, nullable=False),
        # The "C" collation sorts by bytes, as SQLite does.
        sa.Column("subject", sa.Text().with_variant(sa.Text(collation="C"), "postgresql")),
        sa.Column("body", sa.Text),
        sa.Column("salt", sa.LargeBinary),
        sa.Column("digest", sa.LargeBinary, nullable=False),
    )
    if op.get_bind().dialect.name == "sqlite":
        op.create_index("records_by_subject", "records", ["kind", "subject"])
    else:
        # A B-tree takes no value over 2,700 bytes, and a question's id can be its whole text.
        op.create_index("records_by_subject", "records", ["subject"], postgresql_using="hash")
        op.create_index("records_by_kind", "records", ["kind", "id"])
