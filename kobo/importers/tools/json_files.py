"""Reading a tool's JSON within the limits, with refusals that name the place of a fault."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kobo.ingest.findings import Refusal
from kobo.ingest.limits import TOO_DEEP, is_too_deep
from kobo.ingest.sheets import encoding_of, read_bytes

_GLANCE_BYTES = 2**16
_JSON_LINES = re.compile(r"\s*\{.*\}[ \t\r]*\n\s*\{")


def glance(path: Path) -> str:
    """The start of a file, for telling whose it is. Empty for a folder, a pipe or an unreadable file."""
    try:
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            # Keys are ASCII, so without its NULs UTF-16 shows them too.
            return file.read(_GLANCE_BYTES).replace(b"\0", b"").decode("ascii", "ignore")
    except OSError:
        return ""


def parse_json(text: str | bytes, place: str) -> Any:
    """`place` names the text in a refusal, as in "run.json, line 3"."""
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
    """A file's JSON lines, its list's items or its one object, each with its place for a message."""
    data = read_bytes(path)
    text = data.decode(encoding_of(path, data)[0], "replace").removeprefix("\ufeff")
    if _JSON_LINES.match(text):
        for number, line in enumerate(text.split("\n"), 1):
            if line.strip():
                yield f"{path}, line {number},", parse_json(line, f"{path}, line {number},")
    elif isinstance(whole := parse_json(text, str(path)), list):
        yield from ((f"{path}, record {number},", each) for number, each in enumerate(whole, 1))
    else:
        yield str(path), whole


@contextmanager
def written_by(tool: str, place: str) -> Iterator[None]:
    """Turns a missing or mistyped field into a refusal that names the place."""
    try:
        yield
    except Refusal:
        raise
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError) as error:
        raise Refusal(f"{place} is not as {tool} writes it ({type(error).__name__}: {error}).") from None
