"""Opening a file as sheets of text rows: detecting its format and encoding, and trying each separator."""

import csv
import re
from collections import deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from kobo.base.errors import KoboError
from kobo.importers.files import workbooks_and_parquet
from kobo.importers.files.cell_text import Rows
from kobo.importers.files.json_rows import json_rows, jsonl_rows
from kobo.importers.files.limits import (
    MAX_FILE_BYTES,
    MemoryAllowance,
    check_file_size,
    refused_if_memory_ends,
    within_limits,
)
from kobo.importers.files.text_encoding import EncodedText, encoding_of
from kobo.importers.options import ImportOptions
from kobo.records.limits import MAX_ROW_CHARACTERS, TOO_LONG
from kobo.records.refusals import Refusal

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".json", ".jsonl", ".ndjson", ".parquet")
SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_JSON_START = re.compile(r'\s*(\[\s*)?(\{\s*["}]|\[|\]\s*$)')
_NOT_DATA = re.compile(
    r"^[.~#]|~$|\.(part|partial|filepart|crdownload|download|te?mp|swp|lock)$|^(thumbs\.db|desktop\.ini)$",
    re.I,
)
_UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file. Save it as .xlsx or CSV",
    b"\x1f\x8b": "compressed. Unpack it first",
    b"%PDF": "a PDF. Export the table as CSV",
}
# A reviewed draft can be longer than the module's limit of 128 kB for one cell.
csv.field_size_limit(max(csv.field_size_limit(), 2**30))


@dataclass(frozen=True)
class Sheet:
    """One way to see a file as a table: a worksheet, or its text split at one separator."""

    description: str
    # What a row's number counts: lines, rows or records.
    unit: str
    rows: Callable[[], Rows]
    worksheet: str | None = None
    separator: str | None = None
    notice: str | None = None
    # The rows without the checks on limits, for a caller that applies them with its own allowance.
    unchecked_rows: Callable[[], Rows] | None = None


def files_under(
    folder: Path, skipped_folders: Collection[str] = (), is_one: Callable[[Path], bool] = lambda _: False
) -> list[Path]:
    """List the files in and below a folder, except hidden ones, unfinished downloads and editors' locks.

    A folder for which `is_one` is true is listed itself, in place of its files.
    """
    found = []
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise KoboError(f"Cannot read {folder}: {error.strerror}.") from None
    for path in entries:
        if _NOT_DATA.search(path.name):
            continue
        if path.is_file():
            found.append(path)
        elif path.is_dir() and not path.is_symlink() and path.name not in skipped_folders:
            found += [path] if is_one(path) else files_under(path, skipped_folders, is_one)
    return found


def read_bytes(path: Path) -> bytes:
    """Return a file's bytes, or refuse one that is unreadable or over the size limit."""
    try:
        check_file_size(path, path.stat().st_size)
        with path.open("rb") as file, refused_if_memory_ends(path):
            # A pipe states no size.
            data = file.read() if path.is_file() else file.read(MAX_FILE_BYTES + 1)
        check_file_size(path, len(data))
        return data
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {error.strerror}.") from None


def open_sheets(path: Path, options: ImportOptions) -> list[Sheet]:
    """Return each way to read the file as a table.

    The file is read only once, so that a log which is still growing is seen at a single moment.
    """
    with refused_if_memory_ends(path):
        return [
            replace(sheet, rows=partial(_checked_rows, path, sheet), unchecked_rows=sheet.rows)
            for sheet in _sheets(path, read_bytes(path), options)
        ]


def _checked_rows(path: Path, sheet: Sheet) -> Rows:
    return within_limits(path, sheet.unit, sheet.rows, MemoryAllowance(path))


def _sheets(path: Path, data: bytes, options: ImportOptions) -> list[Sheet]:
    for start, what in _UNREADABLE.items():
        if data.startswith(start):
            raise Refusal(f"{path} is {what}.")
    if data.startswith(b"PK\x03\x04"):
        worksheets = workbooks_and_parquet.worksheets(path, data, options.sheet)
        return [Sheet(f"sheet {name!r}", "row", rows, worksheet=name) for name, rows in worksheets.items()]
    if data.startswith(b"PAR1"):
        return [Sheet("Parquet", "row", partial(workbooks_and_parquet.parquet_rows, path, data))]
    sheets = _text_sheets(path, data, options.encoding)
    # A half-written JSON line fails to parse, but a half-written CSV line may look complete.
    end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
    if options.is_growing and sheets[0].separator and data[end:].strip(b"\0 "):
        # In little-endian UTF-16, the line break has one more byte.
        whole = data[: end + data.startswith(b"\xff\xfe")]
        notice = "The last line is left until it ends with a line break."
        return [replace(sheet, notice=notice) for sheet in _text_sheets(path, whole, options.encoding)]
    return sheets


def _text_sheets(path: Path, data: bytes, given_encoding: str | None) -> list[Sheet]:
    encoding, notice = (given_encoding, None) if given_encoding else encoding_of(path, data)
    text = EncodedText(path, data, encoding)
    # Every piece is decoded now, so that a wrong encoding is refused before any row is read.
    starts = [start[:1000] for piece in text.pieces() if (start := piece.lstrip())]
    if not starts:
        raise Refusal(f"{path} is empty.")
    if path.suffix.lower() in (".json", ".jsonl", ".ndjson") or _JSON_START.match(starts[0]):
        if text.has_an_object_on_each_line():
            return [Sheet("JSON Lines", "line", partial(jsonl_rows, path, text.lines), notice=notice)]
        return [Sheet("JSON", "record", partial(json_rows, text), notice=notice)]
    # Check the lines' lengths now. Later, a refusal would only rule out the separator being tried.
    if len(data) > MAX_ROW_CHARACTERS:
        deque(text.lines(), maxlen=0)
    return [
        Sheet(f"text with {name}", "line", partial(_csv_rows, text, mark), None, mark, notice)
        for mark, name in SEPARATORS.items()
    ]


def _csv_rows(text: EncodedText, separator: str) -> Rows:
    path, line, row_length = text.path, 1, 0

    def lines() -> Iterator[str]:
        nonlocal row_length
        for each in text.bounded_lines():
            # A quoted cell runs over any number of lines. Its quotes are doubled, so twice the limit may fit.
            if (row_length := row_length + len(each)) > 2 * MAX_ROW_CHARACTERS:
                raise Refusal(f"{path}, line {line} {TOO_LONG}, or opens a quote that is never closed.")
            yield each

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            yield line, cells
            line, row_length = reader.line_num + 1, 0
    except csv.Error as error:
        raise Refusal(
            f"{path}, line {line}: the quotes do not pair up ({error}). "
            "Close the quote, and double any quote inside a quoted value."
        ) from None
