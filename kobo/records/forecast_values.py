"""What a forecast of a number or of several options may hold. Each `clean_` function is a field's rule."""

from collections.abc import Mapping
from itertools import pairwise

from kobo.records.refusals import BadValue, quoted

MEDIAN = 0.5
MAX_LEVELS = 200
# Enough for any level in use, and it makes one level of 0.1 and 1 - 0.9.
_LEVEL_DIGITS = 6
# Rounded probabilities seldom sum to exactly 1.
_ROUNDING_ALLOWED = 0.02


def clean_level(level: float) -> float:
    if not 0 < (level := round(level, _LEVEL_DIGITS)) < 1:
        raise BadValue("is not a level between 0 and 1")
    return level


def range_levels(share: float) -> tuple[float, float]:
    """The levels of the two ends of a central range: 0.1 and 0.9 for one that should hold 80% of the time."""
    return clean_level((1 - share) / 2), clean_level((1 + share) / 2)


def stored_quantiles(by_level: Mapping[float, float]) -> dict[str, float]:
    """Quantiles as the ledger holds them, with each level as text."""
    if len(by_level) > MAX_LEVELS:
        raise BadValue(f"has more than the limit of {MAX_LEVELS} levels")
    return {repr(level): by_level[level] for level in sorted(by_level)}


def by_level(quantiles: Mapping[str, float], estimate: float | None = None) -> dict[float, float]:
    """A call's values in order of level. Its estimate stands in for a median that it lacks."""
    values = {} if estimate is None else {MEDIAN: estimate}
    return dict(sorted((values | {float(level): value for level, value in quantiles.items()}).items()))


def first_crossing(values: Mapping[float, float]) -> tuple[float, float] | None:
    """The first two levels, if any, of which the higher has the lower value."""
    return next(((low, high) for low, high in pairwise(sorted(values)) if values[high] < values[low]), None)


def check_quantiles(values: Mapping[float, float]) -> None:
    """Refuse the result of `by_level` if it is no forecast."""
    if crossed := first_crossing(values):
        low, high = (f"{values[level]:g} at level {level:g}" for level in crossed)
        raise BadValue(f"has crossed quantiles: {high} is below {low}")
    if not min(values) <= MEDIAN <= max(values):
        raise BadValue("has no estimate or median, and no levels on both sides of one")


def summing_to_one(chances: Mapping[str, float]) -> dict[str, float]:
    """Probabilities by option, from any that sum to about 1, or to about 100 as percentages."""
    if len(chances) < 2:
        raise BadValue("does not give two or more options a probability")
    for option, chance in chances.items():
        if chance < 0:
            raise BadValue(f"has a negative probability for {quoted(option)}")
        if "|" in option:
            raise BadValue(f"names {quoted(option)}, but an option cannot have a | in it")
    total = sum(chances.values())
    if all(abs(total / whole - 1) > _ROUNDING_ALLOWED + 1e-9 for whole in (1, 100)):
        raise BadValue(f"sums to {total:g}, not to 1. Give every option its probability")
    is_exact = abs(total - 1) < 1e-12
    return {option: min(chance if is_exact else chance / total, 1.0) for option, chance in chances.items()}
