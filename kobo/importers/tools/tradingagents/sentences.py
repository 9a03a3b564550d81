"""Splitting a Markdown report into plain sentences, each with the context that shows who is speaking."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

# Quotation marks around a phrase. Around one word, as in Rating: "Buy", they only stress it.
_QUOTATION = re.compile(r"[\"\u201c][^\s\"\u201c\u201d]{1,80} [^\"\u201c\u201d]{1,2000}[\"\u201d]")
_LINE_MARKS = re.compile(r"^(?:[^\w\"'\u201c\u2018]|\d{1,3}[.)])+")
_LIST_MARK = re.compile(r"(?P<indent>\s*)(?:(?P<number>[*#]{0,4} ?\d{1,3}[.)])|[-+*\u2022]\s|\|)")
_BOLD_LINE = re.compile(r"\s*\*\*[^*:.]+\*\*\s*")
_LONGEST_LEAD_IN = 200
# The depth of a line that is in no list.
_UNLISTED = (-1, False)


class Sentence(NamedTuple):
    text: str
    # The heading, or the line that ends in a colon, under which it stands.
    introduction: str
    # The start of its line, and the sentence just before it there.
    opening: str
    previous: str
    is_listed: bool


class _Line(NamedTuple):
    text: str
    is_heading: bool
    # The indent of a list's item, and whether it is a bullet, which may stand unindented under a number.
    depth: tuple[int, bool]


def sentences_of(report: str, label: re.Pattern[str], value: re.Pattern[str]) -> Iterator[Sentence]:
    """Yield a report's sentences without their quotations.

    A `label` on a line of its own is joined to a `value` that opens the next line.
    """
    introduction, depth, is_first = "", _UNLISTED, True
    for line in _joined(list(_lines(report)), label, value):
        # An introduction covers the list below it, or else the one line that follows it.
        if line.depth <= depth:
            is_next = is_first and depth == _UNLISTED and (introduction.endswith(":") or not line.is_heading)
            introduction = introduction if is_next else ""
        parts = re.split(r"(?<=[.!?;]) ", line.text)
        opening = parts[0][:_LONGEST_LEAD_IN]
        for previous, part in zip(["", *parts], parts, strict=False):
            yield Sentence(part, introduction, opening, previous, line.depth != _UNLISTED)
        is_first = line.is_heading or line.text.endswith(":")
        if is_first:
            introduction, depth = parts[-1][-_LONGEST_LEAD_IN:], line.depth


def _lines(report: str) -> Iterator[_Line]:
    for line in unicodedata.normalize("NFKC", report).replace("\u2019", "'").splitlines():
        if plain := " ".join(re.sub(r"[*_`]", "", line).split()):
            text = "" if plain.startswith(">") else _LINE_MARKS.sub("", _QUOTATION.sub("(quoted).", plain))
            mark = _LIST_MARK.match(line)
            depth = (len(mark["indent"]), not mark["number"]) if mark else _UNLISTED
            yield _Line(text, plain.startswith("#") or bool(_BOLD_LINE.fullmatch(line)), depth)


def _joined(lines: list[_Line], label: re.Pattern[str], value: re.Pattern[str]) -> list[_Line]:
    joined = lines[:1]
    for line in lines[1:]:
        last = joined[-1]
        if label.fullmatch(last.text) and value.match(line.text):
            joined[-1] = last._replace(text=f"{last.text.rstrip(': ')}: {line.text}")
        else:
            joined.append(line)
    return joined
