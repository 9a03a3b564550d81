"""Dagster resources: the workspace, its warehouse and dbt."""
