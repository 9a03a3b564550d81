"""Limits far above real use, so that a wrong or runaway file is refused before it fills the memory."""

from pathlib import Path

from kobo.ingest.findings import Refusal

MAX_FILE_BYTES = 10**9
# Of a workbook or Parquet file, once unpacked.
MAX_UNPACKED_BYTES = 4 * 10**9
MAX_ROW_CHARACTERS = 10**7
MAX_COLUMNS = 2_000
MAX_NESTING = 50
MAX_AGENTS_ON_A_QUESTION = 1_000

TOO_LONG = f"is longer than the limit of {MAX_ROW_CHARACTERS:,} characters"
TOO_DEEP = f"is nested deeper than the limit of {MAX_NESTING} levels"


def check_file_size(path: Path, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise Refusal(f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes. Split it.")


def check_unpacked_size(path: Path, size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise Refusal(f"{path} unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes. Split it.")


def check_line_lengths(path: Path, text: str) -> None:
    """Before any line is split into cells. It jumps by the limit, so it looks at few characters."""
    start = 0
    while (end := start + MAX_ROW_CHARACTERS + 1) <= len(text):
        last_break = text.rfind("\n", start, end)
        if last_break < 0 and (last_break := text.rfind("\r", start, end)) < 0:
            number = (text.count("\n", 0, start) or text.count("\r", 0, start)) + 1
            raise Refusal(f"{path}, line {number} {TOO_LONG}.")
        start = last_break + 1


def is_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MAX_NESTING + 1):
        holders = [each for each in level if isinstance(each, dict | list | tuple)]
        if not holders:
            return False
        level = [inner for each in holders for inner in (each.values() if isinstance(each, dict) else each)]
    return True
