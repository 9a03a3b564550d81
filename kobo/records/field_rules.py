"""What each sort of field may hold. Each `clean_` function returns the value as stored, or raises `BadValue`.

A typed record applies these to its fields, and an import applies them to each cell that it has parsed.
"""

import math
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from numbers import Real
from typing import Any, Literal

from kobo.base.clock import to_utc
from kobo.records.context import MAX_TAGS, tag_name
from kobo.records.forecast_values import clean_level, stored_quantiles, summing_to_one
from kobo.records.limits import MAX_AMOUNT, MAX_HORIZON_DAYS, TOO_LARGE, YEARS
from kobo.records.refusals import BadValue, quoted

# How the ledger spells a value in JSON. A "time" is a `clock.stamp`, a "date" is ISO, and "json" is a list
# or an object.
StoredAs = Literal["text", "number", "integer", "boolean", "time", "date", "json"]

STATUSES = ("answered", "abstained", "failed")
KINDS = ("choice", "market", "number")
ORIGINS = ("live", "imported", "replay")
VERDICTS = ("approved", "minor_revision", "major_revision", "rejected", "overridden")
# The row that takes the pnl which no agent earned, so no agent may have this name.
UNATTRIBUTED = "unattributed"

# NUL cannot be stored by every database, and half a surrogate pair by any.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
# Text copied from a web page or a terminal carries these, and they would split one agent into two.
_INVISIBLE = re.compile("[\u200b\ufeff]|\x1b\\[[0-9;]*m")


def clean_prose(text: object) -> str:
    if not isinstance(text, str):
        raise BadValue("is not text")
    if _UNSTORABLE.search(text):
        raise BadValue("holds a character that is not text")
    return unicodedata.normalize("NFC", text)


def clean_name(text: object) -> str:
    if isinstance(text, str) and text.isascii() and text.isprintable():
        name = text.strip()
    else:
        name = _INVISIBLE.sub("", clean_prose(text)).replace("\xa0", " ").strip()
    if not name:
        raise BadValue("has no visible character")
    return name


def clean_sample(text: object) -> str:
    """A sample's name, without the ".0" that pandas adds to 2 once a column has a gap."""
    return re.sub(r"^(\d+)\.0+$", r"\1", clean_name(text))


def clean_agent(text: object) -> str:
    name = clean_name(text)
    if name.casefold() == UNATTRIBUTED:
        raise BadValue("is kept for the pnl that no agent earned. Give the agent another name")
    return name


def clean_symbol(text: object) -> str:
    return clean_name(text).upper()


def clean_boolean(value: object) -> bool:
    if not isinstance(value, bool):
        raise BadValue("is neither yes nor no")
    return value


def clean_number(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, float | Real) or math.isnan(value):
        raise BadValue("is not a number")
    if abs(number := float(value)) > MAX_AMOUNT:
        raise BadValue(TOO_LARGE)
    return number


def clean_amount(value: object) -> float:
    if (number := clean_number(value)) < 0:
        raise BadValue("is negative")
    return number


def clean_share(value: object) -> float:
    if not 0 <= (number := clean_number(value)) <= 1:
        raise BadValue("is outside 0 to 1")
    # This makes 0 of -0.
    return abs(number)


def clean_days(value: object) -> int:
    if not (number := clean_amount(value)).is_integer() or number > MAX_HORIZON_DAYS:
        raise BadValue(f"is not a whole number of trading days up to {MAX_HORIZON_DAYS}")
    return int(number)


def check_year(year: int) -> None:
    if year not in YEARS:
        raise BadValue(f"is not between the years {YEARS[0]} and {YEARS[-1]}")


def clean_moment(value: object) -> datetime:
    if not isinstance(value, datetime):
        raise BadValue("is not a date and time")
    check_year(value.year)
    return to_utc(value)


def clean_options(listed: object) -> list[str]:
    is_list = isinstance(listed, Sequence) and not isinstance(listed, str)
    options = list(map(clean_name, listed)) if is_list else []  # type: ignore[call-overload]
    if len(options) < 2:
        raise BadValue("is not two or more options. Write them as A|B|C")
    if len({option.casefold() for option in options}) < len(options):
        raise BadValue("names an option twice")
    return options


