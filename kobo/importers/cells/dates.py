"""Dates and times as people write them."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import lru_cache

from kobo.market.hours import NEW_YORK
from kobo.records.field_rules import check_year
from kobo.records.refusals import BadValue

_ISO_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:?\d\d|\d{8}T\d{4}")
_NUMERIC_DAY = re.compile(r"(\d{1,2})([/.-]) ?(\d{1,2})\2 ?(\d{4}|\d\d)(?![\d/.-])")
_CLOCK = re.compile(
    r"(?P<day>.+?)(?:T|,? +(?:at )?)(?P<hour>\d{1,2}):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)(?:[.,](?P<part>\d+))?)?"
    r" ?(?:(?P<half>[ap])\.?m\.?)? ?(?P<zone>.*)",
    re.I,
)
_OFFSET = re.compile(r"(?:UTC|GMT)? ?([+-])(\d{1,2})(?::?(\d\d))?")
_ORNAMENTS = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|(?<=sep)t\b")
_DAY_FORMATS = (
    "%Y %m %d",
    "%d %b %Y",
    "%d %B %Y",
    "%b %d %Y",
    "%B %d %Y",
    "%Y %b %d",
    "%d %b %y",
    "%b %d %y",
)
_MONTH_FORMATS = ("%Y %m", "%Ym%m", "%b %Y", "%B %Y")
# Only the abbreviations that mean one thing.
_ZONE_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "EST": -5, "EDT": -4, "PST": -8, "PDT": -7, "CET": 1, "CEST": 2}
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
# 1927 to 2119.
_SERIALS = (10_000, 80_000)
_NOT_A_DATE = "is not a date. Write it as 2026-05-29 or 2026-05-29T14:30Z"


def date_order(text: str) -> str | None:
    """What a value shows of its column: "dmy", "mdy", "either" for 03/04/2024, or nothing."""
    match = _NUMERIC_DAY.match(text.strip())
    if not match:
        return None
    first, second = int(match[1]), int(match[3])
    if first == second or min(first, second) > 12:
        return None
    return "dmy" if first > 12 else "mdy" if second > 12 else "either"


def read_moment(text: str, order: str = "mdy", *, allows_month: bool = False) -> date | datetime:
    """Parse a date or a time. It is a date if the text gives no time, and naive if it gives no zone."""
    try:
        moment = _moment(text if text.isascii() else unicodedata.normalize("NFKC", text), order, allows_month)
    except BadValue:
        raise
    except (ValueError, OverflowError, OSError):
        raise BadValue(_NOT_A_DATE) from None
    check_year(moment.year)
    return moment


def _moment(text: str, order: str, allows_month: bool) -> date | datetime:
    if _ISO_MOMENT.match(text):
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    if re.fullmatch(r"\d{8}|\d{4}-\d\d-\d\d", text):
        return date.fromisoformat(text)
    if re.fullmatch(r"\d{5,}([.,]\d+)?", text):
        return _counted(text.replace(",", "."))
    match = _CLOCK.fullmatch(text)
    if not match:
        return _day(text, order, allows_month)
    hour = int(match["hour"])
    if match["half"]:
        if hour > 12:
            raise ValueError(text)
        hour = hour % 12 + (12 if match["half"].lower() == "p" else 0)
    microsecond = int((match["part"] or "").ljust(6, "0")[:6])
    clock = time(hour, int(match["minute"]), int(match["second"] or 0), microsecond)
    return datetime.combine(_day(match["day"], order, False), clock, _zone(match["zone"].upper()))


def _counted(text: str) -> date | datetime:
    """Read a number as a time: a spreadsheet's count of days, or Unix time in seconds or milliseconds."""
    number, digits = float(text), len(text.partition(".")[0])
    if _SERIALS[0] <= number < _SERIALS[1]:
        moment = _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
        return moment.date() if number.is_integer() else moment
    # Twelve digits may as well be 202401311200, and fourteen the same with seconds.
    if digits in (10, 13, 16, 19):
        return datetime.fromtimestamp(number / 10 ** (digits - 10), UTC)
    raise ValueError(text)


@lru_cache(maxsize=65_536)
def _day(text: str, order: str, allows_month: bool) -> date:
    if match := _NUMERIC_DAY.fullmatch(text):
        day, month = (match[1], match[3]) if order == "dmy" else (match[3], match[1])
        try:
            return datetime.strptime(
                f"{day} {month} {match[4]}", "%d %m %Y" if len(match[4]) == 4 else "%d %m %y"
            ).date()
        except ValueError:
            raise BadValue(f"is not a date with the {'day' if order == 'dmy' else 'month'} first") from None
    words = " ".join(re.split(r"[\s,./-]+", _ORNAMENTS.sub("", text.lower()))).strip()
    for layout in _DAY_FORMATS + (_MONTH_FORMATS if allows_month else ()):
        with suppress(ValueError):
            return datetime.strptime(words, layout).date()
    raise ValueError(text)


def _zone(name: str) -> tzinfo | None:
    if not name:
        return None
    if name == "ET":
        return NEW_YORK
    if name in _ZONE_HOURS:
        return timezone(timedelta(hours=_ZONE_HOURS[name]))
    if match := _OFFSET.fullmatch(name):
        offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        return timezone(offset if match[1] == "+" else -offset)
    raise BadValue("has a time zone that cannot be told. Write it as an offset, such as +01:00")
