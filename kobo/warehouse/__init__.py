"""The DuckDB warehouse that pipeline steps share, and the published snapshot that everything else reads.

Locking, loading, publishing and repair belong here. The tables themselves are computed by dbt and
`kobo.results`.
"""
