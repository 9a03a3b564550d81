"""Reading one file as a document. HTML and PDF become Markdown, so that one set of rules splits them all."""

import io
import logging
import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import yaml

from kobo.base.clock import stamp, to_utc
from kobo.importers.cells.dates import date_order, read_moment
from kobo.importers.files.limits import MemoryAllowance
from kobo.importers.files.sheets import read_bytes
from kobo.importers.files.text_encoding import encoding_of
from kobo.records.ledger_schema import CAUSAL_FIELDS
from kobo.records.refusals import BadValue, Refusal
from kobo.records.typed_records import Fields

PROSE_SUFFIXES = (".md", ".markdown", ".mdx", ".rst", ".adoc", ".html", ".htm", ".pdf")
CODE_SUFFIXES = (
    ".py", ".js", ".jsx", ".ts", ".tsx", ".go", ".rs", ".java", ".kt", ".c", ".h", ".cpp", ".cs", ".rb",
    ".php", ".swift", ".scala", ".sh", ".sql", ".r", ".tf", ".toml", ".yaml", ".yml", ".css",
)  # fmt: skip
_FRONT_MATTER = re.compile(r"\A---\n(.*?)\n---\n", re.DOTALL)
# The estimated memory for each byte of text, each HTML tag and each character of YAML.
_TEXT_BYTES, _TAG_BYTES, _YAML_BYTES = 30, 2000, 400
_LINES_OF_HEADER = 15
_BLOCKS = ["p", "div", "section", "article", "ul", "ol", "table", "blockquote", "pre", "dl", "header"]


def read_document(path: Path) -> Fields:
    """Return a file's text and format, with any title, author, date and links that it states."""
    data, suffix = read_bytes(path), path.suffix.lower()
    if not data.strip():
        raise Refusal(f"{path} is empty.")
    if suffix == ".pdf" or data.startswith(b"%PDF-"):
        fields = _pdf(path, data)
    else:
        text = _decoded_within_limits(path, data)
        if suffix in (".html", ".htm"):
            fields = _html(text)
        elif suffix in CODE_SUFFIXES:
            fields = _playbook(path, text) or {"format": "code", "title": path.name, "text": text}
        else:
            fields = _markdown(text)
    if not fields["text"].strip():
        raise Refusal(f"{path} holds no text.")
    fields = {name: value for name, value in fields.items() if value}
    return {"title": path.stem} | {name: storable(value) for name, value in fields.items()}


def storable(value: Any) -> Any:
    """Remove NULs from a text and replace its lone surrogates, since databases refuse both."""
    return value.replace("\0", "").encode(errors="replace").decode() if isinstance(value, str) else value


def _decoded_within_limits(path: Path, data: bytes) -> str:
    (allowance := MemoryAllowance(path)).take(_TEXT_BYTES * len(data))
    text, suffix = _decoded(path, data), path.suffix.lower()
    if suffix in (".html", ".htm"):
        allowance.take(_TAG_BYTES * text.count("<"))
    if suffix in (".yaml", ".yml") and re.search(r"(?m)^playbook:", text):
        allowance.take(_YAML_BYTES * len(text))
    elif front := _FRONT_MATTER.match(text):
        allowance.take(_YAML_BYTES * front.end())
    return text


def _decoded(path: Path, data: bytes) -> str:
    text = data.decode(encoding_of(path, data)[0], "replace")
    if len(re.findall(r"[\x00-\x08\x0e-\x1a\ufffd]", text)) > len(text) / 200:
        raise Refusal(f"{path} is binary, not text. Save it as Markdown, text, HTML or PDF.")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _markdown(text: str) -> Fields:
    said: dict[str, Any] = {}
    if match := _FRONT_MATTER.match(text):
        with suppress(yaml.YAMLError, RecursionError):
            # The base loader leaves every value as text, so that an id of 0010 stays so.
            if isinstance(front := yaml.load(match[1], yaml.BaseLoader), dict):
                said, text = {str(name).lower(): value for name, value in front.items()}, text[match.end() :]
    header = "\n".join(text.split("\n", _LINES_OF_HEADER)[:_LINES_OF_HEADER])
    for name, value in re.findall(r"(?im)^[-* ]*(date|author)[* ]*:[* ]*(.{1,80})$", header):
        said.setdefault(name.lower(), value)
    if heading := re.search(r"(?m)^# +(.+)$|^(.+)\n=+ *$", header):
        said.setdefault("title", heading[1] or heading[2])
    words = {name: value.strip() for name, value in said.items() if isinstance(value, str)}
    return {
        "format": "markdown",
        "text": text,
        "title": words.get("title"),
        "author": words.get("author"),
        "created_at": _written_at(words.get("created_at") or words.get("date")),
        **{name: ids_in(said[name]) for name in CAUSAL_FIELDS if name in said},
    }


