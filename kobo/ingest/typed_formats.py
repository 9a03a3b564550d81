"""Workbooks and Parquet files as rows of text."""

import io
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, time, timedelta
from functools import cache, partial
from pathlib import Path
from typing import Any

from kobo.errors import unknown_name
from kobo.ingest.cells import Rows, UnstoredFormula, cell_text
from kobo.ingest.findings import Refusal
from kobo.ingest.limits import check_unpacked_size


@contextmanager
def _readable(path: Path, what: str) -> Iterator[None]:
    try:
        yield
    except Refusal:
        raise
    # A damaged file surfaces as almost any error from these libraries' zip, XML and Thrift layers.
    except Exception as error:
        raise Refusal(f"{path} cannot be read as {what}: {error}") from None


def worksheets(path: Path, data: bytes, chosen: str | None) -> dict[str, Callable[[], Rows]]:
    import openpyxl

    with _readable(path, "an Excel workbook"), warnings.catch_warnings(action="ignore"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_unpacked_size(path, sum(part.file_size for part in archive.infolist()))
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
        file = pyarrow.parquet.ParquetFile(io.BytesIO(data))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        # A column of one repeated value is stored in a few bytes, and each cell still needs its place.
        cells = file.metadata.num_rows * file.metadata.num_columns
        check_unpacked_size(path, sum(group.total_byte_size for group in groups) + 8 * cells)
        yield 0, file.schema_arrow.names
        number = 1
        for batch in file.iter_batches():
            yield from enumerate(map(list, zip(*map(_parquet_texts, batch.columns), strict=True)), number)
            number += len(batch)


def _parquet_texts(column: Any) -> list[str]:
    import pyarrow

    try:
        return column.cast(pyarrow.string()).fill_null("").to_pylist()
    except pyarrow.ArrowException:
        values = column.to_pylist(maps_as_pydicts="strict")
        return [value.hex() if isinstance(value, bytes) else cell_text(value) for value in values]
