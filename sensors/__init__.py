"""Dagster's sensors, which poll the workspace and start work that is due without a command."""
