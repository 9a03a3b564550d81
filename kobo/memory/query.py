"""Parsing a search query into its terms, the graph that suits it and any period that it names."""

import calendar
import re
from dataclasses import dataclass

import numpy as np

from kobo.base.errors import KoboError
from kobo.memory.edges import CAUSAL, ENTITY, SEMANTIC, TEMPORAL
from kobo.memory.keywords import key_words, words_of

_MAX_TERMS = 48
_CUES_BY_GRAPH = {
    CAUSAL: r"\b(why|reasons?|caused?|led to|because|consequences?|replaced?|superseded?)\b",
    TEMPORAL: r"\b(when|before|after|since|happened|history|latest|how long)\b",
    ENTITY: r"\b(who|whom|whose|which|where)\b",
}
_BROAD_WORDS = frozenset(key_words("summarise summarize summary overview themes topics gist recap"))
_VAGUE_WORDS = _BROAD_WORDS | set(
    key_words(
        "main key major give tell know knows everything team documents docs memory overall cover covered"
    )
)
_MONTHS = {
    name.lower(): number
    for names in (calendar.month_name, calendar.month_abbr)
    for number, name in enumerate(names)
    if name
}
_MONTH, _DAY = "|".join(_MONTHS), r"\d{1,2}(?!\d)"
_DATE = re.compile(
    rf"\b(?:(?P<iso>(?:19|20)\d\d-\d\d(?:-\d\d)?)|(?:(?P<day>{_DAY})(?:st|nd|rd|th)? (?:of "
    rf")?)?(?P<month>{_MONTH})\b"
    rf"(?: (?P<later_day>{_DAY})(?:st|nd|rd|th)?)?,? ?(?P<year>(?:19|20)\d\d)|(?:in|during) "
    r"(?P<lone_year>(?:19|20)\d\d))\b",
    re.I,
)
_LONE_MONTH = re.compile(rf"\b(?:in|during|of) ({'|'.join(calendar.month_name[1:])})\b(?!,? ?\d)")
# An event is often written about some days later, so a named period is extended by this much.
_REPORTING_DELAY = np.timedelta64(7, "D")


@dataclass(frozen=True)
class Query:
    text: str
    terms: list[str]
    # The graph that best suits the query, such as the causal graph for "why".
    graph: str
    # Whether it asks for an overview of everything, and names no topic.
    is_broad: bool

    def in_period(self, moments: np.ndarray) -> np.ndarray | None:
        """Return a mask of the moments in a period that the query names, or None if it names no period."""
        if spans := [span for match in _DATE.finditer(self.text) if (span := _span(match))]:
            return np.any(
                [(start <= moments) & (moments < end + _REPORTING_DELAY) for start, end in spans], axis=0
            )
        if month := _LONE_MONTH.search(self.text):
            return moments.astype("datetime64[M]").astype(int) % 12 + 1 == _MONTHS[month[1].lower()]
        return None


def read_query(text: str) -> Query:
    if not isinstance(text, str) or not text.strip():
        raise KoboError("The query is empty.")
    text = text.replace("\0", " ").encode(errors="replace").decode()
    terms = list(dict.fromkeys(key_words(text) or words_of(text)))[:_MAX_TERMS]
    graph = next((graph for graph, cue in _CUES_BY_GRAPH.items() if re.search(cue, text, re.I)), SEMANTIC)
    is_broad = bool(_BROAD_WORDS.intersection(terms)) and _VAGUE_WORDS.issuperset(terms)
    return Query(text, terms, graph, is_broad)


def _span(match: re.Match[str]) -> tuple[np.datetime64, np.datetime64] | None:
    """Return the start and end of the day, month or year that was matched, or None if it is not a date."""
    day = match["day"] or match["later_day"]
    named = match["month"] and f"{match['year']}-{_MONTHS[match['month'].lower()]:02}" + (
        f"-{int(day):02}" if day else ""
    )
    try:
        start = np.datetime64(match["iso"] or named or match["lone_year"])
    except ValueError:
        return None
    return start, (start.astype(int) + 1).astype(start.dtype)
