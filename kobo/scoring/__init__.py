"""The statistics behind every score, as pure functions over arrays.

Times and settings are passed in: nothing here reads a file, a database or the clock. Turning tables into
these arrays, and the answers back into tables, belongs in `kobo.results`.
"""

from kobo.scoring.credit.attribution import shapley_values

__all__ = ["shapley_values"]
