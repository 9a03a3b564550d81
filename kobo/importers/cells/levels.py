"""The level of a quantile, from the names that people give its column: q0.1, p10, 10%, median or lower_80."""

import re
from contextlib import suppress
from functools import lru_cache

from kobo.records.forecast_values import MEDIAN, clean_level, range_levels
from kobo.records.refusals import BadValue
from kobo.records.written_numbers import decimal_mark, read_number

_QUANTILE = re.compile(
    r"(?P<prefix>q|quantile|p|pct|perc|percentile)?[ _-]?(?P<number>\d{1,3}(?:[._,]\d{1,6})?|\.\d{1,6})"
    r"(?P<suffix> ?%|(?:st|nd|rd|th)(?:[ _]percentile)?)?",
    re.A,
)
_ENDS = dict.fromkeys(("lower", "low", "lo", "lwr", "lb"), 0) | dict.fromkeys(
    ("upper", "high", "hi", "upr", "ub"), 1
)
# Words that may stand beside "lower" and "upper" in a header, and say no more.
_FILLERS = {"bound", "limit", "ci", "pi", "interval", "range", "pct", "estimate", "est", "forecast", "pred"}
_FILLERS |= {"yhat"}
_WORD_OR_NUMBER = re.compile(r"[a-z]+|\d+(?:\.\d+)?", re.A)
_LONGEST_NAME = 60


@lru_cache(maxsize=4096)
def level_named(name: str) -> float | None:
    """The level that a name stands for, or None if it names no quantile."""
    name = name.strip().lower()
    with suppress(BadValue):
        if name == "median":
            return MEDIAN
        if found := _QUANTILE.fullmatch(name):
            return _level(found["prefix"] or "", re.sub("[_,]", ".", found["number"]), bool(found["suffix"]))
        if (end := range_end(name)) and end[1]:
            return range_levels(end[1])[end[0]]
    return None


def range_end(name: str) -> tuple[int, float | None] | None:
    """For the name of a range's end: 0 for the lower or 1 for the upper, and the share that it states."""
    words = [word for word in _WORD_OR_NUMBER.findall(name[:_LONGEST_NAME].lower()) if word not in _FILLERS]
    ends, numbers = [_ENDS[word] for word in words if word in _ENDS], [w for w in words if w[0].isdigit()]
    if len(ends) != 1 or len(numbers) > 1 or len(words) > 1 + len(numbers):
        return None
    with suppress(BadValue):
        return ends[0], read_level(numbers[0]) if numbers else None
    return None


def read_level(text: str) -> float:
    """A level in a cell: 0.8, 80 or 80%, or a name such as p10."""
    if not text[0].isdigit() and (level := level_named(text)):
        return level
    # A level has no thousands, so a comma can only be its decimal mark.
    number = read_number(text, "comma" if decimal_mark(text) and "," in text else "point")
    return clean_level(number.value / 100 if number.has_percent_sign or number.value > 1 else number.value)


def _level(prefix: str, number: str, is_percent: bool) -> float | None:
    is_fraction = float(number) < 1 and "." in number
    if is_fraction and not is_percent and not prefix.startswith(("pc", "pe")):
        return clean_level(float(number))
    if not prefix and not is_percent:
        return None
    # q025 and q975 leave out the point, but p100 is a maximum.
    is_per_mille = len(number) == 3 and number.isdigit() and (prefix == "q" or number != "100")
    return clean_level(float(number) / (1000 if is_per_mille else 100))
