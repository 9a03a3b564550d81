"""The long layout of forecast hubs, which has a row for each level of a forecast.

The hubverse has the columns output_type, output_type_id and value. Older hubs have type, quantile and
value, and scoringutils has quantile_level and predicted. All other columns say what is forecast.
"""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from kobo.importers.cells.levels import read_level
from kobo.importers.files.limits import MAX_COLUMNS
from kobo.importers.options import ImportOptions
from kobo.importers.tables.benchmark_columns import unused_column
from kobo.importers.tables.column_contents import filled
from kobo.importers.tables.header import Head, folded
from kobo.importers.tables.reshaping import column_named
from kobo.importers.tables.table import Table
from kobo.recording.findings import Findings
from kobo.records.answer_matching import spelling
from kobo.records.forecast_values import MAX_LEVELS, MEDIAN
from kobo.records.refusals import BadValue, Refusal, quoted

_LEVELS = "output_type_id quantile quantile_level percentile level"
_VALUES = "value predicted prediction forecast estimate"
_MADE_AT = "reference_date origin_date"
# In the order in which they make a question's id.
_SUBJECTS = "target target_type target_variable location age_group target_end_date target_date horizon"
_POSITIONS = ("answer", "probability", "probabilities", "correct")
_POINTS = ("point", "mean")
_TYPES = (*_POINTS, "median", "pmf")
_KEY = ("question", "agent", "variant", "made_at", "sample")
_FILE_NAME = re.compile(r"\d{4}-\d\d-\d\d-([^.]+(?:\.\d[^.]*)*)")


@dataclass
class _BadRow(Exception):
    row: int
    reason: str


def is_long(names: Sequence[str], mapping: Mapping[str, str]) -> bool:
    """Whether a header has a column of levels and one of values, and no other way to give a forecast."""
    present = {folded(name[:200]) for name in names} - {*map(folded, mapping)} | {*mapping.values()}
    levels, values = ({*map(folded, each.split())} & present for each in (_LEVELS, _VALUES))
    # A column named level is often a difficulty, or belongs to a range.
    is_plain = bool(levels - {"level"}) or ("value" in values and present.isdisjoint(("lower", "upper")))
    return bool(levels and values) and is_plain and present.isdisjoint(_POSITIONS)


def has_long_header(heads: list[Head], mapping: Mapping[str, str]) -> bool:
    return any(is_long(cells, mapping) for _, rows in heads for cells in rows)


def read_long_table(table: Table, options: ImportOptions, findings: Findings) -> Table:
    """Give a long table's columns their fields, and return it with one row for each call."""
    for field, names in (
        ("level", _LEVELS),
        ("value", _VALUES),
        ("made_at", _MADE_AT),
        ("agent", "model_id"),
    ):
        if field not in table.places and (place := unused_column(table, options, names)) is not None:
            table.places[field] = place
    for field in ("answer", "estimate"):
        if "value" not in table.places and field in table.places:
            table.places["value"] = table.places.pop(field)
    if not {"level", "value"} <= table.places.keys():
        raise Refusal(f"{table.path} needs both a level and a value. --map COLUMN=level or =value names one.")
    if "horizon_days" in table.places:
        table.places.setdefault("time_horizon", table.places.pop("horizon_days"))
    if "question" not in table.places:
        _make_questions(table, findings)
    if "agent" not in table.places:
        _name_agent(table, findings)
    place = unused_column(table, options, "output_type type")
    if place is not None and {each.lower() for each in filled(table.columns[place])} & {"quantile", *_TYPES}:
        table.places["type"] = place
    return _one_call_to_a_row(table, findings)


def has_a_row_for_each_option(table: Table, options: ImportOptions) -> bool:
    """Whether the rows of one call each name an option and give its probability."""
    place = unused_column(table, options, "option")
    if place is None or "answer" in table.places or not {"question", "probability"} <= table.places.keys():
        return False
    calls = list(zip(*(table.cells(field) for field in _KEY if field in table.places), strict=True))
    return len(set(zip(calls, table.columns[place], strict=True))) > len(set(calls))


def read_option_rows(table: Table, options: ImportOptions, findings: Findings) -> Table:
    """Return such a table with one row for each call, as if it were a hub's."""
    place = unused_column(table, options, "option")
    assert place is not None
    table.places |= {"level": place, "value": table.places.pop("probability")}
    table.places["type"] = table.add("type", ["pmf"] * len(table))
    return _one_call_to_a_row(table, findings)


def _make_questions(table: Table, findings: Findings) -> None:
    columns = {folded(name): name for name in table.names}
    subjects = [columns[folded(name)] for name in _SUBJECTS.split() if folded(name) in columns]
    if not subjects:
        raise Refusal(
            f"{table.path} has no column for question. Say which holds it with --map COLUMN=question."
        )
    # A target such as the season's peak has no horizon.
    parts = zip(*(column_named(table, name) for name in subjects), strict=True)
    ids = ["/".join(cell.strip() for cell in cells if cell.strip() not in ("", "NA")) for cells in parts]
    table.places["question"] = table.add("question", ids)
    table.explained.update(subjects)
    if "location" in columns:
        table.tags.setdefault("location", table.names.index(columns["location"]))
    if "target" in columns:
        table.places.setdefault("metric_type", table.names.index(columns["target"]))
    findings.notices.append(
        f"Each question is one {'+'.join(subjects)}, such as {ids[0]!r}. --map A+B=question says otherwise."
    )


