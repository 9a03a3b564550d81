"""Tests of what a column appears to hold, by its name and by its cells."""

import re
from collections.abc import Iterable

from kobo.importers.cells.dates import read_moment
from kobo.importers.cells.keywords_and_lists import GRADES
from kobo.records.refusals import BadValue
from kobo.records.written_numbers import PLACEHOLDERS, decimal_mark, read_number

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def is_named(name: str, words: str) -> bool:
    """Return whether the last part of a header, such as modelName or info.model_name, has one of `words`."""
    return not {word.lower() for word in _WORD.findall(name.rpartition(".")[2])}.isdisjoint(words.split())


def filled(cells: Iterable[str]) -> set[str]:
    """Return the distinct values of these cells, without blanks and placeholders such as n/a."""
    texts = {cell.strip() for cell in set(cells)}
    return {text for text in texts if text and text.lower() not in PLACEHOLDERS}


def numbers_in(cells: Iterable[str]) -> list[float] | None:
    """Return the distinct numbers in these cells, or None if any cell holds something else."""
    try:
        return [
            read_number(text, "comma" if decimal_mark(text) == "comma" else "point").fraction
            for text in filled(cells)
        ]
    except BadValue:
        return None


def are_grades(cells: Iterable[str]) -> bool:
    texts = filled(cells)
    numbers = numbers_in(text for text in texts if text.lower() not in GRADES)
    return bool(texts) and numbers is not None and all(0 <= number <= 1 for number in numbers)


def has_fractions(cells: Iterable[str]) -> bool:
    return any(not number.is_integer() for number in numbers_in(cells) or ())


def are_times(cells: Iterable[str]) -> bool:
    texts = filled(cells)
    return bool(texts) and any(_all_read(texts, order) for order in ("mdy", "dmy"))


def _all_read(texts: set[str], order: str) -> bool:
    try:
        for text in texts:
            read_moment(text, order)
    except BadValue:
        return False
    return True
