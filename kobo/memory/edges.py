"""The edges that rules and links give an item, with no model.

An edge runs from an item to a name, and a document answers to its names: its id, its title and its
record number. So the order of imports does not matter, and a new document changes no other's edges.
"""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from kobo.memory.items import Item
from kobo.memory.keywords import COMMON_WORDS

SEMANTIC, TEMPORAL, CAUSAL, ENTITY = GRAPHS = ("semantic", "temporal", "causal", "entity")
NAMED = "named"
_REFERENCE = re.compile(
    r"\]\((?P<link>[^)\s#?]{1,300})[^)\n]{0,300}\)|\[\[(?P<title>[^\]|\n]{1,200})"
    r"|\b(?i:ADR|RFC|decision record)[ #-]{0,2}(?P<number>\d{1,5})\b"
)
# The last cue before a reference, in its sentence, says what the reference is. The first listed wins a tie.
_CUES = {
    "superseded_by": r"(?:supersede|supercede|replace|obsolete|deprecate)d (?:\w+ ){0,2}by",
    "supersedes": r"super[sc]edes|replaces|obsoletes",
    "caused_by": r"caused by|because of|due to|as a result of|prompted by|follows from",
    "caused": r"led to|leads to|resulted in|caused",
    "contradicts": r"contradicts|conflicts with|contrary to",
}
_CUE = re.compile("|".join(rf"\b(?P<{name}>{cue})\b" for name, cue in _CUES.items()), re.I)
_CUE_REACH = 100
_IN_PART = re.compile(r"\b(in part|partly|partially|these|some)\b", re.I)
_DENIED = re.compile(r"\b(not|never|may|might|will|would|could) (\w+ ){0,2}$", re.I)
_CAPITALISED = r"[A-ZÀ-Þ0-9][\w'’&.-]*"
_JOINT = r" (?:(?:of|the|and|for|in|on|at|to|a|de|van|von|del|la|le|du) ){1,2}"
_RUN = re.compile(rf"(?<!\w){_CAPITALISED}(?:(?:{_JOINT}|:? ){_CAPITALISED}){{0,7}}")
_NOT_PROSE = re.compile(r"(?m)^(#+ |Date:).*")
_MAX_MENTIONS = 300


class Edge(NamedTuple):
    graph: str
    relation: str
    name: str
    # What it rests on: a link, a field, the text, the title.
    basis: str


def id_name(doc_id: str) -> str:
    return f"id:{doc_id}"


def entity_name(words: str) -> str:
    return " ".join(re.findall(r"\w+", re.sub(r"['’]s\b", "", words).casefold())).removeprefix("the ")


def edges_of(item: Item) -> set[Edge]:
    edges = {
        Edge(CAUSAL, relation, id_name(other), "field")
        for relation, ids in item.links.items()
        for other in ids
    }
    edges.add(Edge(ENTITY, NAMED, id_name(item.doc_id), "id"))
    if item.author:
        edges.add(Edge(ENTITY, "written_by", entity_name(item.author), "author"))
    edges |= {
        Edge(ENTITY, "mentions", entity_name(each), "a model's reading")
        for each in item.extracted.get("entities", [])
    }
    for cause, effect in item.extracted.get("causes", []):
        # The document explains the effect, so it answers to that name.
        edges.add(Edge(CAUSAL, "caused_by", entity_name(cause), "a model's reading"))
        edges.add(Edge(ENTITY, NAMED, entity_name(effect), "a model's reading"))
    if not item.has_prose:
        return edges
    # Without its number, or the brackets that tell it from a namesake.
    if title := entity_name(re.sub(r"^\d+[.)] +| \([^)]*\)$", "", item.title)):
        edges.add(Edge(ENTITY, NAMED, title, "title"))
    if number := re.match(r"(?i)(?:adr|rfc)?[-_ ]?(\d{1,5})[-_ ][a-z]", posixpath.basename(item.doc_id)):
        edges.add(Edge(ENTITY, NAMED, f"record:{int(number[1])}", "file name"))
    mentioned = list(dict.fromkeys(entities_in(_NOT_PROSE.sub("", item.text))))[:_MAX_MENTIONS]
    return edges | {
        *_references(item),
        *(Edge(ENTITY, "mentions", name, "text") for name in mentioned if name != title),
    }


def entities_in(text: str) -> Iterator[str]:
    """Runs of capitalised words, whole and in the parts that small words divide them into."""
    for run in _RUN.finditer(text):
        for phrase in re.split(r"(?<=\w{3})\. ", run[0]):
            parts = re.split(f"({_JOINT}|: )", phrase)
            for first in range(0, len(parts), 2):
                for last in range(first, len(parts), 2):
                    name = entity_name("".join(parts[first : last + 1]))
                    if len(name) > 2 and not name.replace(" ", "").isdigit() and name not in COMMON_WORDS:
                        yield name


def _references(item: Item) -> Iterator[Edge]:
    for found in _REFERENCE.finditer(item.text):
        if found["link"] and "://" in found["link"]:
            continue
        if found["link"]:
            name = id_name(
                posixpath.normpath(posixpath.join(posixpath.dirname(item.doc_id), unquote(found["link"])))
            )
        else:
            name = entity_name(found["title"]) if found["title"] else f"record:{int(found['number'])}"
        before = re.split(
            r"[.!?]\s|\n\s*\n|\n\s*[-*] ", item.text[max(found.start() - _CUE_REACH, 0) : found.start()]
        )[-1]
        cue = next(reversed(list(_CUE.finditer(before))), None)
        if cue is None or _DENIED.search(before[: cue.start()]):
            yield Edge(SEMANTIC, "refers_to", name, "link")
        else:
            relation = str(cue.lastgroup)
            is_partial = relation.startswith("supersede") and _IN_PART.search(before)
            yield Edge(CAUSAL, f"partly_{relation}" if is_partial else relation, name, "link")
