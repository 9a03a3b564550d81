"""Dagster's assets and their checks, with a module for each group. Every module here is loaded.

An asset reads tables, calls one function of the library and writes the result. Logic belongs in `kobo`, and
the code that runs Dagster belongs in `kobo_assets.runtime`.
"""
