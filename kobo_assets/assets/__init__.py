"""Dagster assets and their checks. Each calls the library and holds no logic of its own."""
