"""The commands that bring records and documents in."""
