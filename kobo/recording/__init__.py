"""The rules for a new record that depend on what the ledger already holds."""
