"""The rating that a TradingAgents report gives as its own, as opposed to one that it quotes or rejects.

Reports discuss other people's ratings all the time. So only a few forms of words count, and a report
that uses none of them, or contradicts itself, has no rating.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

_pattern = partial(re.compile, flags=re.I)

_SIDES = "buy|sell|hold|overweight|underweight"
# Not "buy-side", "hold off", or a list of the choices.
_SIDE = (
    rf"(?:strong )?(?P<side>{_SIDES})(?:ing)?\b"
    rf"(?!-\w| (?:off|back|side)\b|\W{{0,3}}(?:/|or\b)|\W{{1,3}}(?:{_SIDES})\W{{1,3}}(?:or|{_SIDES})\b)"
)
_OWN = r"(?:(?:my|our|your|the|final|overall|clear|investment|trade|trading|portfolio|manager(?:'s)?) ){0,4}"
_LABEL = rf"{_OWN}(?P<label>rating|recommendation|decision|verdict|transaction proposal)"
_LABELLED = _pattern(
    rf"(?:(?:therefore|thus|so|hence|in conclusion),? )?{_LABEL}(?: \w{{2,3}} \S+| \(.{{1,20}}\))?"
    rf"(?: is(?: to| an?)? |\W{{0,2}}[:|\u2013\u2014-]\W{{0,4}}){_SIDE}"
)
_LABEL_ALONE = _pattern(rf"{_LABEL}\W*")
_IN_PROSE = _pattern(
    r"\b(?:(?:I|we)(?: \w+ly| therefore)? recommend"
    r"|(?:my|our)(?: final| overall)? (?:recommendation|decision|rating|transaction proposal)(?: is|:)"
    r"|(?:I stand by|I concur with|I am inclined to make|leads(?: me| us)? to) (?:the|a) "
    rf"(?:recommendation|decision))(?: to| an?)? {_SIDE}"
)

_OTHERS = _pattern(
    r"\b(?:analysts?|traders?|brokers?|brokerages?|banks?|consensus|street|bulls?|bears?|researchers?"
    r"|research manager|aggressive|conservative|risky|upgrade[sd]?|downgrade[sd]?|ratings|scenarios?)\b"
)
_REPORTED = _pattern(
    r"\b(?:says?|said|wr[io]tes?|argue[sd]|state[sd]|propose[sd]|recommend(?:s|ed)|conclude[sd]|according"
    r"|previous(?:ly)?|prior|earlier|original(?:ly)?|last (?:week|month|time)|if|unless|example)\b"
)
_DOUBTED = _pattern(r"\b(?:not|never|nor|neither|cannot|would|could|should|might|were|when|once)\b|n't\b")
_FIRST_PERSON = _pattern(r"\b(?:I|my|we|our)\b")
_DISOWNED = _pattern(
    r"^\W*(?:per|from|by|according|says|was|would|(?:only )?if|unless|is (?:not|wrong|premature|un\w+))\b"
    r"|^\W*(?:the )?(?:consensus|trader|broker|analyst|rejected|overruled)|^\W*\?"
    r"|\b(?:which|but) (?:I|we) (?:\w+ )?(?:reject|overrule|override|disagree|do not|don't|cannot)"
)
_REBUTTAL = _pattern(
    r"(?:but |however,? )?(?:I|we) (?:\w+ )?(?:disagree|reject|overrule|override|(?:do not|don't) agree)"
    r"(?: with)?(?: (?:this|that|it)\b|\s*[.,:;!]|$)"
)

# Quotation marks around a phrase. Around one word, as in Rating: "Buy", they only stress it.
_QUOTATION = re.compile(r"[\"\u201c][^\s\"\u201c\u201d]{1,80} [^\"\u201c\u201d]{1,2000}[\"\u201d]")
_LINE_MARKS = re.compile(r"^(?:[^\w\"'\u201c\u2018]|\d+[.)])+")


class _Sentence(NamedTuple):
    text: str
    # What stands before it on its line, and the heading or line with a colon that introduces it.
    lead_in: str
    is_listed: bool


def own_rating(report: str, agent: str) -> str | None:
    """One of buy, overweight, hold, underweight and sell, or None where the report leaves it in doubt."""
    sides: defaultdict[str, set[str]] = defaultdict(set)
    sentences = list(_sentences(report))
    for number, sentence in enumerate(sentences):
        found = _LABELLED.match(sentence.text) or _IN_PROSE.search(sentence.text)
        if not found or _DISOWNED.search(sentence.text[found.end() :]):
            continue
        form = found.groupdict().get("label", "prose").lower()
        if form == "rating" and number == 0:
            # The tool itself opens a decision with this line, so nothing later can outweigh it.
            return found["side"].lower()
        is_rebutted = any(_REBUTTAL.match(each.text) for each in sentences[number + 1 : number + 2])
        if not is_rebutted and _is_own(sentence, found.start(), form, agent):
            sides[form if form in ("prose", "transaction proposal") else "label"].add(found["side"].lower())
    # The tool asks analysts and the trader for a proposal. In a manager's report it may be an echo of theirs.
    forms = ["label", "prose", "transaction proposal"]
    if not agent.endswith("manager"):
        forms = ["transaction proposal", "label", "prose"]
    stated = next((sides[form] for form in forms if sides[form]), set())
    return stated.pop() if len(stated) == 1 else None


def _is_own(sentence: _Sentence, start: int, form: str, agent: str) -> bool:
    before = sentence.text[:start]
    if _REPORTED.search(before) or _DOUBTED.search(before):
        return False
    if before.rstrip().endswith((":", "'", "\u2018")) and not _LABEL_ALONE.fullmatch(before):
        return False
    # In the news and in lists, a bare "Rating" is nearly always a broker's.
    is_bare = form == "rating" and not _FIRST_PERSON.match(sentence.text)
    if is_bare and agent.endswith("analyst"):
        return False
    if sentence.is_listed and form != "transaction proposal" and agent == "news_analyst":
        return False
    lead_in = sentence.lead_in.lower().replace(agent.replace("_", " "), "")
    if _REPORTED.search(lead_in):
        return False
    return not _OTHERS.search(lead_in) or bool(_FIRST_PERSON.search(lead_in))


def _sentences(report: str) -> Iterator[_Sentence]:
    """The report's sentences, without Markdown and without what it quotes."""
    plain = re.sub(r"[*_`]", "", unicodedata.normalize("NFKC", report)).replace("\u2019", "'")
    introduction = label = ""
    for line in filter(None, (" ".join(each.split()) for each in plain.splitlines())):
        text = "" if line.startswith(">") else _LINE_MARKS.sub("", _QUOTATION.sub("(quoted).", line))
        is_listed = line.startswith(("-", "+", "|", "\u2022"))
        if _LABEL_ALONE.fullmatch(text):
            # A heading of its own, with the side on the next line.
            label = text.rstrip(": ") + ": "
            introduction = "" if line.startswith("#") else introduction
            continue
        is_heading = line.startswith("#")
        lead_in = "" if is_heading and not introduction.endswith(":") else introduction
        text = label + text if re.match(_SIDE, text, re.I) else text
        parts = re.split(r"(?<=[.!?;]) ", text)
        for previous, part in zip(["", *parts], parts, strict=False):
            # Only a label leans on the sentence before it: "Jefferies upgraded. Rating: Buy."
            leans = part.lower().startswith(("rating", "recommendation"))
            yield _Sentence(part, f"{lead_in} {previous}" if leans else lead_in, is_listed)
        label = ""
        if is_heading or text.endswith(":"):
            introduction = parts[-1][-200:]
        elif not is_listed:
            introduction = ""
