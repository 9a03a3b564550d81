"""A file's contents as columns of text, with the line number of each row."""

from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from kobo.importers.files.cell_text import Rows
from kobo.importers.files.formula_escaping import REJECTS_COLUMNS, from_spreadsheet_text
from kobo.importers.files.json_rows import BrokenRow
from kobo.importers.files.limits import VALUE_BYTES, MemoryAllowance, refused_if_memory_ends, within_limits
from kobo.importers.tables.header import Header, folded, rows_of
from kobo.recording.findings import Findings, Problem
from kobo.records.refusals import Fix, Refusal, quoted

_CELLS_PER_CHUNK = 200_000


@dataclass
class Table:
    """The columns of one file. `places` gives the index of the column that holds each field."""

    path: Path
    names: list[str]
    places: dict[str, int]
    # A repeated value is one shared string, so a column costs little more than a pointer for each row.
    columns: list[list[str]]
    lines: Sequence[int]
    unit: str = "line"
    separator: str | None = None
    # Rows that do not fit the header, as they were found.
    misshapen: dict[int, list[str]] = field(default_factory=dict)
    # The index of each tag's column.
    tags: dict[str, int] = field(default_factory=dict)
    # The fields that --set gave.
    given: set[str] = field(default_factory=set)
    # The names of unused columns that a notice has already explained.
    explained: set[str] = field(default_factory=set)
    # Where its rows are not the file's, as in a wide or a long table, how many the file had.
    file_rows: int | None = None
    # In a long table, the line of each row's cell by its field. Under None is that of the row's own fault.
    cell_lines: dict[str | None, dict[int, int]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.lines)

    def add(self, name: str, cells: list[str]) -> int:
        """Append a column, and return its index."""
        self.names.append(name)
        self.columns.append(cells)
        return len(self.names) - 1

    def free_places(self, mapping: Mapping[str, str]) -> list[int]:
        """Return the indexes of the columns that hold no field or tag, and that `--map` does not mention."""
        taken = {*self.places.values(), *self.tags.values()}
        named = {folded(part) for name in (*mapping, *REJECTS_COLUMNS) for part in (name, *name.split("+"))}
        return [
            place
            for place, name in enumerate(self.names)
            if name and place not in taken and folded(name) not in named
        ]

    def free_columns(self, mapping: Mapping[str, str]) -> dict[str, list[str]]:
        return {self.names[place]: self.columns[place] for place in self.free_places(mapping)}

    def cells(self, field: str) -> list[str]:
        return self.columns[self.places[field]]

    def name_of(self, field: str) -> str:
        return self.names[self.places[field]]

    def line_of(self, row: int) -> str:
        return f"{self.unit} {self.lines[row]}"

    def line_at_fault(self, problem: Problem) -> int:
        return self.cell_lines.get(problem.field, {}).get(problem.row, self.lines[problem.row])

    def counted(self, findings: Findings) -> list[str]:
        """Return a notice for each thing that the findings counted, with the line where it first occurs."""
        return [
            f"{notice}: {count:,}, first on {self.line_of(findings.first_rows[notice])}."
            for notice, count in findings.counts.items()
        ]

    def explain(self, problem: Problem) -> str:
        """Describe a problem by its column, value and reason."""
        if problem.field not in self.places:
            return f"{problem.field} {problem.reason}" if problem.field else problem.reason
        assert problem.field is not None
        value = self.cells(problem.field)[problem.row]
        fault = f"{quoted(value) if value.strip() else 'the value'} {problem.reason}"
        return f"column {self.name_of(problem.field)!r}: {fault}"

    def refusal(self, problem: Problem, more: str = "", fixes: Iterable[Fix] = ()) -> Refusal:
        joint = ", " if problem.field in self.places else ": "
        place = f"{self.path}, {self.unit} {self.line_at_fault(problem)}{joint}"
        return Refusal(f"{place}{self.explain(problem)}.{more}", *fixes)


def read_table(path: Path, header: Header, findings: Findings, most_rows: int | None = None) -> Table:
    lines = array("q")
    columns: list[list[str]] = [[] for _ in header.names]
    table = Table(
        path,
        list(header.names),
        dict(header.places),
        columns,
        lines,
        header.sheet.unit,
        header.sheet.separator,
    )
    shared: list[dict[str, str]] = [{} for _ in columns]
    sheet, allowance, distinct = header.sheet, MemoryAllowance(path), 0

    def checked_rows() -> Rows:
        return within_limits(path, sheet.unit, sheet.unchecked_rows or sheet.rows, allowance)

    header = replace(header, sheet=replace(sheet, rows=checked_rows))
    rows = islice(_fitted_rows(header, table, lines, findings, allowance), most_rows)
    with refused_if_memory_ends(path):
        while chunk := list(islice(rows, _CELLS_PER_CHUNK // len(columns))):
            for column, seen, cells in zip(columns, shared, zip(*chunk, strict=True), strict=True):
                column.extend(map(seen.setdefault, cells, cells))
            before, distinct = distinct, sum(map(len, shared))
            allowance.take(VALUE_BYTES * (distinct - before))
    if not lines:
        raise Refusal(f"{path} has a header and no rows.")
    if tuple(header.names[: len(REJECTS_COLUMNS)]) == REJECTS_COLUMNS:
        table.columns = [list(map(from_spreadsheet_text, column)) for column in columns]
    return table


def _fitted_rows(
    header: Header, table: Table, lines: "array[int]", findings: Findings, allowance: MemoryAllowance
) -> Iterator[list[str]]:
    """Yield the data rows, padded or cut to the header's width, and append each one's number to `lines`."""
    width = len(header.names)
    named = max(place for place, name in enumerate(header.names) if name) + 1
    first_name = header.names[0]
    for line, cells in islice(rows_of(header.sheet), header.rows_above + 1, None):
        is_broken = type(cells) is BrokenRow
        if not is_broken and not "".join(cells).strip():
            continue
        if len(cells) != width or width != named or is_broken:
            if len(cells) == 1 and cells[0].startswith(("#", "```")) and not is_broken:
                continue
            if fault := _misfit(cells, named, header):
                findings.reject(len(lines), None, fault)
                table.misshapen[len(lines)] = cells
                allowance.take(VALUE_BYTES * len(cells))
            cells = (cells + [""] * width)[:width]
        # Logs that were joined end to end repeat their header.
        if cells[0].removeprefix("\ufeff") == first_name and cells[1:] == header.names[1:]:
            continue
        lines.append(line)
        yield cells


def _misfit(cells: list[str], named: int, header: Header) -> str | None:
    """Return why a row does not fit the header, or None if it does."""
    if isinstance(cells, BrokenRow):
        return f"{quoted(cells[0])} is not a whole JSON object"
    # A worksheet leaves out empty cells, and a note beside its table shifts nothing.
    if header.sheet.worksheet:
        return None
    if len(cells) < named:
        return f"the row has {len(cells)} of the header's {named} columns, and ends at {quoted(cells[-1])}"
    if extra := next(filter(str.strip, cells[named:]), None):
        return (
            f"{quoted(extra)} lies beyond the last column. Put quotes round a value that holds the separator"
        )
    return None
