"""Turning files as people save them, and values from Python, into validated ledger records."""
