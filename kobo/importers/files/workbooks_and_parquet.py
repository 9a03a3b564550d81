"""Reading Excel workbooks and Parquet files as rows of text."""

import io
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, time, timedelta
from functools import cache, partial
from pathlib import Path
from typing import Any

from kobo.base.errors import unknown_name
from kobo.importers.files.cell_text import Rows, UnstoredFormula, cell_text
from kobo.importers.files.limits import refused_if_memory_ends
from kobo.importers.files.packed_size import check_workbook, parquet_batch_rows, unpacked_bytes
from kobo.records.limits import MAX_ROW_CHARACTERS, TOO_LONG
from kobo.records.refusals import Refusal

# Converted to Python objects, Arrow's values can take ten times as much memory.
_BYTES_CONVERTED_AT_ONCE = 2**22


@contextmanager
def _readable(path: Path, what: str) -> Iterator[None]:
    try:
        with refused_if_memory_ends(path):
            yield
    except Refusal:
        raise
    # A damaged file surfaces as almost any error from these libraries' zip, XML and Thrift layers.
    except Exception as error:
        raise Refusal(f"{path} cannot be read as {what}: {str(error) or type(error).__name__}") from None


def worksheets(path: Path, data: bytes, chosen: str | None) -> dict[str, Callable[[], Rows]]:
    """Return a reader of rows for each worksheet by name, or only for the `chosen` one."""
    import openpyxl

    with _readable(path, "an Excel workbook"), warnings.catch_warnings(action="ignore"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_workbook(path, archive)
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)

    @cache
    def with_formulas() -> Any:
        with warnings.catch_warnings(action="ignore"):
            return openpyxl.load_workbook(io.BytesIO(data), read_only=True)

    found = {sheet.title: partial(_worksheet_rows, path, sheet, with_formulas) for sheet in book.worksheets}
    if chosen is not None and chosen not in found:
        raise Refusal(f"{path}: {unknown_name('sheet', chosen, found)}", *({"sheet": name} for name in found))
    return {name: rows for name, rows in found.items() if chosen in (None, name)}


def _worksheet_rows(path: Path, sheet: Any, with_formulas: Callable[[], Any]) -> Rows:
    from openpyxl.cell.read_only import EMPTY_CELL

    def rows_of(worksheet: Any) -> Iterator[tuple[int, Any]]:
        # Some programs record a wrong size, which would cut the sheet short.
        worksheet.reset_dimensions()
        return enumerate(worksheet.iter_rows(), 1)

    formula_rows = None
    with _readable(path, "an Excel workbook"):
        for number, cells in rows_of(sheet):
            texts = [_worksheet_text(cell) for cell in cells]
            # openpyxl gives values or formulas, never both. A formula that gave "" has the type of text.
            blanks = [
                place
                for place, cell in enumerate(cells)
                if cell is not EMPTY_CELL and cell.value is None and cell.data_type != "str"
            ]
            if blanks:
                formula_rows = formula_rows or rows_of(with_formulas()[sheet.title])
                formulas = next(row for its_number, row in formula_rows if its_number == number)
                for place in blanks:
                    if formulas[place].data_type == "f":
                        formula = formulas[place].value
                        texts[place] = UnstoredFormula(getattr(formula, "text", None) or formula)
            yield number, texts


def _worksheet_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime) and value.time() == time.min and "h" not in cell.number_format.lower():
        return value.date().isoformat()
    if isinstance(value, int) and set(cell.number_format) == {"0"}:
        # A 7 formatted to show as 007.
        return cell_text(value).zfill(len(cell.number_format))
    return str(value) if isinstance(value, timedelta) else cell_text(value)


def parquet_rows(path: Path, data: bytes) -> Rows:
    import pyarrow.parquet

    with _readable(path, "Parquet"):
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data))
        batch_rows = parquet_batch_rows(path, data, file.metadata)
        yield 0, file.schema_arrow.names
        number = 1
        for batch in file.iter_batches(batch_rows, use_threads=False):
            for columns in _small_slices(list(map(_as_strings, batch.columns))):
                # A character takes at most four bytes, and an item of a list at least four characters.
                if unpacked_bytes(columns) > 8 * MAX_ROW_CHARACTERS:
                    raise Refusal(f"{path}, row {number} {TOO_LONG}.")
                yield from enumerate(map(list, zip(*map(_parquet_texts, columns), strict=True)), number)
                number += len(columns[0])


def _as_strings(column: Any) -> Any:
    """Cast an Arrow column to strings. A column that cannot be cast, such as a nested one, is unchanged."""
    import pyarrow

    try:
        return column.cast(pyarrow.string()).fill_null("")
    except MemoryError:
        raise
    except pyarrow.ArrowException:
        return column


def _small_slices(columns: list[Any]) -> Iterator[list[Any]]:
    half = len(columns[0]) // 2
    if half and unpacked_bytes(columns) > _BYTES_CONVERTED_AT_ONCE:
        yield from _small_slices([column[:half] for column in columns])
        yield from _small_slices([column[half:] for column in columns])
    else:
        yield columns


def _parquet_texts(column: Any) -> list[str]:
    if column.type == "string":
        return column.to_pylist()
    values = column.to_pylist(maps_as_pydicts="strict")
    return [value.hex() if isinstance(value, bytes) else cell_text(value) for value in values]
