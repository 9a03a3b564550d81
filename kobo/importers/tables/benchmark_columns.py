"""Recognising the usual columns of benchmarks' tables: gold labels, attempts and pass/fail statuses."""

from statistics import median

from kobo.importers.options import ImportOptions
from kobo.importers.tables.column_contents import are_grades, are_times, filled, has_fractions, numbers_in
from kobo.importers.tables.header import folded
from kobo.importers.tables.table import Table
from kobo.recording.findings import Findings
from kobo.records.answer_matching import NO, YES, as_choice, no_result

_LABELS = "expected expected_answer gold gold_answer gold_label true_label y_true target label reference"
_PREDICTIONS = "prediction pred predicted predicted_answer predicted_label y_pred model_answer"
_TRIES = "attempt attempt_id repeat repetition rep seed run_id trial_id iteration"
_ERRORS = "error exception error_message error_type"
_FAILED = ("fail", "failed", "failure")
_MOST_WORDS_OF_AN_ANSWER = 2


def unused_column(table: Table, options: ImportOptions, names: str) -> int | None:
    """Return the index of the unused column with the first of these space-separated names, if any."""
    free = {folded(table.names[place]): place for place in table.free_places(options.mapping)}
    return next((free[name] for name in map(folded, names.split()) if name in free), None)


def find_right_answers(table: Table, options: ImportOptions, findings: Findings, has_grades: bool) -> None:
    """Choose the outcome column: a gold label, or else a column named `answer` beside a prediction."""
    label, said = unused_column(table, options, _LABELS), unused_column(table, options, _PREDICTIONS)
    if label is not None and said is not None and not has_grades and not are_sentences(table.columns[said]):
        table.places.setdefault("answer", said)
    if "answer" not in table.places or "outcome" in table.places:
        return
    is_plainly_named = (
        folded(table.name_of("answer")) == "answer" and "answer" not in options.mapping.values()
    )
    if said is None and "response" in table.places and not are_sentences(table.cells("response")):
        said = None if "correct" in table.places else table.places["response"]
    if label is not None and not has_grades:
        table.places["outcome"] = label
    elif label is None and said is not None and is_plainly_named:
        reference = table.places["answer"]
        table.places |= {"answer": said} if has_grades else {"answer": said, "outcome": reference}
    if "outcome" in table.places:
        answer, outcome = table.name_of("answer"), table.name_of("outcome")
        findings.notices.append(f"Column {answer!r} is graded against {outcome!r}. --map can name others.")


def find_reference(table: Table, options: ImportOptions) -> None:
    """In a wide table, take a column of gold labels or a lone `answer` column as the outcome."""
    if "outcome" not in table.places:
        place = unused_column(table, options, _LABELS)
        if (place := table.places.pop("answer", None) if place is None else place) is not None:
            table.places["outcome"] = place


def find_probabilities(table: Table, options: ImportOptions, findings: Findings) -> None:
    """Read answers such as 0.8 as the probability of yes, where every outcome is yes or no."""
    if "probability" in table.places or "answer" in options.mapping.values() or "answer" not in table.places:
        return
    cells = table.cells("answer")
    if has_yes_or_no_outcomes(table) and has_fractions(cells) and are_grades(cells):
        name = table.name_of("answer")
        table.places["probability"] = table.places.pop("answer")
        findings.notices.append(
            f"Column {name!r} is the probability of yes. --map {name}=answer keeps it as text."
        )


def find_samples(table: Table, options: ImportOptions, findings: Findings) -> None:
    """Take a column such as `attempt` or `seed` as the sample, so that tries are not read as revisions."""
    place = unused_column(table, options, _TRIES)
    if (
        place is None
        or "sample" in table.places
        or not {"question", "agent", "correct"} <= table.places.keys()
    ):
        return
    callers = list(zip(table.cells("question"), table.cells("agent"), strict=True))
    is_numbering = len(set(zip(callers, table.columns[place], strict=True))) > len(set(callers))
    if is_numbering and (numbers_in(table.columns[place]) or not are_times(table.columns[place])):
        table.places["sample"] = place
        name = table.names[place]
        findings.notices.append(f"Column {name!r} numbers the samples. --map {name}= leaves it out.")


def settle_status(table: Table, options: ImportOptions, findings: Findings, is_grade_guessed: bool) -> None:
    """Leave out a status column that only repeats the grade, and point out an unused column of errors.

    A status of "failed" may mean a wrong answer, which is graded, or no answer at all, which is not.
    """
    if (place := unused_column(table, options, _ERRORS)) is not None and numbers_in(
        table.columns[place]
    ) is None:
        name = table.names[place]
        findings.notices.append(
            f"Column {name!r} is left out. If a row with a value there gave no answer, and so should not be "
            f"graded, pass --map {name}=failed_with."
        )
        table.explained.add(name)
    if not {"status", "correct"} <= table.places.keys() or "status" in options.mapping.values():
        return
    pairs = set(zip(table.cells("status"), table.cells("correct"), strict=True))
    of_failed = filled(grade for status, grade in pairs if status.strip().lower() in _FAILED)
    of_others = filled(grade for status, grade in pairs if status.strip().lower() not in _FAILED)
    if (
        is_grade_guessed
        and of_failed
        and of_failed.isdisjoint(of_others)
        and are_grades(table.cells("status"))
    ):
        name = table.name_of("status")
        del table.places["status"]
        table.explained.add(name)
        findings.notices.append(
            f"Column {name!r} is left out, as it only repeats the grade. If its failed rows gave no answer, "
            f"and so should not be graded, pass --map {name}=status."
        )


def has_yes_or_no_outcomes(table: Table) -> bool:
    said = filled(table.cells("outcome")) if "outcome" in table.places else ()
    outcomes = {as_choice(text) for text in said if not no_result(text)}
    return bool(outcomes) and outcomes <= {YES, NO}


def are_sentences(cells: list[str]) -> bool:
    return median([len(text.split()) for text in filled(cells)] or [0]) > _MOST_WORDS_OF_AN_ANSWER
