"""The only source of truth: append-only records under a chain of hashes."""
