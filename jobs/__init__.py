"""Dagster's jobs, which select what runs together, and their schedules. Assets are defined elsewhere."""
