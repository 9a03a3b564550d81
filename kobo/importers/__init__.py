"""Bringing files into the ledger: tables as people save them, other tools' logs, and the inbox."""
