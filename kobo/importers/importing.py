"""Importing one file in one write: all of it, or nothing."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from kobo.base.errors import unknown_name
from kobo.base.garbage_collection import collector_paused
from kobo.importers.cells.columns import ParsedColumn, options_shown_by, parse_columns, parse_tags
from kobo.importers.feeds.bar_dates import read_stamps
from kobo.importers.feeds.price_files import PriceFile
from kobo.importers.feeds.series_files import SeriesFile
from kobo.importers.file_kinds import series_of
from kobo.importers.files.sheets import open_sheets
from kobo.importers.options import ImportOptions
from kobo.importers.rejected_rows import write_rejects
from kobo.importers.rows.record_file import RecordFile, has_positions
from kobo.importers.tables import suggested_flags
from kobo.importers.tables.column_guesses import settle_guesses
from kobo.importers.tables.forecast_hubs import (
    has_a_row_for_each_option,
    has_long_header,
    is_long,
    read_long_table,
    read_option_rows,
)
from kobo.importers.tables.header import Head, Header, MissingColumns, find_header, folded, heads_of
from kobo.importers.tables.reshaping import add_named_columns
from kobo.importers.tables.schemas import IMPORT_KINDS, PRICES, RECORD_SCHEMAS, Schema, market_schema
from kobo.importers.tables.table import Table, read_table
from kobo.importers.tables.wide import one_call_to_a_row
from kobo.ledger.reading import IMPORT
from kobo.ledger.store import Ledger
from kobo.ledger.writing import DryRun, Receipt, Writer
from kobo.recording.findings import Findings
from kobo.recording.pseudonyms import stored_pseudonyms, under_pseudonyms
from kobo.records.ledger_schema import MARKET_SERIES
from kobo.records.refusals import Fix, Refusal, quoted
from kobo.settings import Settings

__all__ = ["ColumnReading", "ImportOptions", "ImportResult", "ParsedFile", "import_file", "parse_file"]

# Downloads have these, and nobody expects them to be kept.
_USUAL_EXTRAS = re.compile(
    "open|high|low|volume|adjclose|dividends|stocksplits|capitalgains|otwarcie|najwyzszy|najnizszy|wolumen"
)
_ROWS_FOR_ADVICE = 50_000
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
    # How many good rows came to each end: for calls, their states.
    ends: Mapping[str, int] = field(default_factory=dict)
    # The file's own column names, or the tool whose log it is.
    header: tuple[str, ...] = ()
    tool: str | None = None
    # Options that would tell apart the rows which were taken as samples.
    better_reading: Fix | None = None
    # Of a wide or a long table, whose `rows` are its calls, the rows as the file has them.
    wide_rows: int | None = None
    # The date order, decimal mark and scale that the file showed, as import options.
    shown_options: Mapping[str, Any] = field(default_factory=dict)


def begin_import(writer: Writer, path: Path) -> Callable[[Any], Any]:
    """Note the file's name in the write. Returns the function that puts pseudonyms for forgotten people."""
    renamed = partial(under_pseudonyms, stored_pseudonyms(writer))
    writer.name_source(renamed(path.name, "file"))
    return renamed


