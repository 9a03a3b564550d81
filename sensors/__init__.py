"""Dagster's sensors, which look at the workspace and request runs for the work that is due."""
