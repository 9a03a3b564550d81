"""Splitting a document into chunks along its own structure: headings, then paragraphs, then sentences."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# About as much text as the embedding model reads.
MAX_CHARACTERS = 1200
# A shorter section, such as a status line, says little alone and is joined to its neighbour.
_MIN_CHARACTERS = 200
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=\W?[A-Z0-9])|(?<=[。！？])|\n\s*\n|\n(?=\s*[-*#] )")
_DEFINITION = re.compile(r"(?m)^(?:[\w@]+ )*?(?:def|class|function|func|fn|interface|struct) +(\w+)")


class Chunk(NamedTuple):
    heading: str
    text: str


def split_document(text: str, text_format: str) -> list[Chunk]:
    """Split text into chunks of up to about MAX_CHARACTERS. There is always at least one.

    Code is split between definitions, and a chunk's heading lists the names that it defines. Any other format
    is read as Markdown.
    """
    if text_format == "code":
        # A blank line before an unindented one ends a definition in most languages.
        pieces = _pack_blocks(re.split(r"\n\s*\n(?=\S)", text), "\n\n")
        return [Chunk(", ".join(_DEFINITION.findall(piece)[:4]), piece) for piece in pieces]
    if "\n" not in text:
        return [Chunk("", piece) for piece in _pack_blocks([text], " ")]
    chunks: list[Chunk] = []
    for heading, blocks in _sections(text):
        for number, piece in enumerate(_pack_blocks(blocks, "\n\n")):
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
    """Yield each section's path of headings, as "A > B", and its Markdown blocks.

    A top-level heading that opens the document is its title, and is left out of the paths.
    """
    lines, tokens = text.split("\n"), _parser().parse(text)
    starts = [(place, token.map[0]) for place, token in enumerate(tokens) if token.level == 0 and token.map]
    heading_path: dict[int, str] = {}
    blocks: list[str] = []
    for (place, start), end in zip(starts, [*(line for _, line in starts[1:]), len(lines)], strict=False):
        if tokens[place].type == "heading_open":
            yield " > ".join(heading_path.values()), blocks
            level, blocks = int(tokens[place].tag[1]), []
            heading_path = {depth: name for depth, name in heading_path.items() if depth < level}
            if level > 1 or place:
                heading_path[level] = tokens[place + 1].content
        else:
            blocks.append("\n".join(lines[start:end]))
    yield " > ".join(heading_path.values()), blocks


def _pack_blocks(blocks: Iterable[str], separator: str) -> list[str]:
    """Join neighbouring blocks into pieces of up to about MAX_CHARACTERS, cutting any that are too long."""
    pieces: list[str] = []
    for block in (part for each in blocks if each.strip() for part in _cut_long_block(each.strip("\n"))):
        if pieces and len(pieces[-1]) + len(block) < MAX_CHARACTERS:
            pieces[-1] += separator + block
        else:
            pieces.append(block)
    return pieces


def _cut_long_block(block: str) -> Iterator[str]:
    """Cut an overlong block into parts, ending each at a sentence if possible, else a line, else a word."""
    start = 0
    while len(block) - start > MAX_CHARACTERS:
        low, high = start + MAX_CHARACTERS // 2, start + MAX_CHARACTERS
        ends = (block.rfind(mark, low, high) + 1 for mark in (". ", "。", "\n", " "))
        end = next(filter(None, ends), high)
        yield block[start:end].strip()
        start = end
    yield block[start:].strip() if start else block
