"""Unpivoting a wide table, which has columns for each agent, into one with a row for each call."""

import re
from array import array
from collections.abc import Iterator
from itertools import islice

from kobo.importers.files import limits
from kobo.importers.options import ImportOptions
from kobo.importers.tables.benchmark_columns import find_reference
from kobo.importers.tables.column_contents import are_grades, filled, is_named, numbers_in
from kobo.importers.tables.header import folded
from kobo.importers.tables.schemas import RECORD_SCHEMAS
from kobo.importers.tables.table import Table
from kobo.recording.findings import Findings
from kobo.records.answer_matching import NO, YES, as_choice, no_result
from kobo.records.refusals import Refusal

_CALLS = RECORD_SCHEMAS["calls"]
# These identify a call, or hold one value for a whole row of a wide table.
_ROW_FIELDS = ("agent", "variant", "sample", "made_at", "failed_with", "origin", "prompt")
# Any other field of a call that does not describe its question can have a column for each agent.
_OWN_FIELDS = [
    field
    for field in _CALLS.columns
    if field not in (*_ROW_FIELDS, *RECORD_SCHEMAS["questions"].columns)
    and not _CALLS.columns[field].is_unnamed
]
_FIELD_OF = {
    folded(name): field
    for field in _OWN_FIELDS
    for name in (*_CALLS.names_of(field), *_CALLS.columns[field].guesses.split())
} | {"pred": "answer"}
_POSITIONS = ("correct", "answer", "probability", "probabilities", "estimate", "quantiles")
_JOINT = re.compile(r"[ _./|:-]+")
# Such a column describes the question, though its values may pass for grades.
_NO_AGENT = "id index idx unnamed difficulty level weight split fold category subject topic is has"

# For each agent, the column index of each of its fields.
Agents = dict[str, dict[str, int]]


def agent_columns(table: Table, options: ImportOptions) -> Agents:
    """Find each agent's columns.

    A column such as gpt_response holds that field for the agent gpt. A column named only gpt holds its grade,
    answer or probability.
    """
    agents: Agents = {}
    bare = {}
    for place in table.free_places(options.mapping):
        if owned := _agent_and_field(table.names[place]):
            agents.setdefault(owned[0], {}).setdefault(owned[1], place)
        elif not is_named(table.names[place], _NO_AGENT):
            bare[table.names[place]] = place
    fields = {name: _position_in(table, table.columns[place]) for name, place in bare.items()}
    for name, place in bare.items():
        is_text = numbers_in(table.columns[place]) is None
        field: str | None
        if options.wide_as:
            fits = options.wide_as == "answer" or not is_text or are_grades(table.columns[place])
            field = options.wide_as if fits else None
        else:
            # With no outcome and no grades, nothing tells answers from other text.
            is_alone = not any(fields.values()) and not agents and "outcome" not in table.places
            field = fields[name] or ("answer" if name in agents or (is_alone and is_text) else None)
        if field:
            agents.setdefault(name, {}).setdefault(field, place)
    return {agent: own for agent, own in agents.items() if not own.keys().isdisjoint(_POSITIONS)}


def one_call_to_a_row(table: Table, options: ImportOptions, findings: Findings) -> Table:
    """Unpivot a wide table. An agent whose cells on a row are all empty made no call there."""
    find_reference(table, options)
    agents = agent_columns(table, options)
    if not agents:
        raise Refusal(f"{table.path} has no column that holds an agent's grades, answers or probabilities.")
    fields = list(dict.fromkeys(field for own in agents.values() for field in own))
    taken = {place for own in agents.values() for place in own.values()}
    shared = [place for place in range(len(table.names)) if place not in taken]
    found = (
        (row, agent)
        for row in range(len(table))
        for agent, own in agents.items()
        if row in findings.problems or filled(table.columns[place][row] for place in own.values())
    )
    calls = list(islice(found, limits.MAX_ROWS + 1))
    cell_count = len(calls) * (len(shared) + len(fields))
    limits.check_shape(f"{table.path}, at one call to a row,", len(calls), cell_count)
    if not calls:
        raise Refusal(f"{table.path} has nothing in its agents' columns.")
    long = Table(
        table.path,
        [table.names[place] for place in shared],
        {field: shared.index(place) for field, place in table.places.items()},
        [[table.columns[place][row] for row, _ in calls] for place in shared],
        array("q", (table.lines[row] for row, _ in calls)),
        table.unit,
        table.separator,
        tags={name: shared.index(place) for name, place in table.tags.items()},
        given=table.given,
        file_rows=len({table.lines[row] for row, _ in calls}),
    )
    long.places["agent"] = long.add("agent", [agent for _, agent in calls])
    for field in fields:
        cells = [
            table.columns[agents[agent][field]][row] if field in agents[agent] else "" for row, agent in calls
        ]
        long.places[field] = long.add(field, cells)
    findings.problems = {
        number: findings.problems[row]._replace(row=number)
        for number, (row, _) in enumerate(calls)
        if row in findings.problems
    }
    if "outcome" in table.places:
        findings.notices.append(f"Column {table.name_of('outcome')!r} is the outcome.")
    findings.notices.append(
        f"Agents, each with its {' and '.join(fields)}: {', '.join(agents)}. --map COLUMN= leaves one out, "
        "and --wide-as says what their columns hold."
    )
    return long


def _agent_and_field(name: str) -> tuple[str, str] | None:
    return next(
        ((agent, _FIELD_OF[folded(field)]) for agent, field in _splits(name) if folded(field) in _FIELD_OF),
        None,
    )


def _splits(name: str) -> Iterator[tuple[str, str]]:
    """Yield each way to split a header into an agent and a field: suffixes first, and longer ones first."""
    joints = [joint for joint in _JOINT.finditer(name) if joint.start() > 0 and joint.end() < len(name)]
    yield from ((name[: joint.start()], name[joint.end() :]) for joint in joints)
    yield from ((name[joint.end() :], name[: joint.start()]) for joint in reversed(joints))


def _position_in(table: Table, cells: list[str]) -> str | None:
    """Return whether an agent's column holds "correct", "answer" or "probability", or None if unclear."""
    if "outcome" not in table.places:
        return "correct" if are_grades(cells) else None
    outcomes = {as_choice(text) for text in filled(table.cells("outcome")) if not no_result(text)}
    numbers = set(numbers_in(cells) or ())
    if outcomes <= {YES, NO} and numbers - {0, 1} and all(0 <= number <= 100 for number in numbers):
        return "probability"
    answers = set(map(as_choice, filled(cells)))
    if answers <= {YES, NO} and not outcomes <= {YES, NO} and are_grades(cells):
        return "correct"
    return "answer" if answers & outcomes else "correct" if are_grades(cells) else None
