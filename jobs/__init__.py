"""Dagster's jobs and their schedules."""
