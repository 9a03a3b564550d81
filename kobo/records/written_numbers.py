"""Numbers as people write them."""

import math
import re
import unicodedata
from decimal import Decimal
from typing import NamedTuple

from kobo.records.field_rules import clean_number
from kobo.records.limits import TOO_LARGE
from kobo.records.refusals import BadValue

# What stands in a column of numbers or dates for a value that is not there.
PLACEHOLDERS = frozenset({".", "-", "--", "–", "—", "na", "n/a", "#n/a", "null", "none", "nat"})
_NUMBER = re.compile(r"[+-]?(?:(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d*)?|\.\d+)(?:e[+-]?\d{1,3})?", re.A)
_PLAIN = re.compile(r"-?\d{1,15}(?:\.\d+)?", re.A)
_GROUP_GAP = re.compile(r"(?<=\d)[ '’](?=\d{3}(?!\d))")
_CURRENCY = re.compile(r" ?[$€£¥] ?")
_SWAP_MARKS = str.maketrans(",.", ".,")


class Number(NamedTuple):
    value: float
    has_percent_sign: bool

    @property
    def fraction(self) -> float:
        return hundredth(self.value) if self.has_percent_sign else self.value


def hundredth(value: float) -> float:
    """Divide by 100 in decimal arithmetic, so that 58% and 0.58 give the same float."""
    return float(Decimal(repr(value)) / 100)


def read_number(text: str, decimal: str = "point") -> Number:
    if decimal == "point" and _PLAIN.fullmatch(text):
        return Number(float(text), False)
    digits, has_percent_sign = _bare(text)
    if decimal == "comma":
        digits = digits.translate(_SWAP_MARKS)
    if not _NUMBER.fullmatch(digits):
        if _NUMBER.fullmatch(digits.translate(_SWAP_MARKS)):
            raise BadValue(f"is not a number with a decimal {decimal}")
        raise BadValue("is not a number")
    value = float(digits.replace(",", ""))
    if not math.isfinite(value):
        raise BadValue(TOO_LARGE)
    return Number(value, has_percent_sign)


def read_amount(text: str, decimal: str = "point") -> Number:
    """Parse a number that will be summed or multiplied, and so must be within the limit."""
    number = read_number(text, decimal)
    clean_number(number.value)
    return number


def number_in(text: str) -> float | None:
    """The number that a text is by itself, with no column to show its decimal mark, or None."""
    try:
        return read_amount(text, "comma" if decimal_mark(text) == "comma" else "point").fraction
    except BadValue:
        return None


def plainly(number: float) -> str:
    """The one spelling in which a number is stored as an outcome or an action."""
    return repr(number + 0.0).removesuffix(".0")


def decimal_mark(text: str) -> str | None:
    """What a value shows of its column: "point", "comma", "either" for 1,234, or nothing."""
    if "." not in text and "," not in text:
        return None
    digits, _ = _bare(text)
    as_point, as_comma = _NUMBER.fullmatch(digits), _NUMBER.fullmatch(digits.translate(_SWAP_MARKS))
    if as_point and as_comma:
        return "either"
    return "point" if as_point else "comma" if as_comma else None


def _bare(text: str) -> tuple[str, bool]:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-")
    text = _GROUP_GAP.sub("", _CURRENCY.sub("", text.strip().lower()))
    if text.startswith("(") and text.endswith(")"):
        # An accountant's loss.
        text = f"-{text[1:-1]}"
    return text.removesuffix("%").rstrip(), text.endswith("%")
