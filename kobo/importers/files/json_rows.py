"""Reading JSON and JSON Lines as rows of text, under a header made of every key that occurs."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from kobo.importers.files.cell_text import Rows, cell_text
from kobo.importers.files.json_size import whole_json_text
from kobo.importers.files.limits import MAX_COLUMNS, TOO_DEEP, MemoryAllowance, check_shape, is_too_deep
from kobo.importers.files.text_encoding import EncodedText
from kobo.importers.tables.schemas import RECORD_SCHEMAS
from kobo.records.refusals import Refusal

_CALLS = RECORD_SCHEMAS["calls"]
_AGENT_KEYS = frozenset(_CALLS.names_of("agent"))
_QUESTION_KEYS = frozenset((*_CALLS.names_of("question"), *_CALLS.names_of("symbol")))
# Numbers stay as written, so that an id of 1.10 or a NaN is treated as it would be in a CSV file.
decode = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str).decode


class BrokenRow(list[str]):
    """A line that is not a JSON object, held as a row whose only cell is the line's text."""


def jsonl_rows(path: Path, lines: Callable[[], Iterable[str]]) -> Rows:
    def records() -> Iterator[tuple[int, Any]]:
        for number, line in enumerate(lines(), 1):
            if line.strip() and not line.startswith("```"):
                try:
                    yield number, decode(line)
                except ValueError:
                    yield number, line.strip()
                except RecursionError:
                    raise Refusal(f"{path}, line {number} {TOO_DEEP}.") from None

    return _rows(path, "line", records)


def json_rows(text: EncodedText) -> Rows:
    path = text.path
    (allowance := MemoryAllowance(path)).take(len(text.data))
    whole = whole_json_text(text.pieces(), allowance)
    try:
        document = decode(whole)
    except ValueError as error:
        raise Refusal(f"{path} is not valid JSON: {error}.") from None
    except RecursionError:
        raise Refusal(f"{path} {TOO_DEEP}.") from None
    return _rows(path, "record", lambda: enumerate(_records_in(document), 1))


def _records_in(document: Any) -> Iterable[Any]:
    """Return the records of a JSON document, whether it is laid out by rows, by columns or by keys.

    Records that must be assembled are yielded one at a time, since all of them may not fit in memory.
    """
    if isinstance(document, list):
        if document and all(isinstance(row, list) and len(row) == len(document[0]) for row in document):
            names = list(map(cell_text, document[0]))
            return (dict(zip(names, row, strict=True)) for row in islice(document, 1, None))
        return document
    if not isinstance(document, dict) or not document:
        return []
    values = list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return _records_in([document["columns"], *document["data"]])
    tables = [each for each in values if isinstance(each, list) and each and isinstance(each[0], dict)]
    if len(tables) == 1:
        # A model that is named once at the top of the file applies to every row.
        models = {f"file.{name}": each for name, each in document.items() if name in _AGENT_KEYS}
        if not models or not _AGENT_KEYS.isdisjoint(tables[0][0]):
            return tables[0]
        return (row | models if isinstance(row, dict) else row for row in tables[0])
    if all(isinstance(each, list) and len(each) == len(values[0]) for each in values):
        return (dict(zip(document, row, strict=True)) for row in zip(*values, strict=True))
    if all(isinstance(each, dict) for each in values):
        # pandas writes either a column or a row under each key. A column's inner keys are row numbers.
        if all(key.isdigit() for key in values[0]):
            labels = dict.fromkeys(label for column in values for label in column)
            return ({name: column.get(label) for name, column in document.items()} for label in labels)
        if _QUESTION_KEYS.isdisjoint(values[0]) and not all(map(str.isdigit, document)):
            return ({"key": key} | row for key, row in document.items())
        return values
    return [document]


def _rows(path: Path, unit: str, records: Callable[[], Iterable[tuple[int, Any]]]) -> Rows:
    def text(value: Any, number: int) -> str:
        if not isinstance(value, dict | list):
            return cell_text(value)
        if is_too_deep(value):
            raise Refusal(f"{path}, {unit} {number} {TOO_DEEP}.")
        return json.dumps(value, ensure_ascii=False)

    keys: dict[str, Any] = {}
    for count, (_, record) in enumerate(records(), 1):
        if isinstance(record, dict) and not record.keys() <= keys.keys():
            keys |= dict.fromkeys(islice(record, MAX_COLUMNS + 1))
            if len(keys) > MAX_COLUMNS:
                raise Refusal(f"{path} has more keys than the limit of {MAX_COLUMNS:,} columns.")
        check_shape(path, count, count * len(keys))
    yield 0, list(keys)
    for number, record in records():
        if isinstance(record, dict):
            yield (
                number,
                [each if type(each) is str else text(each, number) for each in map(record.get, keys)],
            )
        else:
            yield number, BrokenRow([text(record, number)])
