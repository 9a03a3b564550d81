"""Checking the columns that were placed by a name which may also mean something else."""

from collections.abc import Collection
from statistics import median

from kobo.importers.tables.looks import are_grades, are_times, filled, has_fractions, is_named, numbers_in
from kobo.ingest.findings import Findings, Refusal
from kobo.ingest.header import folded
from kobo.ingest.options import ImportOptions
from kobo.ingest.schemas import ANY_TIME, RECORD_SCHEMAS
from kobo.ingest.table import Table

_CALL_WORDS = "forecast forecasted prediction predicted call called answer answered submitted submission made"
_TIME_WORDS = "time timestamp date datetime at on ts when day"
_OTHER_EVENTS = "close closes closed end ends expiry expires due target resolve resolved resolution birth"
# Whole numbers from here up, in a column that names no unit, are more likely milliseconds than seconds.
_LONGEST_LIKELY_SECONDS = 100


def settle_guesses(
    table: Table, kind: str, guessed: Collection[str], options: ImportOptions, findings: Findings
) -> None:
    if kind == "calls":
        _settle_time(table, options, findings)
    if kind == "calls" and "made_at" not in table.places:
        _find_right_answers(table, options, findings)
    for field in guessed:
        name = table.name_of(field)
        if doubt := _doubt(table, field):
            del table.places[field]
            findings.notices.append(f"Column {name!r} is left out: {doubt}.")
            table.explained.add(name)
        elif field == "correct":
            findings.notices.append(f"Column {name!r} is taken as the grade. --map {name}= leaves it out.")


def _doubt(table: Table, field: str) -> str | None:
    name, cells = table.name_of(field), table.cells(field)
    if field in ("sample", "correct") and any(text.startswith("{") for text in filled(cells)):
        return f"it holds objects. --map {name}.KEY={field} takes one of their values"
    if field == "correct":
        return _doubt_of_grade(table)
    if field == "tags" and not all(text.startswith("{") for text in filled(cells)):
        return f"it does not name its tags. --tag {name} keeps each cell as one"
    if field == "sample" and are_times(cells):
        return "it holds times, and no numbers of tries"
    if field in ("cost_usd", "latency_seconds", "latency_ms"):
        numbers = numbers_in(cells)
        if numbers is None or min(numbers, default=0) < 0:
            return f"it is not all amounts. --map {name}={field} names the row that is not"
        is_long = numbers and not has_fractions(cells) and median(numbers) >= _LONGEST_LIKELY_SECONDS
        if field == "latency_seconds" and is_long and not is_named(name, "s sec secs seconds"):
            return f"it names no unit. Pass --map {name}=latency_ms or --map {name}=latency_seconds"
    return None


def _doubt_of_grade(table: Table) -> str | None:
    """Beside an answer, a score may be its strength, and a success that of the request."""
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


def _find_right_answers(table: Table, options: ImportOptions, findings: Findings) -> None:
    """A benchmark's table calls the right answer its label, or its answer beside the model's prediction."""
    if "answer" not in table.places or not table.places.keys().isdisjoint(("outcome", "correct")):
        return
    free = {folded(table.names[place]): place for place in table.free_places(options.mapping)}
    labels = "expected expectedanswer gold goldanswer goldlabel truelabel target label reference"
    predictions = ("prediction", "pred", "predicted", "predictedanswer", "modelanswer")
    if label := next((name for name in labels.split() if name in free), None):
        table.places["outcome"] = free[label]
    elif folded(table.name_of("answer")) == "answer" and (
        said := next((n for n in predictions if n in free), None)
    ):
        table.places |= {"outcome": table.places["answer"], "answer": free[said]}
    else:
        return
    answer, outcome = table.name_of("answer"), table.name_of("outcome")
    findings.notices.append(f"Column {answer!r} is graded against {outcome!r}. --map can name others.")


def _settle_time(table: Table, options: ImportOptions, findings: Findings) -> None:
    """A column such as created_at may be the question's time. Ask if another looks like the call's."""
    is_dated = "made_at" in table.places
    is_vague = is_dated and folded(table.name_of("made_at")) in map(folded, ANY_TIME.split())
    was_said = "made_at" in table.given or "made_at" in options.mapping.values()
    if was_said or (is_dated and not is_vague):
        return
    for place in table.free_places(options.mapping):
        name, cells = table.names[place], table.columns[place]
        if not is_named(name, _TIME_WORDS) and folded(name) not in map(folded, _known_times()):
            continue
        if is_named(name, _OTHER_EVENTS) or not are_times(cells) or _are_amounts(cells):
            continue
        fix = {"mapping": {name: "made_at"}}
        if not is_dated:
            raise Refusal(
                f"{table.path} has times in {name!r}. If they are the calls' times, "
                f"pass --map {name}=made_at. If not, --map {name}= imports the file as an undated batch.",
                fix,
            )
        taken = table.name_of("made_at")
        if cells == table.cells("made_at"):
            continue
        if is_named(name, _CALL_WORDS) or (
            _varies(table, cells) and not _varies(table, table.cells("made_at"))
        ):
            raise Refusal(
                f"{table.path} has two columns that could be the call's time, {name!r} and {taken!r}. "
                "Say which with --map COLUMN=made_at.",
                fix,
                {"mapping": {taken: "made_at"}},
            )
        findings.notices.append(
            f"The call's time is {taken!r}. If it is {name!r}, pass --map {name}=made_at."
        )
        table.explained.add(name)


def _known_times() -> list[str]:
    return [
        *RECORD_SCHEMAS["calls"].names_of("made_at"),
        "created",
        "updated",
        "started",
        "logged",
        "submitted",
    ]


def _are_amounts(cells: list[str]) -> bool:
    """A response time of 45000 would pass for a spreadsheet's day. Unix times are far larger."""
    return max(numbers_in(cells) or [10**9]) < 10**9


def _varies(table: Table, cells: list[str]) -> bool:
    """Whether two rows of one question ever differ here."""
    if "question" not in table.places:
        return False
    questions = table.cells("question")
    return len(set(zip(questions, cells, strict=True))) > len(set(questions))
