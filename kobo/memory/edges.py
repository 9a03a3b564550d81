"""Finding an item's edges in the knowledge graph from its links, fields and text. No model is called here.

An edge points from an item to a name, not to another item. Each document also has `named` edges for the names
that it goes by: its id, its title and its record number, as in "ADR 12". Names are matched at search time, so
the order of imports does not matter and a new document changes no other's edges.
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
# The last of these phrases before a reference, in the same sentence, gives the relation. If two match at the
# same place, the one listed first wins.
_CUES = {
    "superseded_by": r"(?:supersede|supercede|replace|obsolete|deprecate)d (?:\w+ ){0,2}by",
    "supersedes": r"super[sc]edes|replaces|obsoletes",
    "caused_by": r"caused by|because of|due to|as a result of|prompted by|follows from",
    "caused": r"led to|leads to|resulted in|caused",
    "contradicts": r"contradicts|conflicts with|contrary to",
}
_CUE = re.compile("|".join(rf"\b(?P<{name}>{cue})\b" for name, cue in _CUES.items()), re.I)
_CUE_WINDOW_CHARACTERS = 100
_IN_PART = re.compile(r"\b(in part|partly|partially|these|some)\b", re.I)
_NEGATED_OR_HYPOTHETICAL = re.compile(r"\b(not|never|may|might|will|would|could) (\w+ ){0,2}$", re.I)
_CAPITALISED = r"[A-ZÀ-Þ0-9][\w'’&.-]*"
_LINKING_WORDS = r" (?:(?:of|the|and|for|in|on|at|to|a|de|van|von|del|la|le|du) ){1,2}"
_CAPITALISED_RUN = re.compile(rf"(?<!\w){_CAPITALISED}(?:(?:{_LINKING_WORDS}|:? ){_CAPITALISED}){{0,7}}")
_NOT_PROSE = re.compile(r"(?m)^(#+ |Date:).*")
_MAX_MENTIONS = 300


class Edge(NamedTuple):
    """A relation from an item to a name, in one of the four GRAPHS."""

    graph: str
    relation: str
    name: str
    # Where the edge was found, such as in a link, a field, the text or the title.
    basis: str


def id_name(doc_id: str) -> str:
    """Return the name by which edges point to the document with this id."""
    return f"id:{doc_id}"


def entity_name(words: str) -> str:
    """Normalise a name for matching: lower case, with no punctuation, possessive or leading "the"."""
    return " ".join(re.findall(r"\w+", re.sub(r"['’]s\b", "", words).casefold())).removeprefix("the ")


def edges_of(item: Item) -> set[Edge]:
    """Return all of an item's edges, including any that a model extracted from it earlier."""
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
        # The document explains the effect, so a search for the effect's name should find it.
        edges.add(Edge(CAUSAL, "caused_by", entity_name(cause), "a model's reading"))
        edges.add(Edge(ENTITY, NAMED, entity_name(effect), "a model's reading"))
    if not item.has_prose:
        return edges
    # Drop a leading number, and a trailing note in brackets, as in "Mercury (planet)".
    if title := entity_name(re.sub(r"^\d+[.)] +| \([^)]*\)$", "", item.title)):
        edges.add(Edge(ENTITY, NAMED, title, "title"))
    if number := re.match(r"(?i)(?:adr|rfc)?[-_ ]?(\d{1,5})[-_ ][a-z]", posixpath.basename(item.doc_id)):
        edges.add(Edge(ENTITY, NAMED, f"record:{int(number[1])}", "file name"))
    mentioned = list(dict.fromkeys(entities_in(_NOT_PROSE.sub("", item.text))))[:_MAX_MENTIONS]
    return edges | {
        *_reference_edges(item),
        *(Edge(ENTITY, "mentions", name, "text") for name in mentioned if name != title),
    }


def entities_in(text: str) -> Iterator[str]:
    """Yield the likely names in a text, which are runs of capitalised words.

    A run with small words inside is yielded whole and in parts: "Bank of England" also gives "bank" and
    "england".
    """
    for run in _CAPITALISED_RUN.finditer(text):
        for phrase in re.split(r"(?<=\w{3})\. ", run[0]):
            parts = re.split(f"({_LINKING_WORDS}|: )", phrase)
            for first in range(0, len(parts), 2):
                for last in range(first, len(parts), 2):
                    name = entity_name("".join(parts[first : last + 1]))
                    if len(name) > 2 and not name.replace(" ", "").isdigit() and name not in COMMON_WORDS:
                        yield name


def _reference_edges(item: Item) -> Iterator[Edge]:
    """Yield an edge for each Markdown link, wiki link and mention of a numbered record in the text."""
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
            r"[.!?]\s|\n\s*\n|\n\s*[-*] ",
            item.text[max(found.start() - _CUE_WINDOW_CHARACTERS, 0) : found.start()],
        )[-1]
        cue = next(reversed(list(_CUE.finditer(before))), None)
        if cue is None or _NEGATED_OR_HYPOTHETICAL.search(before[: cue.start()]):
            yield Edge(SEMANTIC, "refers_to", name, "link")
        else:
            relation = str(cue.lastgroup)
            is_partial = relation.startswith("supersede") and _IN_PART.search(before)
            yield Edge(CAUSAL, f"partly_{relation}" if is_partial else relation, name, "link")
