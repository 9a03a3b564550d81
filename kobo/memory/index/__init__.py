"""Storing and updating the search index, in SQLite or PostgreSQL. The ledger can always rebuild it.

Ranking what the index holds belongs in the package above.
"""
