"""Guessing a file's encoding, and decoding it piece by piece, as its text can take four times its size."""

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from kobo.records.limits import MAX_ROW_CHARACTERS, TOO_LONG
from kobo.records.refusals import Refusal

_PIECE_BYTES = 2**20
# ISO 2022 would misread valid UTF-8 that holds escape codes, and Big5 fits too many Western accents.
_NEVER_GUESSED = ("iso2022_jp_2", "iso2022_jp_2004", "iso2022_jp_ext", "big5hkscs")
# Valid UTF-8 proves itself, and chardet gives the other names only to a file with a byte-order mark.
_NO_GUESS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32")


@dataclass(frozen=True)
class EncodedText:
    path: Path
    data: bytes
    encoding: str
    errors: str = "strict"

    def pieces(self) -> Iterator[str]:
        """Yield the text a megabyte at a time, and refuse bytes that do not fit the encoding."""
        end = 0
        try:
            # Unlike the decoder, this refuses codecs that are not for text, such as zlib.
            "a".encode(self.encoding)
            decoder = codecs.getincrementaldecoder(self.encoding)(self.errors)
            for start in range(0, len(self.data), _PIECE_BYTES):
                end = min(start + _PIECE_BYTES, len(self.data))
                piece = decoder.decode(self.data[start:end], final=end == len(self.data))
                yield piece if start else piece.removeprefix("\ufeff")
        except (LookupError, UnicodeError) as error:
            fault = str(error)
            if isinstance(error, UnicodeDecodeError):
                fault = f"{error.reason} at byte {end - len(error.object) + error.start:,}"
            raise Refusal(
                f"Cannot read {self.path} as {self.encoding}: {fault}. Name another with --encoding."
            ) from None

    def lines(self) -> Iterator[str]:
        """Yield each line, and refuse one that exceeds the length limit before reading all of it."""
        for number, line in enumerate(self.bounded_lines(), 1):
            if len(line) > MAX_ROW_CHARACTERS and len(line.rstrip("\r\n")) > MAX_ROW_CHARACTERS:
                raise Refusal(f"{self.path}, line {number} {TOO_LONG}.")
            yield line

    def bounded_lines(self, breaks: str = "") -> Iterator[str]:
        """Yield each line, splitting one that exceeds the length limit into parts.

        Only the last part of such a line ends in a line break. `breaks` is `open`'s `newline` argument.
        """
        file = io.TextIOWrapper(io.BytesIO(self.data), self.encoding, self.errors, newline=breaks)
        read = partial(file.readline, MAX_ROW_CHARACTERS + 3)
        if first := read().removeprefix("\ufeff"):
            yield first
        yield from iter(read, "")

    def has_an_object_on_each_line(self, breaks: str = "") -> bool:
        """Return whether this looks like JSON Lines: the first line is an object, and another follows."""
        parts = (each for each in self.bounded_lines(breaks) if each.strip() and not each.startswith("```"))
        last = next(parts, "")
        if not last.lstrip().startswith("{"):
            return False
        while last and not last.endswith(("\n", "\r")):
            last = next(parts, "")
        return last.rstrip().endswith("}") and any(parts)


def encoding_of(path: Path, data: bytes) -> tuple[str, str | None]:
    """Return the encoding of a file's bytes, and a notice for the user if that is a guess."""
    import chardet

    found = chardet.detect(
        data,
        max_bytes=max(len(data), 1),
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        exclude_encodings=_NEVER_GUESSED,
        compat_names=False,
    )
    # chardet names no encoding for text with many control characters, such as a terminal's colour codes.
    encoding = found["encoding"] or "utf-8"
    return encoding, _notice_of_guess(EncodedText(path, data, encoding, "replace"))


def _notice_of_guess(text: EncodedText) -> str | None:
    """Name a guessed encoding, with the first word that depends on it, so that the user can check it."""
    if text.encoding in _NO_GUESS or (text.data.isascii() and b"\0" not in text.data):
        return None
    piece = next((each for each in text.pieces() if not each.isascii()), "")
    example = re.search(r"\w{0,20}[^\x00-\x7f]\w{0,20}", piece)
    shown = f", which gives {example[0]!r}" if example else ""
    return f"Not UTF-8, so read as {text.encoding}{shown}. If that is wrong, pass --encoding."
