"""Cells that hold text: names, keywords, lists and pairs."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

from kobo.importers.cells.numbers import read_amount
from kobo.importers.files.cell_text import cell_text
from kobo.importers.files.json_rows import decode
from kobo.importers.findings import BadCell, quoted
from kobo.importers.tables.header import folded
from kobo.records.context import MAX_TAGS, dimension_name, mistyped_dimension, tag_name
from kobo.records.record_types import ORIGINS, STATUSES, UNATTRIBUTED, VERDICTS

TRUTHS = dict.fromkeys(("yes", "y", "true", "t", "1", "1.0"), True) | dict.fromkeys(
    ("no", "n", "false", "f", "0", "0.0"), False
)
GRADES = (
    TRUTHS
    | dict.fromkeys(("correct", "right", "pass", "passed", "success"), True)
    | dict.fromkeys(("incorrect", "wrong", "fail", "failed", "failure"), False)
)
# NUL cannot be stored by every database, and half a surrogate pair by any.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
# Text copied from a web page or a terminal carries these, and they would split one agent into two.
_INVISIBLE = re.compile("[\u200b\ufeff]|\x1b\\[[0-9;]*m")


def read_prose(text: str) -> str:
    if _UNSTORABLE.search(text):
        raise BadCell("holds a character that is not text")
    return unicodedata.normalize("NFC", text)


def read_name(text: str) -> str:
    if text.isascii() and text.isprintable():
        return text
    name = _INVISIBLE.sub("", read_prose(text)).replace("\xa0", " ").strip()
    if not name:
        raise BadCell("has no visible character")
    return name


def read_sample(text: str) -> str:
    """pandas saves 2 as 2.0 once a column has a gap."""
    return re.sub(r"^(\d+)\.0+$", r"\1", read_name(text))


def read_agent(text: str) -> str:
    name = read_name(text)
    if name.casefold() == UNATTRIBUTED:
        raise BadCell("is kept for the pnl that no agent earned. Give the agent another name")
    return name


def read_symbol(text: str) -> str:
    return read_name(text).upper()


def read_boolean(text: str) -> bool:
    if text.lower() not in TRUTHS:
        raise BadCell("is neither yes nor no")
    return TRUTHS[text.lower()]


def _keyword_reader(keywords: tuple[str, ...], **synonyms: str) -> Callable[[str], str]:
    known = {folded(keyword): keyword for keyword in keywords} | synonyms

    def read(text: str) -> str:
        if folded(text) not in known:
            raise BadCell(f"is not one of {', '.join(keywords)}")
        return known[folded(text)]

    return read


read_status = _keyword_reader(
    STATUSES,
    **dict.fromkeys(("ok", "success", "completed", "done"), "answered"),
    **dict.fromkeys(("error", "errored", "timeout"), "failed"),
    abstain="abstained",
)
read_origin = _keyword_reader(ORIGINS)
read_verdict = _keyword_reader(
    VERDICTS,
    approve="approved",
    accepted="approved",
    minor="minor_revision",
    major="major_revision",
    reject="rejected",
    override="overridden",
)


def read_options(text: str) -> list[str] | None:
    listed = _json(text) if text.startswith("[") else None
    if listed == []:
        return None
    parts = map(cell_text, listed) if isinstance(listed, list) else text.split("|")
    options = [read_name(part.strip()) for part in parts if part.strip()]
    if len(options) < 2:
        raise BadCell("is not two or more options. Write them as A|B|C")
    if len({option.casefold() for option in options}) < len(options):
        raise BadCell("names an option twice")
    return options


def read_weights(text: str) -> dict[str, float] | None:
    weights = {}
    for agent, weight in _pairs(text, "Ann=0.6|Bob=0.4").items():
        try:
            weights[read_agent(agent)] = read_amount(weight).fraction
        except BadCell as error:
            raise BadCell(f"has a weight for {quoted(agent)} that {error}") from None
    if any(weight < 0 for weight in weights.values()):
        raise BadCell("has a negative weight")
    if weights and not any(weights.values()):
        raise BadCell("gives no agent a weight above zero")
    return weights or None


def read_context(text: str) -> dict[str, Any] | None:
    """Each dimension under its name, and everything else under `tags`."""
    pairs = _pairs(text, "domain=SPY|tool=sql")
    context: dict[str, Any] = {
        dimension: read_name(value) for name, value in pairs.items() if (dimension := dimension_name(name))
    }
    if tags := _as_tags({name: value for name, value in pairs.items() if not dimension_name(name)}):
        for name in tags:
            if meant := mistyped_dimension(name):
                raise BadCell(
                    f"names {quoted(name)}. Did you mean {meant!r}? If it is a tag, give it in `tags`"
                )
        context["tags"] = tags
    return context or None


def read_tags(text: str) -> dict[str, str] | None:
    return _as_tags(_pairs(text, "tool=sql|language=de")) or None


def _as_tags(pairs: dict[str, str]) -> dict[str, str]:
    if len(pairs) > MAX_TAGS:
        raise BadCell(f"has more than the limit of {MAX_TAGS} tags")
    tags = {}
    for name, value in sorted(pairs.items()):
        if not (tag := tag_name(read_name(name))):
            raise BadCell(f"names {quoted(name)}, which cannot be a tag")
        tags[tag] = read_name(value)
    return tags


def _pairs(text: str, example: str) -> dict[str, str]:
    """The filled pairs of a JSON object, or of name=value joined by bars, semicolons or commas."""
    found = _json(text) if text.startswith("{") else None
    if found is None:
        joint = next((mark for mark in "|;" if mark in text), "," if text.count("=") != 1 else "|")
        pairs = [part.rpartition("=" if "=" in part else ":") for part in text.split(joint) if part.strip()]
        found = {name.strip(): value for name, _, value in pairs}
        if text.startswith("{") or "" in found or len(found) < len(pairs):
            raise BadCell(f"is neither a JSON object nor pairs such as {example}")
    texts = {name.strip(): cell_text(value).strip() for name, value in found.items()}
    return {name: value for name, value in texts.items() if value}


def _json(text: str) -> Any:
    # The second spelling is how pandas writes a list or a dict to CSV.
    for spelling in (text, text.replace("'", '"')):
        try:
            return decode(spelling)
        except (ValueError, RecursionError):
            continue
    return None
