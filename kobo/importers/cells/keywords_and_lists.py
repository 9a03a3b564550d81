"""Parsing cells that hold keywords, lists and pairs."""

from collections.abc import Callable
from typing import Any

from kobo.importers.cells.levels import read_level
from kobo.importers.files.cell_text import cell_text
from kobo.importers.files.json_rows import decode
from kobo.importers.tables.header import folded
from kobo.records.context import dimension_name, mistyped_dimension
from kobo.records.field_rules import (
    KINDS,
    ORIGINS,
    STATUSES,
    VERDICTS,
    clean_name,
    clean_options,
    clean_probabilities,
    clean_quantiles,
    clean_tags,
    clean_weights,
)
from kobo.records.refusals import BadValue, quoted
from kobo.records.written_numbers import number_in, read_amount

TRUTHS = dict.fromkeys(("yes", "y", "true", "t", "1", "1.0"), True) | dict.fromkeys(
    ("no", "n", "false", "f", "0", "0.0"), False
)
GRADES = (
    TRUTHS
    | dict.fromkeys(("correct", "right", "pass", "passed", "success"), True)
    | dict.fromkeys(("incorrect", "wrong", "fail", "failed", "failure"), False)
)


def read_boolean(text: str) -> bool:
    if text.lower() not in TRUTHS:
        raise BadValue("is neither yes nor no")
    return TRUTHS[text.lower()]


def _keyword_reader(keywords: tuple[str, ...], **synonyms: str) -> Callable[[str], str]:
    known = {folded(keyword): keyword for keyword in keywords} | synonyms

    def read(text: str) -> str:
        if folded(text) not in known:
            raise BadValue(f"is not one of {', '.join(keywords)}")
        return known[folded(text)]

    return read


read_status = _keyword_reader(
    STATUSES,
    **dict.fromkeys(("ok", "success", "completed", "done"), "answered"),
    **dict.fromkeys(("error", "errored", "timeout"), "failed"),
    abstain="abstained",
)
read_kind = _keyword_reader(KINDS, numeric="number", binary="choice", multiplechoice="choice")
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
    return clean_options([part for part in parts if part.strip()])


def read_weights(text: str) -> dict[str, float] | None:
    weights = {}
    for agent, weight in _pairs(text, "Ann=0.6|Bob=0.4").items():
        try:
            weights[agent] = read_amount(weight).fraction
        except BadValue as error:
            raise BadValue(f"has a weight for {quoted(agent)} that {error}") from None
    return clean_weights(weights) if weights else None


def read_probabilities(text: str) -> dict[str, float] | None:
    chances = _numbers(text, "A=0.7|B=0.2|C=0.1")
    return clean_probabilities(chances) if chances else None


def read_quantiles(text: str) -> dict[str, float] | None:
    values = _numbers(text, "0.1=40|0.5=50|0.9=70")
    try:
        by_level = {read_level(name): value for name, value in values.items()}
    except BadValue as error:
        raise BadValue(f"has a level that {error}") from None
    if len(by_level) < len(values):
        raise BadValue("gives a level twice")
    return clean_quantiles(by_level) if values else None


def _numbers(text: str, example: str) -> dict[str, float]:
    numbers = {}
    for name, value in _pairs(text, example).items():
        if not name or (number := number_in(value)) is None:
            raise BadValue(f"has {quoted(value)} for {quoted(name)}. Write it as {example}")
        numbers[name] = number
    return numbers


def read_context(text: str) -> dict[str, Any] | None:
    """A context's pairs: each dimension under its own name, and all others together under `tags`."""
    pairs = _pairs(text, "domain=SPY|tool=sql")
    context: dict[str, Any] = {
        dimension: clean_name(value) for name, value in pairs.items() if (dimension := dimension_name(name))
    }
    if tags := clean_tags({name: value for name, value in pairs.items() if not dimension_name(name)}):
        for name in tags:
            if meant := mistyped_dimension(name):
                raise BadValue(
                    f"names {quoted(name)}. Did you mean {meant!r}? If it is a tag, give it in `tags`"
                )
        context["tags"] = tags
    return context or None


def read_tags(text: str) -> dict[str, str] | None:
    return clean_tags(_pairs(text, "tool=sql|language=de")) or None


def _pairs(text: str, example: str) -> dict[str, str]:
    """The filled pairs of a JSON object, or of name=value joined by bars, semicolons or commas."""
    found = _json(text) if text.startswith("{") else None
    if found is None:
        joint = next((mark for mark in "|;" if mark in text), "," if text.count("=") != 1 else "|")
        pairs = [part.rpartition("=" if "=" in part else ":") for part in text.split(joint) if part.strip()]
        found = {name.strip(): value for name, _, value in pairs}
        if text.startswith("{") or "" in found or len(found) < len(pairs):
            raise BadValue(f"is neither a JSON object nor pairs such as {example}")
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
