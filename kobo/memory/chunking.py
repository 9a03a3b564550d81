"""Splitting a document along its own structure: headings, then paragraphs, then sentences."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# About what the embedding model reads.
MAX_CHARACTERS = 1200
# A section this short, such as a status, says little alone.
_MIN_CHARACTERS = 200
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=\W?[A-Z0-9])|(?<=[。！？])|\n\s*\n|\n(?=\s*[-*#] )")
_DEFINITION = re.compile(r"(?m)^(?:[\w@]+ )*?(?:def|class|function|func|fn|interface|struct) +(\w+)")


class Chunk(NamedTuple):
    heading: str
    text: str


def split_document(text: str, text_format: str) -> list[Chunk]:
    if text_format == "code":
        # A blank line before an unindented one ends a definition in most languages.
        pieces = _packed(re.split(r"\n\s*\n(?=\S)", text), "\n\n")
        return [Chunk(", ".join(_DEFINITION.findall(piece)[:4]), piece) for piece in pieces]
    if "\n" not in text:
        return [Chunk("", piece) for piece in _packed([text], " ")]
    chunks: list[Chunk] = []
    for heading, blocks in _sections(text):
        for number, piece in enumerate(_packed(blocks, "\n\n")):
            last = chunks[-1] if chunks and text_format != "pdf" else None
            if (
                last
                and min(len(last.text), len(piece)) < _MIN_CHARACTERS
                and len(last.text + piece) < MAX_CHARACTERS
            ):
                own_heading = "" if number else f"## {heading.rpartition(' > ')[2]}\n\n"
                chunks[-1] = Chunk(last.heading, f"{last.text}\n\n{own_heading}{piece}")
            else:
                chunks.append(Chunk(heading, piece))
    return chunks or [Chunk("", text.strip()[:MAX_CHARACTERS])]


def sentences(text: str) -> list[str]:
    return [each.strip() for each in _SENTENCE_END.split(text) if each.strip()]


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt().disable("inline")


def _sections(text: str) -> Iterator[tuple[str, list[str]]]:
    """Each run of blocks under its trail of headings. The top heading is the title, and is left out."""
    lines, tokens = text.split("\n"), _parser().parse(text)
    starts = [(place, token.map[0]) for place, token in enumerate(tokens) if token.level == 0 and token.map]
    trail: dict[int, str] = {}
    blocks: list[str] = []
    for (place, start), end in zip(starts, [*(line for _, line in starts[1:]), len(lines)], strict=False):
        if tokens[place].type == "heading_open":
            yield " > ".join(trail.values()), blocks
            level, blocks = int(tokens[place].tag[1]), []
            trail = {depth: name for depth, name in trail.items() if depth < level}
            if level > 1 or place:
                trail[level] = tokens[place + 1].content
        else:
            blocks.append("\n".join(lines[start:end]))
    yield " > ".join(trail.values()), blocks


def _packed(blocks: Iterable[str], joint: str) -> list[str]:
    pieces: list[str] = []
    for block in (part for each in blocks if each.strip() for part in _cut(each.strip("\n"))):
        if pieces and len(pieces[-1]) + len(block) < MAX_CHARACTERS:
            pieces[-1] += joint + block
        else:
            pieces.append(block)
    return pieces


def _cut(block: str) -> Iterator[str]:
    """An overlong block in parts that end at a sentence, else a line, else a word."""
    start = 0
    while len(block) - start > MAX_CHARACTERS:
        low, high = start + MAX_CHARACTERS // 2, start + MAX_CHARACTERS
        ends = (block.rfind(mark, low, high) + 1 for mark in (". ", "。", "\n", " "))
        end = next(filter(None, ends), high)
        yield block[start:end].strip()
        start = end
    yield block[start:].strip() if start else block
