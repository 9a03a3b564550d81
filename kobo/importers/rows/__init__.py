"""Turning a table's parsed rows into records."""
