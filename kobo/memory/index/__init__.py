"""The search index, in SQLite or PostgreSQL. The ledger can always rebuild it."""
