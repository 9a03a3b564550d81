"""Statistics over arrays. Nothing here reads a file or the clock."""

from kobo.scoring.credit.attribution import shapley_values

__all__ = ["shapley_values"]
