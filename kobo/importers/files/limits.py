"""Limits far above real use, so that a wrong or runaway file is refused before it fills the memory."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from kobo.importers.files.cell_text import Rows
from kobo.records.limits import MAX_ROW_CHARACTERS, TOO_LONG
from kobo.records.refusals import Refusal

MAX_FILE_BYTES = 10**9
# The largest size of a workbook or Parquet file once it is unpacked.
MAX_UNPACKED_BYTES = 4 * 10**9
# The most memory that reading one file may take, by estimate, so that the whole import fits in 4 GB.
MAX_MEMORY_BYTES = 3 * 10**9
MAX_ROWS = 2 * 10**6
# The most rows times columns. Empty cells count.
MAX_CELLS = 10**8
MAX_COLUMNS = 2_000
MAX_NESTING = 50
# Computing a return divides by a price, so no price may be nearer to zero than this.
MIN_PRICE = 1e-18

# The memory of a row once it is parsed into records, and the overhead of a value beyond its text.
ROW_BYTES, VALUE_BYTES = 800, 100
_POINTER_BYTES = 8
# A text is in memory as it was read, and again as the ledger stores it.
_COPIES_OF_TEXT = 2
# No spreadsheet is this wide, so such a row is text that was split at the wrong separator.
_WIDEST_ROW_KEPT = 20_000

TOO_DEEP = f"is nested deeper than the limit of {MAX_NESTING} levels"


def check_file_size(path: Path, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise Refusal(f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes. Split it.")


def check_unpacked_size(path: Path, size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise Refusal(f"{path} unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes. Split it.")


def check_shape(place: Path | str, rows: int, cells: int = 0) -> None:
    if rows > MAX_ROWS:
        raise Refusal(f"{place} has more than the limit of {MAX_ROWS:,} rows. Split it.")
    if cells > MAX_CELLS:
        raise Refusal(
            f"{place} has more than the limit of {MAX_CELLS:,} cells, counting the empty ones. "
            "Split it, or leave out the columns that are not needed."
        )


class MemoryAllowance:
    """A running estimate of the memory that reading a file takes, which refuses the file at the limit.

    The memory is estimated and not measured, so that every machine accepts the same files.
    """

    def __init__(self, place: Path | str) -> None:
        self.place = place
        self.taken = 0

    def take(self, size: int) -> None:
        self.taken += size
        if self.taken > MAX_MEMORY_BYTES:
            raise Refusal(
                f"{self.place} would take more than the limit of {MAX_MEMORY_BYTES:,} bytes of memory "
                "once read. Split it."
            )


@contextmanager
def refused_if_memory_ends(place: Path | str) -> Iterator[None]:
    """Turn a `MemoryError` into a refusal, for a machine with less memory than the limits assume."""
    try:
        yield
    except MemoryError:
        raise Refusal(f"{place} needs more memory than there is. Split it.") from None


def text_bytes(texts: Iterable[str]) -> int:
    """Return the memory that these texts take. One emoji makes each character of its text four bytes."""
    return sum(len(text) if text.isascii() else sys.getsizeof(text) for text in texts)


def within_limits(path: Path, unit: str, rows: Callable[[], Rows], allowance: MemoryAllowance) -> Rows:
    """Yield the rows, and refuse the file at the first row that exceeds a limit.

    A repeated value counts toward the allowance each time that it occurs.
    """
    # The header is not counted. A worksheet's blank rows are counted separately, as they cost only time.
    filled, blank, cell_count, width = -1, 0, 0, 0
    with refused_if_memory_ends(path):
        for number, cells in rows():
            text = "".join(cells)
            if (size := len(text)) > MAX_ROW_CHARACTERS:
                raise Refusal(f"{path}, {unit} {number} {TOO_LONG}.")
            if len(cells) > _WIDEST_ROW_KEPT:
                cells = [*cells[:MAX_COLUMNS], next(filter(str.strip, cells[MAX_COLUMNS:]), "")]
            if size:
                # A short row is filled out to the header's width.
                if len(cells) > width:
                    width = min(len(cells), MAX_COLUMNS)
                filled, cell_count = filled + 1, cell_count + width
                size = size if text.isascii() else text_bytes(cells)
                allowance.take(ROW_BYTES + _POINTER_BYTES * width + _COPIES_OF_TEXT * size)
            else:
                blank += 1
            check_shape(path, filled if filled > blank else blank, cell_count)
            yield number, cells


def is_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MAX_NESTING + 1):
        holders = [each for each in level if isinstance(each, dict | list | tuple)]
        if not holders:
            return False
        level = [inner for each in holders for inner in (each.values() if isinstance(each, dict) else each)]
    return True