def clean_weights(given: object) -> dict[str, float]:
    weights = {}
    for agent, weight in _items(given):
        try:
            weights[clean_agent(agent)] = clean_number(weight)
        except BadValue as error:
            raise BadValue(f"has a weight for {quoted(agent)} that {error}") from None
    if any(weight < 0 for weight in weights.values()):
        raise BadValue("has a negative weight")
    if not any(weights.values()):
        raise BadValue("gives no agent a weight above zero")
    return weights


def clean_probabilities(given: object) -> dict[str, float]:
    pairs = _items(given)
    try:
        chances = {clean_name(option): clean_number(chance) for option, chance in pairs}
    except BadValue as error:
        raise BadValue(f"has an option or a probability that {error}") from None
    if len({option.casefold() for option in chances}) < len(pairs):
        raise BadValue("names an option twice")
    return summing_to_one(chances)


def clean_quantiles(given: object) -> dict[str, float]:
    pairs = _items(given)
    try:
        values = {clean_level(float(level)): clean_number(value) for level, value in pairs}
    except (BadValue, TypeError, ValueError):
        raise BadValue("is not a number for each of some levels between 0 and 1") from None
    if len(values) < max(len(pairs), 1):
        raise BadValue("gives a level twice, or none")
    return stored_quantiles(values)


def clean_tolerance(given: object) -> str:
    """A distance in the question's own unit, such as "0.5", or a share of the outcome, such as "5%"."""
    text = str(given)
    try:
        size = clean_amount(float(text.removesuffix("%")))
    except (BadValue, ValueError):
        raise BadValue("is neither a distance, such as 0.5, nor a share of the outcome, such as 5%") from None
    return repr(abs(size)).removesuffix(".0") + "%" * text.endswith("%")


def clean_tags(given: object) -> dict[str, str]:
    if len(pairs := _items(given)) > MAX_TAGS:
        raise BadValue(f"has more than the limit of {MAX_TAGS} tags")
    tags = {}
    for name, value in sorted(pairs, key=lambda pair: str(pair[0])):
        if not (tag := name and tag_name(clean_name(name))):
            raise BadValue(f"names {quoted(name)}, which cannot be a tag")
        tags[tag] = clean_name(value)
    return tags


def _items(given: object) -> list[tuple[Any, Any]]:
    if not isinstance(given, Mapping):
        raise BadValue("is not a mapping of names to values")
    return list(given.items())


def _one_of(keywords: tuple[str, ...]) -> Callable[[object], str]:
    def clean(word: object) -> str:
        if word not in keywords:
            raise BadValue(f"is not one of {', '.join(keywords)}")
        return str(word)

    return clean


@dataclass(frozen=True)
class FieldRule:
    # An import picks its parser by this name.
    name: str
    stored_as: StoredAs
    clean: Callable[[Any], Any]
    # Only KOBO itself sets such a field, so no file has a column for it.
    is_internal: bool = False

    @property
    def internal(self) -> "FieldRule":
        return replace(self, is_internal=True)


NAME = FieldRule("name", "text", clean_name)
PROSE = FieldRule("prose", "text", clean_prose)
SAMPLE = FieldRule("sample", "text", clean_sample)
AGENT = FieldRule("agent", "text", clean_agent)
SYMBOL = FieldRule("symbol", "text", clean_symbol)
STATUS = FieldRule("status", "text", _one_of(STATUSES))
KIND = FieldRule("kind", "text", _one_of(KINDS))
ORIGIN = FieldRule("origin", "text", _one_of(ORIGINS))
VERDICT = FieldRule("verdict", "text", _one_of(VERDICTS))
BOOLEAN = FieldRule("boolean", "boolean", clean_boolean)
NUMBER = FieldRule("number", "number", clean_number)
AMOUNT = FieldRule("amount", "number", clean_amount)
# Both run from 0 to 1. A file may give a whole column of chances in percent, with no sign.
CHANCE = FieldRule("chance", "number", clean_share)
SHARE = FieldRule("share", "number", clean_share)
DAYS = FieldRule("days", "integer", clean_days)
# Given a date alone, these are the start and the end of that day.
START = FieldRule("start", "time", clean_moment)
END = FieldRule("end", "time", clean_moment)
OPTIONS = FieldRule("options", "json", clean_options)
WEIGHTS = FieldRule("weights", "json", clean_weights)
PROBABILITIES = FieldRule("probabilities", "json", clean_probabilities)
QUANTILES = FieldRule("quantiles", "json", clean_quantiles)
TOLERANCE = FieldRule("tolerance", "text", clean_tolerance)
TAGS = FieldRule("tags", "json", clean_tags)
