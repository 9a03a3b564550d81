"""The options of an import, by which a user says what a file does not show."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Literal

from kobo.base.errors import KoboError
from kobo.records.limits import MAX_HORIZON_DAYS

# The agent of revisions and preferences that name none.
UNNAMED_AGENT = "unnamed"
_DURATION = re.compile(r"(\d{1,5}(?:\.\d+)?) ?(min|minutes?|h|hours?|d|days?|w|weeks?)")
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


@dataclass(frozen=True)
class ImportOptions:
    """Each field is the command-line flag of the same name. None means that it is inferred from the file."""

    # A column's header, and the field that it holds; an empty field leaves the column out.
    mapping: Mapping[str, str] = field(default_factory=dict)
    # --set: a field, and its value on every row.
    values: Mapping[str, str] = field(default_factory=dict)
    tags: tuple[str, ...] = ()
    wide: bool = False
    wide_as: Literal["correct", "answer", "probability", "estimate"] | None = None
    score: str | None = None
    max_score: float | None = None
    blank_answers: Literal["failed", "abstained"] | None = None
    repeats_are_samples: bool = False
    encoding: str | None = None
    sheet: str | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    time_zone: str | None = None
    decimal: Literal["point", "comma"] | None = None
    scale: Literal["fraction", "percent"] | None = None
    resolves_after: timedelta | None = None
    horizon_days: int | None = None
    series: str | None = None
    frequency: Literal["daily", "monthly"] | None = None
    symbol: str | None = None
    skip_bad_rows: bool = False
    restore: bool = False
    insist: bool = False
    dry_run: bool = False
    # This has no flag. A program is appending to the file, so its last line may be half written.
    is_growing: bool = False

    def __post_init__(self) -> None:
        check_horizon(self.horizon_days)
        if self.max_score is not None and not 0 < self.max_score < math.inf:
            raise KoboError(f"--max-score takes a number above 0, not {self.max_score}.")


def check_horizon(days: int | None) -> None:
    if days is not None and not (isinstance(days, int) and 0 <= days <= MAX_HORIZON_DAYS):
        raise KoboError(f"--horizon-days takes a whole number from 0 to {MAX_HORIZON_DAYS}, not {days!r}.")


def parse_duration(text: str) -> timedelta:
    match = _DURATION.fullmatch(text.strip().lower())
    if not match:
        raise KoboError(f"{text!r} is not a length of time. Write it as 30min, 6h, 1d or 2w.")
    return timedelta(**{_UNITS[match[2][0]]: float(match[1])})
