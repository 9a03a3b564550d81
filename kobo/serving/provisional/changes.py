"""What has changed in the ledger since an entry, and which rows must be graded again for it."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import islice
from typing import Any

from kobo.base.clock import stamp, to_utc
from kobo.ledger.audit_chain import RowSet
from kobo.ledger.reading import ERASE, UNDO, Reader
from kobo.records.ledger_schema import (
    CALL,
    DECISION,
    GRADE,
    MARKET_VALUE,
    OUTCOME,
    PRICE,
    PROMOTION,
    QUESTION,
    REVIEW,
    WAREHOUSE_TYPES,
    RecordType,
)
from kobo.records.question_ids import aliases_of
from kobo.records.symbol_spellings import spellings_of
from kobo.warehouse.snapshot import bears_on_results

_ABOUT_A_QUESTION = (QUESTION, CALL, GRADE, DECISION, OUTCOME, REVIEW)
# No price can settle a call sooner than one trading session after it, and a half day can be very short.
_SHORTEST_WINDOW = timedelta(hours=1)


class TooMuchChanged(Exception):
    """There are more rows to grade than the settings allow in memory."""


@dataclass
class Changes:
    """The subjects of new, corrected and removed rows. A review's may be a task, and not a question."""

    questions: set[str] = field(default_factory=set)
    priced_symbols: set[str] = field(default_factory=set)
    has_market_values: bool = False
    has_promotion: bool = False
    has_removal: bool = False
    # An erased row no longer says what it was about.
    has_erasure: bool = False

    def __bool__(self) -> bool:
        return any(vars(self).values())


def has_removed_results(reader: Reader, after: int) -> bool:
    """Whether an undo or an erasure since this entry took away a row that results rest on."""
    kinds = reader.kinds_of(reader.removed_rows(after).ranges)
    return any(kind in WAREHOUSE_TYPES or kind == PROMOTION.name for _, kind in kinds)


def changes_since(reader: Reader, after: int, most_rows: int) -> Changes:
    entries = [entry for entry in reader.entries(after=after) if bears_on_results(entry)]
    if not entries:
        return Changes()
    removed = reader.removed_rows(after)
    written = RowSet((each.first_row, each.next_row - 1) for each in entries if each.row_count)
    # What was imported and undone since costs nothing to grade.
    added = sum(
        count for each in entries for kind, count in each.details["kinds"].items() if kind in WAREHOUSE_TYPES
    )
    if added - sum(last - first + 1 for first, last in removed.ranges) > most_rows:
        raise TooMuchChanged
    subjects = reader.subjects_by_kind(RowSet([*written.ranges, *removed.ranges]).ranges)
    has_removal = any(each.action in (UNDO, ERASE) for each in entries) and has_removed_results(reader, after)
    return Changes(
        questions={subject for each in _ABOUT_A_QUESTION for subject in subjects.get(each.name, ())},
        priced_symbols=subjects.get(PRICE.name, set()),
        has_market_values=MARKET_VALUE.name in subjects,
        has_promotion=PROMOTION.name in subjects,
        has_removal=has_removal,
        has_erasure=has_removal and any(each.action == ERASE for each in entries),
    )


class Rows:
    """Collects standing rows as `Reader.batches` gives them, up to a limit."""

    def __init__(self, reader: Reader, most: int) -> None:
        self._reader, self._most, self._removed = reader, most, reader.removed_rows()
        self.found: list[Any] = []

    def add(self, record_type: RecordType, subjects: Iterable[str] | None) -> list[Any]:
        rows = self._reader.rows_of_subjects(record_type, subjects)
        standing = (row for row in rows if row.body is not None and row.id not in self._removed)
        own = list(islice(standing, self._most + 1 - len(self.found)))
        self.found += own
        if len(self.found) > self._most:
            raise TooMuchChanged
        return own


def every_row(reader: Reader, most: int) -> list[Any]:
    """All that grading needs of the ledger."""
    rows = Rows(reader, most)
    for record_type in (*_ABOUT_A_QUESTION, PRICE):
        rows.add(record_type, None)
    return rows.found


def rows_to_grade(
    reader: Reader,
    changes: Changes,
    on_symbols: Callable[[set[str], set[str]], tuple[set[str], set[str]]],
    most: int,
) -> tuple[set[str], list[Any]]:
    """The questions to grade again, and their rows.

    Calls on one symbol share their observations, so all of a symbol's questions are graded together.
    `on_symbols` adds to some questions and symbols those that the results so far link them with.
    """
    questions = _with_aliases(changes.questions)
    asked = Rows(reader, most).add(QUESTION, questions)
    symbols = changes.priced_symbols | {json.loads(row.body).get("symbol") for row in asked} - {None}
    questions, symbols = on_symbols(questions, _with_spellings(symbols))
    questions, rows = _with_aliases(questions), Rows(reader, most)
    for record_type in _ABOUT_A_QUESTION:
        rows.add(record_type, questions)
    rows.add(PRICE, _with_spellings(symbols))
    return questions, rows.found


def could_move_scores(reader: Reader, changes: Changes, now: datetime) -> bool:
    """False where all that is new is questions and calls that nothing can have settled yet."""
    if changes.priced_symbols or changes.has_market_values or changes.has_promotion or changes.has_removal:
        return True
    questions = _with_aliases(changes.questions)
    if any(list(reader.rows_of_subjects(each, questions)) for each in (OUTCOME, GRADE, REVIEW)):
        return True
    on_symbols = [each["question"] for each in reader.current(QUESTION, questions) if "symbol" in each]
    earliest = stamp(to_utc(now - _SHORTEST_WINDOW))
    calls = list(reader.rows_of_subjects(CALL, _with_aliases(on_symbols)))
    return any(row.known_at < earliest for row in calls)


def _with_spellings(symbols: Iterable[str]) -> set[str]:
    return {spelling for symbol in symbols for spelling in spellings_of(symbol)}


def _with_aliases(questions: Iterable[str]) -> set[str]:
    return {alias for question in questions for alias in aliases_of(question)}
