"""What checking rows turns up: those that must be rejected, and notices for the user."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from kobo.records.refusals import Fix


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
