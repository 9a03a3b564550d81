"""Keeping the rows that an import skipped, in a file that can be mended and imported."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from kobo.base.errors import KoboError
from kobo.importers.files.formula_escaping import REJECTS_COLUMNS, as_spreadsheet_text
from kobo.importers.tables.table import Table
from kobo.recording.findings import Problem


def numbered_paths(path: Path) -> Iterator[Path]:
    """Yield the path, then "name (2)", "name (3)" and so on, for a caller that must not overwrite a file."""
    yield path
    yield from (path.with_stem(f"{path.stem} ({number})") for number in count(2))


def write_rejects(
    folder: Path, table: Table, problems: Iterable[Problem], renamed: Callable[[str], str]
) -> Path:
    """Write the rejected rows and their reasons to a CSV file, and return its path.

    `renamed` replaces the names of forgotten people in a cell.
    """
    rows = [[*REJECTS_COLUMNS, *table.names]]
    for problem in sorted(problems):
        cells = table.misshapen.get(problem.row) or [column[problem.row] for column in table.columns]
        rows.append([str(table.line_at_fault(problem)), table.explain(problem), *cells])
    data = _as_csv([as_spreadsheet_text(renamed(cell)) for cell in row] for row in rows)
    try:
        folder.mkdir(exist_ok=True)
        paths = numbered_paths(folder / f"{table.path.stem[:100]}.csv")
        while True:
            path = next(paths)
            try:
                with path.open("xb") as file:
                    file.write(data)
            except FileExistsError:
                # A growing log has the same bad rows at every reading.
                if path.read_bytes() != data:
                    continue
            return path
    except OSError as error:
        raise KoboError(f"Cannot keep the bad rows in {folder}: {error.strerror}. Nothing changed.") from None


def rename_in_rejects(path: Path, renamed: Callable[[str], str]) -> bool:
    """Replace forgotten names in a rejects file, and return whether it changed.

    The file is rewritten and not deleted, since the ledger does not hold its rows.
    """
    with suppress(UnicodeError, csv.Error):
        rows = list(csv.reader(io.StringIO(path.read_bytes().decode("utf-8-sig"), newline="")))
        if (mended := [list(map(renamed, row)) for row in rows]) != rows:
            draft = path.with_suffix(".draft")
            draft.write_bytes(_as_csv(mended))
            draft.replace(path)
            return True
    return False


def _as_csv(rows: Iterable[Iterable[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    # The byte-order mark tells Excel that it is UTF-8.
    return text.getvalue().encode("utf-8-sig", "backslashreplace")
