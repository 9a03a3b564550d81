"""The reader for each type of cell. It parses the text, and then applies the field's rule to the value."""

import re
from collections.abc import Callable, Collection
from datetime import UTC, datetime, tzinfo
from typing import Any

from kobo.base.clock import stamp, to_utc
from kobo.importers.cells import keywords_and_lists as texts
from kobo.importers.cells.dates import read_moment
from kobo.importers.cells.levels import read_level
from kobo.importers.files.limits import MIN_PRICE
from kobo.records import field_rules
from kobo.records.refusals import BadValue
from kobo.records.written_numbers import PLACEHOLDERS, hundredth, read_amount, read_number

TEXT_READERS: dict[str, Callable[[str], Any]] = {
    "name": field_rules.clean_name,
    "sample": field_rules.clean_sample,
    "prose": field_rules.clean_prose,
    "agent": field_rules.clean_agent,
    "symbol": field_rules.clean_symbol,
    "status": texts.read_status,
    "origin": texts.read_origin,
    "verdict": texts.read_verdict,
    "boolean": texts.read_boolean,
    "options": texts.read_options,
    "weights": texts.read_weights,
    "kind": texts.read_kind,
    "probabilities": texts.read_probabilities,
    "quantiles": texts.read_quantiles,
    "level": read_level,
    "context": texts.read_context,
    "tags": texts.read_tags,
}
TIME_TYPES = ("start", "end", "day")
SHARE_TYPES = ("chance", "share")
# In a file these mark an outcome that is not known yet. "NA", "none" and "unknown" can be real ones.
NO_OUTCOME_YET = frozenset({"#n/a", "n/a", "tbd", "tba", "pending", "unresolved", "-", "?"})
# Here "NA" or "none" can be the value itself.
_FREE_TEXT = ("name", "sample", "prose", "agent", "symbol")
_UTC_SECONDS = re.compile(r"\d{4}-\d\d-\d\dT[0-2]\d(?<!24):\d\d:\d\dZ", re.A)


def blanks_for(field: str, type_: str) -> Collection[str]:
    """The texts, in lower case, that stand for no value in such a cell."""
    if field == "correct":
        return PLACEHOLDERS | NO_OUTCOME_YET
    return () if type_ in _FREE_TEXT else PLACEHOLDERS


def read_time(type_: str, order: str | None, text: str, zone: tzinfo = UTC, holds_days: bool = False) -> str:
    """A time as the ledger spells it. With `holds_days`, a midnight with no zone stands for its whole day."""
    moment = read_moment(text, order=order or "mdy", allows_month=type_ == "day")
    if type_ == "day":
        # The date as written. `feeds.bar_dates` moves it if its time is on another day at the exchange.
        return moment.isoformat()[:10]
    # The usual spelling in a log is nearly the ledger's own.
    if _UTC_SECONDS.fullmatch(text):
        return f"{text[:-1]}.000000Z"
    if isinstance(moment, datetime) and moment.tzinfo is None:
        moment = moment.date() if holds_days else moment.replace(tzinfo=zone)
    return stamp(to_utc(moment, is_end_of_day=type_ == "end"))


def read_share(
    field: str,
    text: str,
    decimal: str = "point",
    is_percent: bool = False,
    top: float | None = None,
    can_rescale: bool = False,
) -> float:
    """A value from 0 to 1. `top` is the full mark of a grade. `can_rescale` lets a refusal name --scale."""
    if field == "correct" and text.lower() in texts.GRADES and not (top and text[0].isdigit()):
        return float(texts.GRADES[text.lower()])
    number = read_number(text, decimal)
    if top and not number.has_percent_sign:
        value, span = number.value / top, f"0 to {top:g}"
    elif is_percent or number.has_percent_sign:
        value, span = hundredth(number.value), "0% to 100%"
    else:
        value, span = number.value, "0 to 1"
        if can_rescale and value > 1:
            span += ". If the whole column is in percent, pass --scale percent"
    try:
        return field_rules.clean_share(value)
    except BadValue:
        raise BadValue(f"is outside {span}") from None


def read_tolerance(decimal: str, text: str) -> str:
    number = read_amount(text.removeprefix("±").removeprefix("+/-").strip(), decimal)
    return field_rules.clean_tolerance(f"{number.value}{'%' * number.has_percent_sign}")


def read_quantity(type_: str, decimal: str, text: str) -> float:
    """Any other number: an amount, a count of days, a rate or a price."""
    number = read_amount(re.sub(r"(?i) ?d(ays?)?$", "", text) if type_ == "days" else text, decimal)
    if type_ == "number":
        return number.fraction
    if type_ == "rate":
        return number.value
    if number.has_percent_sign:
        raise BadValue("cannot be a percentage")
    if type_ == "days":
        return field_rules.clean_days(number.value)
    value = field_rules.clean_amount(number.value)
    if type_ == "price" and value == 0:
        raise BadValue("is not above zero")
    if type_ in ("price", "open") and 0 < value < MIN_PRICE:
        raise BadValue(f"is too small: the limit for a price is {MIN_PRICE:g}")
    return value
