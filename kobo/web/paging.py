"""Showing a long list one page at a time."""

import math
from dataclasses import dataclass

PAGE_SIZE = 30


@dataclass(frozen=True)
class Page:
    number: int
    # The length of the whole list. Where counting would be slow, it is only known to reach this far.
    total: int
    is_counted: bool = True

    @classmethod
    def of(cls, asked: int, total: int) -> "Page":
        """The page that was asked for, or the nearest that exists."""
        return cls(max(1, min(asked, math.ceil(total / PAGE_SIZE))), total)

    @classmethod
    def uncounted(cls, asked: int) -> "Page":
        """A page whose `reach` is to be fetched, after which `with_rows` says how much was there."""
        number = max(1, min(asked, 10**6))
        return cls(number, number * PAGE_SIZE, is_counted=False)

    @property
    def start(self) -> int:
        return (self.number - 1) * PAGE_SIZE

    @property
    def stop(self) -> int:
        return min(self.start + PAGE_SIZE, self.total)

    @property
    def rows(self) -> slice:
        return slice(self.start, self.stop)

    @property
    def reach(self) -> tuple[int, int]:
        """The places of its rows and of one more, which shows whether another page follows."""
        return self.start, self.start + PAGE_SIZE + 1

    def with_rows(self, count: int) -> "Page":
        return Page(self.number, self.start + count, is_counted=False)
