"""Proposing flags that might read a refused table, the likeliest first. `suggested_commands` tries them."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date

from kobo.importers.options import ImportOptions
from kobo.importers.tables.benchmark_columns import find_reference, has_yes_or_no_outcomes
from kobo.importers.tables.column_contents import (
    are_grades,
    are_times,
    filled,
    has_fractions,
    is_named,
    numbers_in,
)
from kobo.importers.tables.reshaping import column_named, nested_names
from kobo.importers.tables.table import Table
from kobo.importers.tables.wide import agent_columns
from kobo.recording.findings import Problem
from kobo.records.context import CONTEXT_DIMENSIONS
from kobo.records.refusals import Fix, Refusal

_WORDS = {
    "agent": "model agent bot llm system engine provider forecaster analyst predictor member who",
    "question": "id uid key question prompt case task problem item example input query index idx name text",
    "correct": "correct pass passed score reward success ok right match resolved solved grade result acc",
    "answer": "answer pred prediction predicted guess output response completion said",
    "outcome": "expected gold target label reference truth true actual solution",
    "probability": "forecast prob p chance likelihood estimate",
    "sample": "seed attempt rep repeat repetition iteration try run sample trial epoch round",
    "part": "dataset suite benchmark task subject category split domain",
}
_KEY = ("question", "agent", "variant", "sample", "made_at")
_OF_FORECASTS = ("probabilities", "estimate", "quantiles", "unit")
# Without one of these the rows say nothing, so leaving its column out is no remedy.
_ESSENTIAL = (
    "question",
    "agent",
    "answer",
    "probability",
    "correct",
    "outcome",
    "action",
    "symbol",
    *_OF_FORECASTS,
)
_GUESSED = ("sample", "correct", "response", "prompt")
_WIDESPREAD = 0.1
_MOST_VARIANTS = 100
_MOST_NESTED = 200
_USUAL_TOP_SCORES = (2, 3, 4, 5, 10, 100)

Columns = dict[str, list[str]]


def for_missing_columns(
    table: Table, kind: str, missing: Sequence[tuple[str, ...]], options: ImportOptions
) -> Iterator[Fix]:
    """Propose fixes for one missing column. The next dry run is refused for any that is still missing."""
    free, fields = _free_columns(table, options), [group[0] for group in missing]
    named_agents = [name for name in _named(free, "agent") if _could_name_agents(free[name])]
    if "agent" in fields and named_agents:
        yield from (_mapped(name, "agent") for name in named_agents[:2])
    elif "question" in fields:
        yield from (_mapped(name, "question") for name in _questions(table, free)[:2])
    elif "agent" in fields:
        outcomes = table.cells("outcome") if kind == "calls" and "outcome" in table.places else []
        if has_fractions(outcomes) and sum(bool(numbers_in(cells)) for cells in free.values()) > 1:
            yield {"wide_as": "estimate"}
        if kind == "calls" and _is_wide(table, options):
            yield {"wide": True}
        if (name := _distinguishing_column(table, free)) and _could_name_agents(free[name]):
            yield _mapped(name, "agent")
        yield {"values": {"agent": re.sub(r"[^\w.-]+", "-", table.path.stem)}}
    elif fields[0] in ("decided_at", "reviewed_at", "date"):
        yield from (_mapped(name, fields[0]) for name, cells in free.items() if are_times(cells))
        if fields[0] != "date":
            yield {"values": {fields[0]: date.today().isoformat()}}
    else:
        yield from (_mapped(name, fields[0]) for name in list(free)[:3])


def for_missing_position(table: Table, options: ImportOptions) -> Iterator[Fix]:
    """Propose fixes for a calls file that has no column of answers, probabilities or grades."""
    free = _free_columns(table, options)
    free |= {
        table.name_of(field): table.cells(field)
        for field in ("status", "resolved_at", "response")
        if field in table.places
    }
    if has_yes_or_no_outcomes(table):
        chances = [name for name, cells in free.items() if has_fractions(cells) and are_grades(cells)]
        chances.sort(key=lambda name: not is_named(name, _WORDS["probability"]))
        yield from (
            _mapped(name, "probability") for name in chances[:1] if not is_named(name, _WORDS["correct"])
        )
    grades = [name for name in _named(free, "correct") if are_grades(free[name])]
    yield from (_mapped(name, "correct") for name in grades[:1])
    outcomes = [] if "outcome" in table.places else _named(free, "outcome")
    for name in [name for name in _named(free, "answer") if name not in outcomes[:1]][:1]:
        yield {"mapping": {name: "answer"} | dict.fromkeys(outcomes[:1], "outcome")}
    scores = [name for name in _named(free, "correct") if numbers_in(free[name])]
    others = [name for name, cells in free.items() if are_grades(cells)]
    yield from (_mapped(name, "correct") for name in [*scores, *others][:2])
    if "outcome" in table.places and are_grades(table.cells("outcome")):
        yield _mapped(table.name_of("outcome"), "correct")


def for_bad_rows(
    table: Table, kind: str, first: Problem, problems: Collection[Problem], options: ImportOptions
) -> Iterator[Fix]:
    """Propose fixes for rejected rows. If many fail in the same way, a column was probably misread."""
    alike = sum(problem.field == first.field for problem in problems)
    is_widespread = alike == len(table) or alike >= max(_WIDESPREAD * len(table), 2)
    is_contradiction = any(problem.is_echo for problem in problems)
    if kind == "calls" and is_contradiction and is_widespread:
        yield from for_repeats(table, options)
    if first.fix and (is_widespread or not is_contradiction):
        yield first.fix
    if is_widespread and first.field in table.places and first.field not in table.given:
        assert first.field is not None
        name, cells = table.name_of(first.field), table.cells(first.field)
        if first.field == "correct" and (top := max(numbers_in(cells) or [0])) > 1:
            yield {"max_score": next((each for each in _USUAL_TOP_SCORES if each >= top), top)}
        if kind == "calls" and "correct" not in table.places and are_grades(cells):
            yield _mapped(name, "correct")
        if first.field not in _ESSENTIAL and (alike > len(table) / 2 or first.field in CONTEXT_DIMENSIONS):
            yield _mapped(name, "")
    if len(problems) < len(table):
        yield {"skip_bad_rows": True}


def for_repeats(table: Table, options: ImportOptions) -> Iterator[Fix]:
    """Propose a column that distinguishes rows which have the same question and agent."""
    free = _free_columns(table, options)
    contexts = {
        table.name_of(field): table.cells(field) for field in CONTEXT_DIMENSIONS if field in table.places
    }
    # A column named prompt may hold the name of one.
    if table.places.get("prompt") not in (None, table.places.get("question")):
        free[table.name_of("prompt")] = table.cells("prompt")
    if "question" not in table.places or not (name := _distinguishing_column(table, free | contexts)):
        return
    if is_named(name, _WORDS["part"]) or name in contexts:
        yield _mapped(f"{name}+{table.name_of('question')}", "question")
    elif (field := "sample" if is_named(name, _WORDS["sample"]) else "variant") not in table.places:
        yield _mapped(name, field)
    else:
        yield _mapped(f"{table.name_of(field)}+{name}", field)


def _is_wide(table: Table, options: ImportOptions) -> bool:
    trial = replace(table, places=dict(table.places))
    find_reference(trial, options)
    has_position = not trial.places.keys().isdisjoint(("answer", "probability", "correct"))
    return not has_position and len(agent_columns(trial, options)) > 1


def _mapped(column: str, field: str) -> Fix:
    return {"mapping": {column: field}}


def _free_columns(table: Table, options: ImportOptions) -> Columns:
    """Return the columns that hold no field yet, with JSON objects expanded into their nested values."""
    columns = table.free_columns(options.mapping)
    # pandas saves its index under no name.
    if not table.names[0] and "#1" not in options.mapping:
        columns["#1"] = table.columns[0]
    # A column named run or score may have been placed by its name, and hold objects.
    holders = {*columns, *(table.name_of(field) for field in _GUESSED if field in table.places)}
    for name in nested_names(table)[:_MOST_NESTED]:
        if (holder := name.partition(".")[0]) in holders and name not in options.mapping:
            columns.pop(holder, None)
            with suppress(Refusal):
                columns[name] = column_named(table, name)
    return {name: cells for name, cells in columns.items() if filled(cells)}


def _named(columns: Columns, field: str) -> list[str]:
    return [name for name in columns if is_named(name, _WORDS[field])]


def _could_name_agents(cells: list[str]) -> bool:
    names = filled(cells)
    is_short = len(names) <= _MOST_VARIANTS and max(map(len, names)) <= 100
    return is_short and all(cells) and numbers_in(names) is None and not are_grades(names)


def _questions(table: Table, free: Columns) -> list[str]:
    """Rank the columns that could be the question's id.

    The best is named like an id, has values that several agents share, and has the most distinct values.
    """
    free = free | ({table.name_of("text"): table.cells("text")} if "text" in table.places else {})
    has_team = "agent" in table.places and len(set(table.cells("agent"))) > 1

    def fit(name: str) -> tuple[bool, bool, int]:
        count = len(set(free[name]))
        return (
            is_named(name, _WORDS["question"]) and not is_named(name, "tokens"),
            not has_team or count < len(table),
            count,
        )

    ids = [
        name
        for name, cells in free.items()
        if name == "#1"
        or not (has_fractions(cells) or are_grades(cells) or is_named(name, _WORDS["outcome"]))
    ]
    return sorted(ids, key=fit, reverse=True)


def _distinguishing_column(table: Table, columns: Columns) -> str | None:
    """Return the column of few values that best distinguishes rows with the same key, if one does it well."""
    keys = list(zip(*(table.cells(field) for field in _KEY if field in table.places), strict=True))
    repeats = len(keys) - len(set(keys))
    left = {
        name: (len(keys) - len(set(zip(keys, cells, strict=True))), len(set(cells)))
        for name, cells in columns.items()
        if repeats and len(set(cells)) <= min(_MOST_VARIANTS, max(len(keys) / 2, 2))
    }
    best = min(left, key=left.__getitem__, default=None)
    return best if best and left[best][0] <= _WIDESPREAD * repeats else None
