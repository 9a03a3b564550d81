"""Reading a tool's JSON within the limits, with refusals that name the place of a fault."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from kobo.importers.files.json_size import JsonSize, whole_json_text
from kobo.importers.files.limits import (
    TOO_DEEP,
    MemoryAllowance,
    check_shape,
    is_too_deep,
    refused_if_memory_ends,
)
from kobo.importers.files.sheets import read_bytes
from kobo.importers.files.text_encoding import EncodedText, encoding_of
from kobo.records.refusals import Refusal

_START_BYTES = 2**16


def file_start(path: Path) -> str:
    """Return the first 64 kB of a file as ASCII, or "" for a folder, a pipe or an unreadable file."""
    try:
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            # JSON keys are ASCII, so dropping the NULs makes them visible in UTF-16 too.
            return file.read(_START_BYTES).replace(b"\0", b"").decode("ascii", "ignore")
    except OSError:
        return ""


def parse_json(text: str | bytes, place: str) -> Any:
    """Parse JSON within the limits. `place` names the text in a refusal, as in "run.json, line 3"."""
    if isinstance(text, bytes):
        return _whole(EncodedText(Path(place), text, json.detect_encoding(text), "replace"), place)
    JsonSize(MemoryAllowance(place)).add(text)
    return _parsed(text, place)


def _whole(text: EncodedText, place: str) -> Any:
    (allowance := MemoryAllowance(place)).take(len(text.data))
    with refused_if_memory_ends(place):
        return _parsed(whole_json_text(text.pieces(), allowance), place)


def _parsed(text: str, place: str) -> Any:
    try:
        value = json.loads(text)
    except ValueError as error:
        raise Refusal(f"{place} is not valid JSON: {error}.") from None
    except RecursionError:
        raise Refusal(f"{place} {TOO_DEEP}.") from None
    if is_too_deep(value):
        raise Refusal(f"{place} {TOO_DEEP}.")
    return value


def json_records(path: Path) -> Iterator[tuple[str, Any]]:
    """Yield each JSON line, each item of a top-level list, or the one object, with its place in the file."""
    data = read_bytes(path)
    text = EncodedText(path, data, encoding_of(path, data)[0], "replace")
    if text.has_an_object_on_each_line("\n"):
        with refused_if_memory_ends(path):
            yield from _json_lines(text)
    elif isinstance(whole := _whole(text, str(path)), list):
        check_shape(path, len(whole))
        yield from ((f"{path}, record {number},", each) for number, each in enumerate(whole, 1))
    else:
        yield str(path), whole


def _json_lines(text: EncodedText) -> Iterator[tuple[str, Any]]:
    """Parse each line. All lines share one memory allowance, since the caller may keep them all."""
    (allowance := MemoryAllowance(text.path)).take(len(text.data))
    size, parts, number = JsonSize(allowance), [], 0
    for part in chain(text.bounded_lines("\n"), "\n"):
        size.add(part)
        parts.append(part)
        if part.endswith("\n"):
            line, parts, number = "".join(parts), [], number + 1
            if not line.isspace():
                check_shape(text.path, number)
                place = f"{text.path}, line {number},"
                yield place, _parsed(line.removesuffix("\n"), place)


@contextmanager
def refused_if_malformed(tool: str, place: str) -> Iterator[None]:
    """Turn the error from a missing or mistyped field into a refusal that names the tool and the place."""
    try:
        with refused_if_memory_ends(place):
            yield
    except Refusal:
        raise
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError) as error:
        raise Refusal(f"{place} is not as {tool} writes it ({type(error).__name__}: {error}).") from None
