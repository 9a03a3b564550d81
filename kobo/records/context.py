"""A call's context: six dimensions that KOBO knows, and any tags of the user's own."""

from difflib import get_close_matches

CONTEXT_DIMENSIONS = ("domain", "sector", "metric_type", "time_horizon", "company_size", "growth_stage")
MAX_TAGS = 50
_ALIKE = 0.8
# Scores are already cut by these.
_RESERVED = ("agent", "variant", "regime")
_DIMENSIONS = {name.replace("_", ""): name for name in CONTEXT_DIMENSIONS}


def dimension_name(name: str) -> str | None:
    """The dimension that this names, in any case and spacing."""
    return _DIMENSIONS.get("".join(filter(str.isalnum, name.casefold())))


def mistyped_dimension(name: str) -> str | None:
    """The dimension of which this tag's name looks like a misspelling, if any."""
    alike = [each for each in CONTEXT_DIMENSIONS if each[0] == name[:1].casefold()]
    return next(iter(get_close_matches(name.casefold(), alike, 1, _ALIKE)), None)


def tag_name(name: str) -> str | None:
    """A tag's name as it is stored, in lower case, or None for a name that cannot be a tag."""
    plain = " ".join(name.casefold().split())
    return None if not plain or plain in _RESERVED or dimension_name(name) else plain
