"""The commands that print scores."""
