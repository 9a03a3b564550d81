"""Looking after a workspace: its audit log, health, backups, recovery, erasure and the move to PostgreSQL.

Work that spans the ledger and the workspace's other files belongs here. Storage itself is in `kobo.ledger`.
"""
