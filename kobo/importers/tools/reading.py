"""What the tools' readers share: JSON within the limits, and the rules for scores and tags."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kobo.errors import unknown_name
from kobo.ingest.cells import cell_text
from kobo.ingest.findings import Refusal
from kobo.ingest.limits import TOO_DEEP, is_too_deep
from kobo.ingest.sheets import encoding_of, read_bytes

_GLANCE_BYTES = 2**16
_LONGEST_TAG = 80
_MOST_TAGS = 20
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


def choose_score(names: Sequence[str], wanted: str | None, path: Path) -> tuple[str, list[str]]:
    """The score that the user named, or else the first, with a notice where there were others."""
    if wanted is not None and wanted not in names:
        raise Refusal(f"{path}: {unknown_name('score', wanted, names)}", {"score": names[0]})
    chosen = wanted or names[0]
    others = ", ".join(repr(name) for name in names if name != chosen)
    return chosen, [f"The grade is {chosen!r}. --score takes another: {others}."] if others else []


def tags_of(metadata: Mapping[str, Any]) -> dict[str, str]:
    """The short, single values of a tool's metadata. Longer ones are content, and no context."""
    texts = {
        str(name): cell_text(value).strip()
        for name, value in metadata.items()
        if isinstance(value, str | bool | int) and str(name).strip()
    }
    short = [(name, text) for name, text in texts.items() if 0 < len(text) <= _LONGEST_TAG]
    return dict(short[:_MOST_TAGS])
