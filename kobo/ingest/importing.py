"""Importing one file in one write: all of it, or nothing."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from kobo.collector import collector_paused
from kobo.errors import unknown_name
from kobo.ingest.columns import ParsedColumn, parse_columns
from kobo.ingest.findings import Findings, Refusal, quoted
from kobo.ingest.header import Head, find_header, folded, heads_of
from kobo.ingest.options import ImportOptions
from kobo.ingest.prices import PriceFile
from kobo.ingest.recognising import series_of
from kobo.ingest.records import RecordFile
from kobo.ingest.rejects import write_rejects
from kobo.ingest.schemas import IMPORT_KINDS, PRICES, RECORD_SCHEMAS, Schema, market_schema
from kobo.ingest.series import SeriesFile
from kobo.ingest.sheets import open_sheets
from kobo.ingest.spreadsheet import REJECTS_COLUMNS
from kobo.ingest.table import Table, read_table
from kobo.ledger.kinds import MARKET_SERIES
from kobo.ledger.store import IMPORT, Ledger
from kobo.ledger.writing import Receipt, Writer
from kobo.settings import Settings

__all__ = ["ColumnReading", "ImportOptions", "ImportResult", "ParsedFile", "import_file", "parse_file"]

# Downloads have these, and nobody expects them to be kept.
_USUAL_EXTRAS = re.compile(
    "open|high|low|volume|adjclose|dividends|stocksplits|capitalgains|otwarcie|najwyzszy|najnizszy|wolumen"
)
_DEFAULT_OPTIONS = ImportOptions()
_DEFAULT_SETTINGS = Settings()


@dataclass(frozen=True)
class ColumnReading:
    """How one column was understood, with its first value before and after."""

    column: str
    field: str | None = None
    read_as: str | None = None
    example: str | None = None
    becomes: str | None = None


@dataclass(frozen=True)
class ImportResult:
    path: Path
    kind: str
    layout: str
    rows: int
    # After a dry run: what would have been done, with no entry id.
    receipt: Receipt
    columns: list[ColumnReading]
    notices: list[str]
    skipped_rows: int
    rejects_file: Path | None


class DryRun(Exception):
    """Rolls the write back."""


@dataclass(frozen=True)
class ParsedFile:
    """A file that has been read, which is the slow part and needs no lock on the ledger."""

    path: Path
    kind: str
    layout: str
    options: ImportOptions
    table: Table
    columns: list[ColumnReading]
    contents: RecordFile | SeriesFile | PriceFile
    findings: Findings

    def check(self, now: datetime) -> None:
        """Refuse what an empty ledger would refuse, before a workspace is made for it."""
        self.store(None, now)

    def write(self, ledger: Ledger) -> ImportResult:
        rejects_file = None
        with suppress(DryRun), ledger.write(IMPORT) as writer:
            findings = self.store(writer, writer.now)
            if self.options.dry_run:
                raise DryRun
            if findings.problems:
                folder = ledger.path.parent / "rejects"
                rejects_file = write_rejects(folder, self.table, findings.problems.values())
        counted = [
            f"{notice}: {count:,}, first on {self.table.line_of(findings.first_rows[notice])}."
            for notice, count in findings.counts.items()
        ]
        return ImportResult(
            path=self.path,
            kind=self.kind,
            layout=self.layout,
            rows=len(self.table),
            receipt=writer.receipt,
            columns=self.columns,
            notices=findings.notices + counted,
            skipped_rows=len(findings.problems),
            rejects_file=rejects_file,
        )

    @collector_paused()
    def store(self, writer: Writer | None, now: datetime) -> Findings:
        findings = self.findings.copy()
        self.contents.store(writer, now, findings)
        bad, total = len(findings.problems), len(self.table)
        if bad == total or (bad and not self.options.skip_bad_rows):
            first = min(findings.problems.values(), key=lambda problem: (problem.is_echo, problem.row))
            more = f" Nothing was imported. Bad rows: {bad:,} of {total:,}"
            raise self.table.refusal(
                first, more + ("; --skip-bad-rows takes the rest." if bad < total else ".")
            )
        return findings


def import_file(
    ledger: Ledger,
    kind: str,
    path: Path | str,
    options: ImportOptions = _DEFAULT_OPTIONS,
    settings: Settings = _DEFAULT_SETTINGS,
) -> ImportResult:
    """Import calls, questions, decisions, outcomes, reviews, market (with `options.series`) or prices."""
    return parse_file(kind, Path(path), options, settings).write(ledger)


@collector_paused()
def parse_file(
    kind: str, path: Path, options: ImportOptions, settings: Settings, heads: list[Head] | None = None
) -> ParsedFile:
    heads = heads or heads_of(open_sheets(path, options))
    if kind == "market" and options.series is None:
        options = replace(options, series=series_of(path, heads))
        if options.series is None:
            raise Refusal(f"Say which series {path} holds: --series {'|'.join(MARKET_SERIES)}.")
    schema = schema_of(kind, options.series or "")
    header = find_header(path, heads, schema, options.mapping)
    findings = Findings(notices=[header.sheet.notice] if header.sheet.notice else [])
    unused = [name for name in header.unused if name not in REJECTS_COLUMNS and name not in options.mapping]
    if kind not in RECORD_SCHEMAS:
        unused = [name for name in unused if not _USUAL_EXTRAS.fullmatch(folded(name))]
    if unused:
        findings.notices.append(
            f"Columns left out: {', '.join(map(quoted, unused))}. --map can name a field."
        )
    table = read_table(path, header, findings)
    parsed = parse_columns(table, schema, options, findings)
    values = {field: column.values for field, column in parsed.items()}
    contents: RecordFile | SeriesFile | PriceFile
    if kind == "prices":
        contents = PriceFile(table, values, options, settings.market)
    elif kind == "market":
        contents = SeriesFile(options.series or "", table, values, options, settings.market)
    else:
        contents = RecordFile(kind, table, values, options)
    layout = header.sheet.description + (
        f", {header.rows_above} rows above the header" * bool(header.rows_above)
    )
    return ParsedFile(path, kind, layout, options, table, _readings(table, parsed), contents, findings)


def schema_of(kind: str, series: str) -> Schema:
    if kind not in IMPORT_KINDS:
        raise unknown_name("kind of import", kind, IMPORT_KINDS)
    return market_schema(series) if kind == "market" else RECORD_SCHEMAS.get(kind, PRICES)


def _readings(table: Table, parsed: dict[str, ParsedColumn]) -> list[ColumnReading]:
    readings = [ColumnReading(name) for name in table.names]
    for field, column in parsed.items():
        row = next((row for row, value in enumerate(column.values) if value is not None), None)
        example = () if row is None else (table.cells(field)[row], str(column.values[row]))
        read_as = ", ".join(column.conventions) or None
        readings[table.places[field]] = ColumnReading(table.name_of(field), field, read_as, *example)
    return [reading for reading in readings if reading.column]
