"""Estimating the memory that JSON will take before it is parsed. The three bytes `{},` can take sixty."""

import json
import re
import sys
from collections.abc import Iterable

from kobo.importers.files.limits import MemoryAllowance, text_bytes

# The bytes that CPython allocates for each mark outside a string: a dict, a list, a key and a value.
_BYTES_OF_MARK = {"{": 180, "[": 140, ":": 70, ",": 60}
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_SLICE_CHARACTERS = 2**20


class JsonSize:
    """Estimates the parsed size of a JSON text, given piece by piece, and charges it to an allowance."""

    def __init__(self, allowance: MemoryAllowance) -> None:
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
    """Estimate the memory of these strings once decoded, when an escape can widen every character."""
    escaped = (each for each in strings if "\\u" in each)
    widened = sum(len(each) * (3 if "\\ud83" in each else "\\u2" in each) for each in escaped)
    return text_bytes(strings) + widened


def whole_json_text(pieces: Iterable[str], allowance: MemoryAllowance) -> str:
    """Join the pieces into one text, and refuse if it and its parsed values would exceed the allowance."""
    size = JsonSize(allowance)
    kept: list[str] = []
    length, widest = 0, 1
    for piece in pieces:
        size.add(piece)
        kept.append(piece := _with_escapes(piece) if len(piece) > _SLICE_CHARACTERS // 8 or kept else piece)
        before = length * widest
        length += len(piece)
        widest = max(widest, round((sys.getsizeof(piece) - sys.getsizeof("")) / (len(piece) + 64)))
        allowance.take(length * widest - before)
    return "".join(kept)


def _with_escapes(piece: str) -> str:
    """Write sparse non-ASCII characters as JSON escapes, since one emoji quadruples a string's memory."""
    if piece.isascii() or len(piece.encode(errors="replace")) > 1.2 * len(piece):
        return piece
    return _NOT_ASCII.sub(lambda found: json.dumps(found[0])[1:-1], piece)
