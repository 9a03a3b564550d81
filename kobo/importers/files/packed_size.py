"""Estimating the memory that a workbook or a Parquet file will take, before it is unpacked."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kobo.importers.files.limits import MAX_COLUMNS, MemoryAllowance, check_shape, check_unpacked_size
from kobo.records.limits import MAX_ROW_CHARACTERS, TOO_LONG
from kobo.records.refusals import Refusal

_PIECE_BYTES = 2**20
_NEVER_OPENED = re.compile(r"xl/(media|pivotCache|embeddings|model)/|xl/calcChain|.*\.bin$")
# The memory that openpyxl takes for a shared string, and for any other XML element that it holds.
_SHARED_STRING_BYTES, _ELEMENT_BYTES = 200, 1000
_ITEM_BYTES = 24
_BATCH_BYTES, _MOST_BATCH_ROWS = 2**27, 2**14


def check_workbook(path: Path, archive: zipfile.ZipFile) -> None:
    """Refuse a workbook that would take too much memory.

    openpyxl streams the rows, so only the parts that it holds whole count, such as shared strings and styles.
    """
    check_unpacked_size(path, sum(part.file_size for part in archive.infolist()))
    allowance = MemoryAllowance(path)
    for part in (each for each in archive.infolist() if not _NEVER_OPENED.match(each.filename)):
        with archive.open(part) as file:
            while piece := file.read(_PIECE_BYTES):
                if b"row>" in piece:
                    continue
                strings = piece.count(b"si>") // 2 + piece.count(b"si/>")
                objects = _SHARED_STRING_BYTES * strings or _ELEMENT_BYTES * piece.count(b"<")
                # A workbook with formulas is opened twice.
                allowance.take(2 * (objects + len(piece) * (1 if piece.isascii() else 2)))


def parquet_batch_rows(path: Path, data: bytes, metadata: Any) -> int:
    """Return how many rows can safely be unpacked at once, or refuse a file that is too large.

    Parquet stores a repeated value once, so a small file can unpack to any size.
    """
    import pyarrow
    import pyarrow.parquet

    if metadata.num_columns > 10 * MAX_COLUMNS:
        raise Refusal(f"{path} has more than the limit of {MAX_COLUMNS:,} columns.")
    groups = [metadata.row_group(place) for place in range(metadata.num_row_groups)]
    places = range(metadata.num_columns)
    # Each item of a list counts as a cell.
    cells = sum(group.column(place).num_values for group in groups for place in places)
    check_unpacked_size(path, sum(group.total_byte_size for group in groups) + 8 * cells)
    check_shape(path, metadata.num_rows, cells)
    texts = [place for place in places if metadata.schema.column(place).physical_type == "BYTE_ARRAY"]
    packed = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data), read_dictionary=texts)
    allowance, widest_row = MemoryAllowance(path), 1
    for number, group in enumerate(groups):
        row_bytes = 0
        for place in places:
            chunk = group.column(place)
            total = chunk.total_uncompressed_size
            longest = max(metadata.schema.column(place).length, 8)
            if chunk.physical_type != "BYTE_ARRAY":
                total = longest * chunk.num_values
            elif "DELTA_BYTE_ARRAY" in chunk.encodings:
                # A value repeats the start of the one before, so each may be as long as all that is stored.
                longest = total
            elif chunk.has_dictionary_page and "DELTA_LENGTH_BYTE_ARRAY" not in chunk.encodings:
                column = packed.reader.read_row_group(number, [place], use_threads=False).column(0)
                total, longest = _repeated_bytes(column)
                if longest > 4 * MAX_ROW_CHARACTERS:
                    raise Refusal(f"{path}: a value of {chunk.path_in_schema!r} {TOO_LONG}.")
            else:
                longest = total // max(chunk.num_values, 1)
            # Once as Arrow holds it, and once as text.
            allowance.take(2 * total)
            row_bytes += longest * chunk.num_values // max(group.num_rows, 1)
        widest_row = max(widest_row, row_bytes)
    return min(max(_BATCH_BYTES // widest_row, 1), _MOST_BATCH_ROWS)


def unpacked_bytes(columns: list[Any]) -> int:
    """Estimate the memory of these Arrow columns as text, where each item of a list becomes a string."""
    items = sum(len(leaf) for column in columns for leaf in _leaves(column))
    return sum(column.nbytes for column in columns) + _ITEM_BYTES * items


def _repeated_bytes(column: Any) -> tuple[int, int]:
    """Return the total length of a dictionary-encoded column's values, and the length of the longest."""
    import pyarrow
    from pyarrow import compute

    total = longest = 0
    for leaf in (leaf for chunk in column.chunks for leaf in _leaves(chunk)):
        if pyarrow.types.is_dictionary(leaf.type):
            lengths = compute.binary_length(leaf.dictionary).take(leaf.indices)
            total += compute.sum(lengths).as_py() or 0
            longest = max(longest, compute.max(lengths).as_py() or 0)
        else:
            total += leaf.nbytes
    return total, longest


def _leaves(array: Any) -> Iterator[Any]:
    import pyarrow

    if pyarrow.types.is_struct(array.type):
        for field in array.flatten():
            yield from _leaves(field)
    elif pyarrow.types.is_map(array.type):
        yield from _leaves(array.values[array.offsets[0].as_py() : array.offsets[-1].as_py()])
    elif pyarrow.types.is_nested(array.type):
        yield from _leaves(array.flatten())
    else:
        yield array
