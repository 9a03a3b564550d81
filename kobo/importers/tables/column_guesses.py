"""Checking columns that were matched to a field by an ambiguous name, such as `score` or `run`."""

from collections.abc import Callable, Collection
from contextlib import suppress
from statistics import median

from kobo.importers.cells.keywords_and_lists import read_kind, read_probabilities, read_quantiles
from kobo.importers.options import ImportOptions
from kobo.importers.tables import benchmark_columns, number_columns
from kobo.importers.tables.column_contents import (
    are_grades,
    are_times,
    filled,
    has_fractions,
    is_named,
    numbers_in,
)
from kobo.importers.tables.header import folded
from kobo.importers.tables.reshaping import nested_names
from kobo.importers.tables.schemas import RECORD_SCHEMAS
from kobo.importers.tables.table import Table
from kobo.importers.tables.time_column import settle_time
from kobo.recording.findings import Findings
from kobo.records.refusals import BadValue, Refusal

_AMOUNT_FIELDS = [field for field, each in RECORD_SCHEMAS["calls"].columns.items() if each.type == "amount"]
# Whole numbers from here up, in a column that names no unit, are more likely milliseconds than seconds.
_LONGEST_LIKELY_SECONDS = 100
# In the order in which they are settled, since the first decide whether the last two mean anything.
_OF_FORECASTS = ("probabilities", "quantiles", "estimate", "kind")
_OF_NUMBER_QUESTIONS = ("tolerance", "unit")


def settle_guesses(
    table: Table, kind: str, guessed: Collection[str], options: ImportOptions, findings: Findings
) -> None:
    """Keep each guessed column whose cells fit its field, and leave out the others with a notice."""
    _settle(table, kind, [field for field in _OF_FORECASTS if field in guessed], findings)
    if kind == "calls":
        settle_time(table, options, findings)
        _refuse_objects_as_agents(table, options)
        number_columns.find_number_columns(table, options, findings)
        _settle_position(table, "correct" in guessed, options, findings)
    _settle(table, kind, [field for field in guessed if field not in _OF_FORECASTS], findings)
    if kind == "calls":
        benchmark_columns.find_samples(table, options, findings)
        benchmark_columns.settle_status(table, options, findings, "correct" in guessed)
        findings.notices += number_columns.advice_on_numbers(table, options)


def _settle(table: Table, kind: str, fields: list[str], findings: Findings) -> None:
    for field in fields:
        if field not in table.places:
            continue
        name = table.name_of(field)
        if doubt := _doubt(table, kind, field):
            del table.places[field]
            findings.notices.append(f"Column {name!r} is left out: {doubt}.")
            table.explained.add(name)
        elif field == "correct":
            findings.notices.append(f"Column {name!r} is taken as the grade. --map {name}= leaves it out.")


def _refuse_objects_as_agents(table: Table, options: ImportOptions) -> None:
    if "agent" in table.places and "agent" not in options.mapping.values():
        name = table.name_of("agent")
        if inner := [each for each in nested_names(table) if each.startswith(f"{name}.")]:
            inner.sort(key=lambda each: not is_named(each, "name id model"))
            raise Refusal(
                f"{table.path}: column {name!r} holds objects. Say which of their values names the agent, "
                f"as in --map {inner[0]}=agent.",
                {"mapping": {inner[0]: "agent"}},
            )


def _settle_position(
    table: Table, is_grade_guessed: bool, options: ImportOptions, findings: Findings
) -> None:
    """Decide whether the calls are graded against a right answer or by a score column.

    Short answers are compared with the right answer. A score beside whole sentences is their grade.
    """
    is_prose = (
        is_grade_guessed
        and "answer" in table.places
        and benchmark_columns.are_sentences(table.cells("answer"))
    )
    if is_prose and "outcome" in table.places and "outcome" not in options.mapping.values():
        del table.places["outcome"]
    elif "made_at" not in table.places or is_grade_guessed:
        has_grades = "correct" in table.places and (is_prose or not is_grade_guessed)
        benchmark_columns.find_right_answers(table, options, findings, has_grades)
    benchmark_columns.find_probabilities(table, options, findings)


def _doubt(table: Table, kind: str, field: str) -> str | None:
    """Return why a guessed column may not hold this field, or None if its cells fit."""
    name, cells = table.name_of(field), table.cells(field)
    if field in ("sample", "correct") and any(text.startswith("{") for text in filled(cells)):
        return f"it holds objects. --map {name}.KEY={field} takes one of their values"
    if field == "correct":
        return _doubt_of_grade(table)
    if field in (*_OF_FORECASTS, *_OF_NUMBER_QUESTIONS):
        return _doubt_of_forecast(table, kind, field) if filled(cells) else None
    if field == "tags" and not all(text.startswith("{") for text in filled(cells)):
        return f"it does not name its tags. --tag {name} keeps each cell as one"
    if field == "sample" and are_times(cells):
        return "it holds times, and no numbers of tries"
    if field in _AMOUNT_FIELDS:
        numbers = numbers_in(cells)
        if numbers is None or min(numbers, default=0) < 0:
            return f"it is not all amounts. --map {name}={field} names the row that is not"
        is_long = numbers and not has_fractions(cells) and median(numbers) >= _LONGEST_LIKELY_SECONDS
        if field == "latency_seconds" and is_long and not is_named(name, "s sec secs seconds"):
            return f"it names no unit. Pass --map {name}=latency_ms or --map {name}=latency_seconds"
    return None


def _doubt_of_forecast(table: Table, kind: str, field: str) -> str | None:
    name, cells = table.name_of(field), table.cells(field)
    as_context = f"--tag {name} keeps it as context"
    if field == "estimate":
        return number_columns.doubt_of_estimates(table)
    if field == "kind":
        is_kinds = _share_read(cells, read_kind) == 1
        return None if is_kinds else f"it is not all choice, market or number. {as_context}"
    if field in _OF_NUMBER_QUESTIONS:
        has_numbers = number_columns.holds_numbers(table) or "kind" in table.places
        is_declaring = kind == "questions" and (field == "unit" or numbers_in(cells) is not None)
        return None if has_numbers or is_declaring else f"no question here asks for a number. {as_context}"
    # Where the calls have nothing else, the rows that cannot be read are named instead.
    is_spare = not table.places.keys().isdisjoint(("answer", "correct"))
    if is_spare and _share_read(cells, read_quantiles if field == "quantiles" else read_probabilities) < 0.5:
        return f"most of it cannot be read. --map {name}={field} names a row that cannot"
    if field == "probabilities" and number_columns.overlaps(table, "probability", cells):
        return "these calls have a probability of yes"
    return None


def _share_read(cells: list[str], read: Callable[[str], object]) -> float:
    texts, count = filled(cells), 0
    for text in texts:
        with suppress(BadValue):
            count += read(text) is not None
    return count / len(texts)


def _doubt_of_grade(table: Table) -> str | None:
    """Return why a guessed column may not be the grade, or None if it is.

    Beside an answer, a score may be a confidence, and a success may mean only that the request worked.
    """
    places, cells = table.places.keys(), table.cells("correct")
    remedy = f"If it is the grade, pass --map {table.name_of('correct')}=correct"
    if places.isdisjoint(("answer", "probability")):
        return None
    if not places.isdisjoint(("outcome", "symbol", "probability")):
        return f"these calls are graded by what turns out true. {remedy}"
    if not are_grades(cells):
        return f"it is not all from 0 to 1. {remedy}, with --max-score N"
    if "made_at" in places and folded(table.name_of("correct")) == "score" and has_fractions(cells):
        return f"beside an answer it could be a grade or a confidence. {remedy}"
    return None
