"""The result tables. Each is declared once, as a `table.Table`, beside the function that builds it.

A builder takes warehouse tables as frames and returns a frame. Its plot, if it has one, is in the same
module. Statistics belong in `scoring`, grading in dbt, and anything about Dagster in `kobo_assets`. The
modules at this level hold the market's tables and what several subpackages share.
"""
