"""What reading a file turns up: rows that cannot be taken, and things worth knowing."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from kobo.base.errors import KoboError

_SHOWN_CHARACTERS = 60
# New values for some of `ImportOptions`' fields.
Fix = dict[str, Any]


class Refusal(KoboError):
    """The input is at fault, as opposed to the ledger or the machine."""

    def __init__(self, message: str, *fixes: Fix) -> None:
        super().__init__(message)
        # Other options under which the file might be read, the likeliest first.
        self.fixes = fixes


class BadCell(ValueError):
    """Says what is wrong with a value, in words that follow it: "is not a number"."""


class Problem(NamedTuple):
    row: int
    # None when the fault is in the row as a whole.
    field: str | None
    reason: str
    # The row goes only because another contradicts it, so a refusal names that other one.
    is_echo: bool = False
    # Options under which such a row would be taken.
    fix: Fix | None = None


@dataclass
class Findings:
    problems: dict[int, Problem] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    first_rows: dict[str, int] = field(default_factory=dict)
    # How many good rows came to each end: for calls, their states.
    ends: Counter[str] = field(default_factory=Counter)
    has_repeats: bool = False

    def reject(
        self, row: int, field: str | None, reason: str, *, is_echo: bool = False, fix: Fix | None = None
    ) -> None:
        self.problems.setdefault(row, Problem(row, field, reason, is_echo, fix))

    def count(self, notice: str, row: int) -> None:
        """Note one more case of something that is reported once, with its count and first row."""
        self.counts[notice] += 1
        self.first_rows[notice] = min(row, self.first_rows.get(notice, row))

    def copy(self) -> "Findings":
        return Findings(dict(self.problems), list(self.notices), self.counts.copy(), dict(self.first_rows))


def quoted(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "...")
