"""What JSON will take in memory, told before it is parsed. `{},` is three bytes, and twenty times that."""

import json
import re
import sys
from collections.abc import Iterable

from kobo.importers.files.limits import Allowance, text_bytes

# What CPython builds for each mark outside a string: a dict, a list, a key with its slot, and a value.
_BYTES_OF_MARK = {"{": 180, "[": 140, ":": 70, ",": 60}
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_SLICE_CHARACTERS = 2**20


class JsonSize:
    """Takes the pieces of a JSON text in order, and counts their values against an allowance."""

    def __init__(self, allowance: Allowance) -> None:
        self._allowance = allowance
        self._is_in_string = False
        self._open_escape = ""

    def add(self, text: str) -> None:
        for start in range(0, len(text), _SLICE_CHARACTERS):
            piece = self._open_escape + text[start : start + _SLICE_CHARACTERS]
            # Without these escapes, every quote opens or closes a string.
            piece = piece.replace("\\\\", "_").replace('\\"', "_")
            self._open_escape = "\\" if piece.endswith("\\") else ""
            parts = piece.split('"')
            marks, strings = "".join(parts[self._is_in_string :: 2]), parts[not self._is_in_string :: 2]
            self._is_in_string ^= len(parts) % 2 == 0
            is_plain = piece.isascii() and "\\u" not in piece
            self._allowance.take(len(piece) - len(marks) if is_plain else _unescaped_bytes(strings))
            self._allowance.take(sum(size * marks.count(mark) for mark, size in _BYTES_OF_MARK.items()))


def _unescaped_bytes(strings: list[str]) -> int:
    """An escaped character widens its string as a written one does, and a surrogate pair the most."""
    escaped = (each for each in strings if "\\u" in each)
    widened = sum(len(each) * (3 if "\\ud83" in each else "\\u2" in each) for each in escaped)
    return text_bytes(strings) + widened


def whole_json_text(pieces: Iterable[str], allowance: Allowance) -> str:
    """The pieces as one text, if it and its values fit the allowance."""
    size = JsonSize(allowance)
    kept: list[str] = []
    length, widest = 0, 1
    for piece in pieces:
        size.add(piece)
        kept.append(piece := _narrowed(piece) if len(piece) > _SLICE_CHARACTERS // 8 or kept else piece)
        before = length * widest
        length += len(piece)
        widest = max(widest, round((sys.getsizeof(piece) - sys.getsizeof("")) / (len(piece) + 64)))
        allowance.take(length * widest - before)
    return "".join(kept)


def _narrowed(piece: str) -> str:
    """One emoji would make a long text four times the size, so a few are written as JSON's escapes."""
    if piece.isascii() or len(piece.encode(errors="replace")) > 1.2 * len(piece):
        return piece
    return _NOT_ASCII.sub(lambda found: json.dumps(found[0])[1:-1], piece)
