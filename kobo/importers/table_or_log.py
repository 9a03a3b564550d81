"""Reading one file or log as the user asked, whether it is a table or another tool's."""

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from kobo.importers.documents.formats import storable
from kobo.importers.files.cell_text import Rows, cell_text
from kobo.importers.files.sheets import Sheet
from kobo.importers.importing import ParsedFile, parse_file
from kobo.importers.options import ImportOptions
from kobo.importers.saved_mappings import SavedMapping
from kobo.importers.tables.header import heads_of
from kobo.importers.tools.common.tool_log import LoggedCall, LoggedDecision, Tool, ToolLog
from kobo.importers.tools.registry import tool_named, tool_of
from kobo.records.context import tag_name
from kobo.records.question_ids import market_question
from kobo.records.refusals import Refusal
from kobo.settings import Settings

Logged = LoggedCall | LoggedDecision
_USUAL_HORIZON_DAYS = 5
# A transcript can run to megabytes, and a row has a limit.
_LONGEST_TEXT = 10**6
# A column that is there but empty says that these calls have no grade yet.
_ALWAYS_PRESENT = ("correct",)


def read_file(path: Path, request: SavedMapping, settings: Settings) -> ParsedFile:
    """Parse a file as a tool's log if it is one, and otherwise, or if --map is given, as a table."""
    tool = tool_named(request.tool) if request.tool else None
    if tool is None and request.kind == "calls" and not request.options.mapping:
        tool = tool_of(path)
    if tool:
        return _read_log(tool, path, request, settings)
    if len(request.horizons) > 1:
        raise Refusal(
            f"{path} is a table, which takes one horizon. Give it a column horizon_days for several."
        )
    if request.options.score:
        fix = {"score": None, "mapping": {request.options.score: "correct"}}
        raise Refusal(f"{path} is a table, and --score is for a tool's log. Pass --map COLUMN=correct.", fix)
    return parse_file(request.kind, path, request.options, settings)


def _read_log(tool: Tool, path: Path, request: SavedMapping, settings: Settings) -> ParsedFile:
    options = request.options
    log = tool.read(path, options.score)
    if not log.calls:
        raise Refusal(f"{path} holds no calls by {tool.name}.")
    if any(call.agent is None for call in log.calls):
        log, options = _with_agents(log, options, path)
    horizons = request.horizons or [each for each in [options.horizon_days] if each is not None]
    if log.calls[0].symbol and not horizons:
        raise Refusal(
            f"{path}: {tool.name} logs no horizon. Say over how many trading days to grade its calls, "
            "with one or more --horizon-days.",
            {"horizon_days": _USUAL_HORIZON_DAYS},
        )
    # A tool's tags are all taken, so --tag is left to name those that --set adds.
    options = replace(options, tags=tuple(name for name in options.tags if name in options.values))

    def parsed(kind: str, records: Sequence[Logged], options: ImportOptions) -> ParsedFile:
        sheet = Sheet(f"a log of {tool.name}", kind[:-1], lambda: _rows(records, horizons))
        # The reader has settled these, whatever the flags say of tables.
        options = replace(
            options, decimal="point", scale="fraction", max_score=None, wide=False, wide_as=None
        )
        return parse_file(kind, path, options, settings, heads_of([sheet]))

    calls = parsed("calls", log.calls, options)
    calls.findings.notices[:0] = [f"Read as a log of {tool.name}.", *log.notices]
    for_decisions = replace(options, mapping={}, values={}, tags=())
    decisions = parsed("decisions", log.decisions, for_decisions) if log.decisions else None
    return replace(calls, tool=tool.name, decisions=decisions)


def _with_agents(log: ToolLog, options: ImportOptions, path: Path) -> tuple[ToolLog, ImportOptions]:
    """`--set agent` names the calls that have no model, and the others keep theirs."""
    values = dict(options.values)
    if (name := values.pop("agent", None)) is None:
        unnamed = sum(call.agent is None for call in log.calls)
        raise Refusal(
            f"{path} names no model for {unnamed:,} of its {len(log.calls):,} calls. "
            "Name it with --set agent=NAME.",
            {"values": {"agent": "unnamed-model"}},
        )
    calls = [replace(call, agent=call.agent or name) for call in log.calls]
    return replace(log, calls=calls), replace(options, values=values)


def _rows(records: Sequence[Logged], horizons: Sequence[int]) -> Rows:
    rows = [(number, row) for number, record in enumerate(records, 1) for row in _asked(record, horizons)]
    names = list(dict.fromkeys(name for _, row in rows for name in row))
    if isinstance(records[0], LoggedCall) and not records[0].symbol:
        names += [name for name in _ALWAYS_PRESENT if name not in names]
    yield 0, names
    for number, row in rows:
        yield number, [storable(cell_text(row.get(name)))[:_LONGEST_TEXT] for name in names]


def _asked(record: Logged, horizons: Sequence[int]) -> Iterator[dict[str, Any]]:
    """The rows for one logged record. A market call gives a row for each horizon."""
    row = {each.name: value for each in fields(record) if (value := getattr(record, each.name)) is not None}
    if tags := {name: value for key, value in row.pop("tags", {}).items() if (name := tag_name(key))}:
        row["tags"] = tags
    if not record.symbol:
        yield row
        return
    day = row.pop("day").isoformat()
    for horizon in dict.fromkeys(horizons):
        yield row | {
            "question": market_question(record.symbol, day, horizon),
            "horizon_days": horizon,
            "domain": record.symbol,
            "time_horizon": f"{horizon}d",
        }
