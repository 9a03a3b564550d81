"""Dagster resources, through which a step reaches the workspace, its warehouse and dbt."""