def ids_in(value: object) -> list[str]:
    return [
        each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str) and each
    ]


def _written_at(text: str | None) -> str | None:
    """Return a date as a timestamp, or None if it is ambiguous or unreadable."""
    if text and date_order(text) != "either":
        with suppress(BadValue, ValueError):
            return stamp(to_utc(read_moment(text, date_order(text) or "mdy")))
    return None


def _html(text: str) -> Fields:
    from bs4 import BeautifulSoup
    from bs4.element import NavigableString

    page = BeautifulSoup(text, "html.parser")
    title = page.title.get_text(" ", strip=True) if page.title else None
    meta = {
        str(tag.get("name") or tag.get("property")).lower(): str(tag.get("content", ""))
        for tag in page("meta")
    }
    for tag in page(["script", "style", "title", "nav", "noscript", "template", "svg"]):
        tag.extract()
    for words in page.find_all(string=True):
        if type(words) is NavigableString and not words.find_parent("pre"):
            words.replace_with(re.sub(r"\s+", " ", words))
    for link in page("a", href=True):
        link.replace_with(f"[{link.get_text(' ', strip=True)}]({link['href']})")
    marks = {f"h{level}": (f"\n\n{'#' * level} ", "\n\n") for level in range(1, 7)}
    marks |= dict.fromkeys(_BLOCKS, ("\n\n", "\n\n")) | {"pre": ("\n\n```\n", "\n```\n\n")}
    marks |= {"li": ("\n- ", ""), "tr": ("\n", ""), "br": ("\n", ""), "td": ("", " | "), "th": ("", " | ")}
    for tag in page(list(marks)):
        tag.insert(0, marks[tag.name][0])
        tag.append(marks[tag.name][1])
    fields = _markdown(re.sub(r"\n\s*\n", "\n\n", page.get_text()).strip())
    written_at = _written_at(meta.get("date") or meta.get("article:published_time"))
    stated = {"title": title, "author": meta.get("author"), "created_at": written_at}
    return fields | {name: value for name, value in stated.items() if value}


def _pdf(path: Path, data: bytes) -> Fields:
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        reader = PdfReader(io.BytesIO(data))
        if reader.is_encrypted and not reader.decrypt(""):
            raise Refusal(f"{path} is encrypted. Save a copy without its password.")
        pages = [page.extract_text().strip() for page in reader.pages]
    except Refusal:
        raise
    # pypdf raises errors of every kind on a damaged file.
    except Exception as error:
        raise Refusal(f"{path} is not a PDF that can be read: {error}.") from None
    if not any(pages):
        raise Refusal(f"{path} has no text, so it is probably scanned. Run OCR on it first.")
    text = "\n\n".join(f"## Page {number}\n\n{page}" for number, page in enumerate(pages, 1) if page)
    fields: Fields = {"format": "pdf", "text": text}
    with suppress(Exception):
        if about := reader.metadata:
            fields |= {"title": str(about.title or ""), "author": str(about.author or "")}
            written: datetime | None = about.modification_date or about.creation_date
            fields["created_at"] = written and stamp(written)
    return fields


def _playbook(path: Path, text: str) -> Fields | None:
    if path.suffix.lower() not in (".yaml", ".yml") or not re.search(r"(?m)^playbook:", text):
        return None
    try:
        book = yaml.load(text, yaml.BaseLoader)
        name, when, steps = book["playbook"], book.get("when", ""), book["steps"]
        if not isinstance(steps, list) or not all(isinstance(each, str) for each in (name, when, *steps)):
            raise TypeError
    except (yaml.YAMLError, RecursionError, KeyError, TypeError):
        raise Refusal(
            f"{path} is not a playbook: it needs `playbook: NAME` and `steps:`, a list of text."
        ) from None
    lines = [f"When: {when}"] * bool(when) + [f"{number}. {step}" for number, step in enumerate(steps, 1)]
    return {"format": "markdown", "layer": "playbook", "title": name, "text": "\n".join(lines)}
