"""The DuckDB warehouse that pipeline steps share, and the snapshot that everyone else reads."""