def _name_agent(table: Table, findings: Findings) -> None:
    if not (found := _FILE_NAME.match(table.path.name)):
        raise Refusal(
            f"{table.path} has no column for agent. Name it with --set agent=NAME.",
            {"values": {"agent": table.path.stem}},
        )
    table.places["agent"] = table.add("agent", [found[1]] * len(table))
    findings.notices.append(f"The agent is {found[1]!r}, from the file's name. --set agent=NAME renames it.")


def _one_call_to_a_row(long: Table, findings: Findings) -> Table:
    """Pivot the table, so that each level has a column. A call's first row gives its other cells."""
    type_place = long.places.pop("type", None)
    types = [""] * len(long) if type_place is None else long.columns[type_place]
    calls: dict[tuple[str, ...], list[int]] = {}
    keys = zip(*(map(str.strip, long.cells(field)) for field in _KEY if field in long.places), strict=True)
    left_out: Counter[str] = Counter()
    for row, (key, type_) in enumerate(zip(keys, types, strict=True)):
        if type_.strip().lower() in ("quantile", "", *_TYPES) or row in findings.problems:
            calls.setdefault(key, []).append(row)
        else:
            left_out[type_] += 1
    findings.notices += [f"Rows of the type {quoted(name)}, left out: {n:,}." for name, n in left_out.items()]
    if not calls:
        raise Refusal(f"{long.path} has no row of quantiles, point forecasts or probabilities.")
    table = _first_rows(long, list(calls.values()), {type_place, long.places["level"], long.places["value"]})
    problems, findings.problems = findings.problems, {}
    for call, rows in enumerate(calls.values()):
        try:
            if broken := next((problems[row] for row in rows if row in problems), None):
                raise _BadRow(broken.row, broken.reason)
            _fill_call(table, call, long, rows, types)
        except _BadRow as bad:
            table.cell_lines.setdefault(None, {})[call] = long.lines[bad.row]
            findings.reject(call, None, bad.reason)
    return table


def _first_rows(long: Table, calls: list[list[int]], dropped: set[int | None]) -> Table:
    kept = [place for place in range(len(long.names)) if place not in dropped]
    columns = [
        [next(filter(str.strip, map(long.columns[place].__getitem__, rows)), "") for rows in calls]
        for place in kept
    ]
    return replace(
        long,
        names=[long.names[place] for place in kept],
        places={field: kept.index(place) for field, place in long.places.items() if place in kept},
        columns=columns,
        lines=[long.lines[rows[0]] for rows in calls],
        misshapen={},
        tags={name: kept.index(place) for name, place in long.tags.items() if place in kept},
        file_rows=len(long),
    )


def _fill_call(table: Table, call: int, long: Table, rows: list[int], types: list[str]) -> None:
    chances: dict[str, str] = {}
    for row in rows:
        type_, level, value = (
            each[row].strip() for each in (types, long.cells("level"), long.cells("value"))
        )
        if "outcome" in long.places and long.cells("outcome")[row].strip():
            _require_same(table.cells("outcome")[call], long.cells("outcome")[row], "outcome", row)
        if type_.lower() == "pmf":
            _require_same(chances.setdefault(level, value), value, f"probability of {quoted(level)}", row)
            continue
        field = _field_of(type_.lower(), level, row)
        cells = _column(table, field)
        cells[call] = cells[call] or value
        _require_same(cells[call], value, "value at this level", row)
        table.cell_lines.setdefault(field, {})[call] = long.lines[row]
    if chances:
        _column(table, "probabilities")[call] = json.dumps(chances)


def _field_of(type_: str, level: str, row: int) -> str:
    if type_ in _POINTS or (not type_ and not filled([level])):
        return "estimate"
    try:
        return f"q{MEDIAN if type_ == 'median' else read_level(level or 'none')}"
    except BadValue:
        raise _BadRow(row, f"{quoted(level)} is not a level between 0 and 1") from None


def _column(table: Table, field: str) -> list[str]:
    if field not in table.places:
        if len(table.names) > MAX_COLUMNS:
            raise Refusal(f"{table.path} has too many different levels. The limit of a call is {MAX_LEVELS}.")
        table.places[field] = table.add(field, [""] * len(table))
    return table.cells(field)


def _require_same(first: str, other: str, what: str, row: int) -> None:
    if first != other and spelling(first) != spelling(other):
        reason = (
            f"{quoted(other)} is a second {what}, after {quoted(first)}, for one question, agent and time"
        )
        raise _BadRow(row, f"{reason}. If a column tells them apart, join it with --map A+B=question")