@dataclass(frozen=True)
class ParsedFile:
    """A file that is parsed and not yet stored. Parsing is the slow part, and needs no lock."""

    path: Path
    kind: str
    layout: str
    options: ImportOptions
    table: Table
    columns: list[ColumnReading]
    contents: RecordFile | SeriesFile | PriceFile
    findings: Findings
    header: tuple[str, ...]
    shown_options: Mapping[str, Any]
    tool: str | None = None
    # A tool's log may hold decisions beside its calls.
    decisions: "ParsedFile | None" = None

    def check(self, now: datetime) -> None:
        """Refuse what an empty ledger would refuse, before a workspace is made for it."""
        self.store(None, now)

    def write(self, ledger: Ledger) -> ImportResult:
        rejects_file = None
        with suppress(DryRun), ledger.write(IMPORT) as writer:
            renamed = begin_import(writer, self.path)
            findings = self.store(writer, writer.now)
            if self.options.dry_run:
                raise DryRun
            if findings.problems:
                folder = ledger.path.parent / "rejects"
                rejects_file = write_rejects(folder, self.table, findings.problems.values(), renamed)
        if self.kind == "calls" and "made_at" not in self.table.places:
            findings.notices.append(_undated(writer.receipt))
        if (
            self.kind == "calls"
            and (count := writer.receipt.corrected["outcome"])
            and "question" in self.table.places
        ):
            findings.notices.append(_replaced_outcomes(count, self.table.name_of("question")))
        better_reading = (
            next(suggested_flags.for_repeats(self.table, self.options), None)
            if findings.has_repeats
            else None
        )
        return ImportResult(
            path=self.path,
            kind=self.kind,
            layout=self.layout,
            rows=len(self.table),
            receipt=writer.receipt,
            columns=self.columns,
            notices=findings.notices + self.table.counted(findings),
            skipped_rows=len(findings.problems),
            rejects_file=rejects_file,
            ends=findings.ends,
            header=self.header,
            tool=self.tool,
            better_reading=better_reading,
            shown_options=self.shown_options,
            wide_rows=self.table.file_rows,
        )

    @collector_paused()
    def store(self, writer: Writer | None, now: datetime) -> Findings:
        findings = self.findings.copy()
        self.contents.store(writer, now, findings)
        bad, total = len(findings.problems), len(self.table)
        if bad == total or (bad and not self.options.skip_bad_rows):
            first = min(findings.problems.values(), key=lambda problem: (problem.is_echo, problem.row))
            proposed = list(
                suggested_flags.for_bad_rows(
                    self.table, self.kind, first, findings.problems.values(), self.options
                )
            )
            if self.kind == "calls" and not has_positions(self.table.places):
                proposed[:0] = suggested_flags.for_missing_position(self.table, self.options)
            raise self.table.refusal(
                first, f" Nothing was imported. Bad rows: {bad:,} of {total:,}.", proposed
            )
        if self.decisions:
            self.decisions.store(writer, now)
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
            raise Refusal(
                f"Say which series {path} holds: --series {'|'.join(MARKET_SERIES)}.",
                *({"series": name} for name in MARKET_SERIES),
            )
    schema = schema_of(kind, options.series or "").with_levels([*options.mapping.values(), *options.values])
    header = _header(path, heads, schema, options)
    findings = Findings(notices=[header.sheet.notice] if header.sheet.notice else [])
    table = read_table(path, header, findings)
    add_named_columns(table, schema, options)
    # A flag may have given the field another column since.
    guessed = [name for name in header.guessed if table.places[name] == header.places[name]]
    if options.wide or options.wide_as:
        table = one_call_to_a_row(table, options, findings)
    elif kind == "calls" and ("value" in table.places or is_long(header.names, options.mapping)):
        table = read_long_table(table, options, findings)
    elif kind == "calls" and has_a_row_for_each_option(table, options):
        table = read_option_rows(table, options, findings)
    settle_guesses(table, kind, guessed, options, findings)
    schema = schema.with_levels(table.places)
    unused = [table.names[place] for place in table.free_places(options.mapping)]
    unused = [name for name in unused if name not in table.explained]
    if kind not in RECORD_SCHEMAS:
        unused = [name for name in unused if not _USUAL_EXTRAS.fullmatch(folded(name))]
    if unused:
        remedy = "--map can name a field" + ", and --tag keeps one as context" * (kind == "calls")
        findings.notices.append(f"Columns left out: {', '.join(map(quoted, unused))}. {remedy}.")
    parsed = parse_columns(table, schema, options, findings)
    values = {name: column.values for name, column in parsed.items()}
    if table.tags:
        pairs = zip(values.get("tags", [None] * len(table)), parse_tags(table, findings), strict=True)
        values["tags"] = [own | more if own and more else own or more for own, more in pairs]
    contents: RecordFile | SeriesFile | PriceFile
    if kind in RECORD_SCHEMAS:
        contents = RecordFile(kind, table, values, options, settings.market.exchanges)
    else:
        stamps = read_stamps(table.cells("date"), values["date"], parsed["date"].convention.date_order)
        if kind == "prices":
            contents = PriceFile(table, values, stamps, options, settings.market)
        else:
            contents = SeriesFile(options.series or "", table, values, stamps, options, settings.market)
    layout = header.sheet.description + (
        f", {header.rows_above} rows above the header" * bool(header.rows_above)
    )
    return ParsedFile(
        path,
        kind,
        layout,
        options,
        table,
        _readings(table, parsed),
        contents,
        findings,
        tuple(filter(None, header.names)),
        options_shown_by(parsed),
    )


def _header(path: Path, heads: list[Head], schema: Schema, options: ImportOptions) -> Header:
    """Find the header. A field that a flag supplies needs no column, and a refusal suggests flags."""
    supplied = {
        *options.values,
        *options.mapping.values(),
        *(["agent"] if options.wide or options.wide_as else []),
        # A hub's file has its question in several columns, and may have its agent in its name.
        *(
            ["question", "agent"]
            if schema.kind == "calls" and has_long_header(heads, options.mapping)
            else []
        ),
    }
    wanted = replace(schema, required=tuple(group for group in schema.required if supplied.isdisjoint(group)))
    try:
        return find_header(path, heads, wanted, options.mapping)
    except MissingColumns as refusal:
        with suppress(Refusal):
            table = read_table(path, refusal.header, Findings(), _ROWS_FOR_ADVICE)
            add_named_columns(table, schema, options)
            refusal.fixes += tuple(
                suggested_flags.for_missing_columns(table, schema.kind, refusal.header.missing, options)
            )
        raise


def _undated(receipt: Receipt) -> str:
    notice = "It has no dates, so its calls are known from their first import."
    if receipt.corrected.keys().isdisjoint(("call", "grade")):
        return notice
    return (
        f"{notice} Rows that differ from stored ones correct them. "
        "If this is another run, undo it and pass --set sample=NAME or --set variant=NAME."
    )


def _replaced_outcomes(count: int, id_column: str) -> str:
    return (
        f"Stored outcomes that this file changes, for every agent's calls: {count:,}. If these are other "
        f"questions with the same ids, undo it and pass --set domain=NAME --map domain+{id_column}=question."
    )


def schema_of(kind: str, series: str) -> Schema:
    if kind not in IMPORT_KINDS:
        raise unknown_name("kind of import", kind, IMPORT_KINDS)
    return market_schema(series) if kind == "market" else RECORD_SCHEMAS.get(kind, PRICES)


def _readings(table: Table, parsed: dict[str, ParsedColumn]) -> list[ColumnReading]:
    readings = [ColumnReading(name) for name in table.names]
    for name, place in table.tags.items():
        readings[place] = ColumnReading(table.names[place], "tag", name)
    # A column that holds two fields is shown as the first.
    for name, column in reversed(parsed.items()):
        row = next((row for row, value in enumerate(column.values) if value is not None), None)
        example = () if row is None else (table.cells(name)[row], str(column.values[row]))
        read_as = ", ".join(column.convention.notes) or None
        readings[table.places[name]] = ColumnReading(table.name_of(name), name, read_as, *example)
    return [reading for reading in readings if reading.column]
