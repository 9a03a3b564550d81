"""The rating that a TradingAgents report gives as its own, as opposed to one that it quotes or rejects.

Reports discuss other people's ratings all the time. So only a few forms of words count, and a report
that uses none of them, or contradicts itself, has no rating.
"""

import re
from collections import defaultdict
from functools import partial
from itertools import pairwise

from kobo.importers.tools.tradingagents.sentences import Sentence, sentences_of

_pattern = partial(re.compile, flags=re.I)

_SIDES = "buy|sell|hold|overweight|underweight"
# Not "buy-side", "hold off", a trade in options, or a list of the choices.
_SIDE = (
    rf"(?:strong )?(?P<side>{_SIDES})(?:ing)?\b"
    r"(?!-\w| (?:off|back|side|(?:protective |covered )?(?:puts|calls|(?:put|call) options))\b"
    rf"|\W{{0,3}}(?:/|or\b)|\W{{1,3}}(?:{_SIDES})\W{{1,3}}(?:or|{_SIDES})\b)"
)
_SIDE_ALONE = _pattern(_SIDE)
_OWN = r"(?:(?:my|our|your|the|final|overall|clear|investment|trade|trading|portfolio|manager(?:'s)?) ){0,4}"
_LABEL = rf"{_OWN}(?P<label>rating|recommendation|recommended action|decision|verdict|transaction proposal)"
_LINK = r"(?: is(?: to| an?)?:? |\W{0,2}[:|\u2013\u2014-]\W{0,4})"
_LABELLED = _pattern(rf"{_LABEL}(?: \w{{2,3}} \S+| \(.{{1,20}}\))?{_LINK}{_SIDE}")
_LABEL_ALONE = _pattern(rf"{_LABEL}\W*")
# A clause that leads to the writer's conclusion, whoever it names on the way.
_CONCLUDING = (
    r"(?:(?:given|after|having|based on|considering|weighing|in (?:light|view) of)\b.{1,300}?,"
    r"|(?:therefore|thus|so|hence|overall|on balance|in (?:conclusion|summary)),?) "
)
_CONCLUDED = _pattern(_CONCLUDING + _LABELLED.pattern)
_IN_PROSE = _pattern(
    r"\b(?:(?:I|we)(?: \w+ly| therefore)? (?:recommend(?: that (?:we|you))?|rate (?:the \w+|\S+)(?: as)?)"
    r"|(?:my|our)(?: final| overall)? (?:recommendation|decision|rating|call|transaction proposal)(?: is|:)"
    r"|(?:I stand by|I concur with|I am inclined to make|leads(?: me| us)? to) (?:the|a) "
    rf"(?:recommendation|decision))(?: to| an?)? {_SIDE}"
)
# What follows the side in the tool's structured plan.
_RATIONALE = _pattern("rationale:")

_OTHERS = _pattern(
    r"\b(?:analysts?|traders?|brokers?|brokerages?|banks?|consensus|street|bulls?|bears?|researchers?"
    r"|research manager|aggressive|conservative|risky|upgrade[sd]?|downgrade[sd]?|ratings|scenarios?)\b"
)
_SPEAKER = _pattern(rf"(?:\w+ ){{0,2}}{_OTHERS.pattern}:")
_REPORTED = _pattern(
    r"\b(?:says?|said|wr[io]tes?|argue[sd]|state[sd]|propose[sd]|recommend(?:s|ed)|conclude[sd]|according"
    r"|previous(?:ly)?|prior|earlier|original(?:ly)?|last (?:week|month|time)|example)\b"
)
_CONDITION = _pattern(r"\b(?:if|unless)\b")
_DOUBTED = _pattern(r"\b(?:not|never|nor|neither|cannot|would|could|should|might|were|when|once)\b|n't\b")
# The writer's own words resume after a concession, or with a consequence.
_ASIDE = _pattern(r"^(?:although|though|while|despite)\b.*, $|^.*[,;] (?:so|but|yet|therefore,?) $")
_FIRST_PERSON = _pattern(r"\b(?:I|my|we|our)\b")
_OWN_HEADING = _pattern(rf"{_LABEL} (?:after|following|based on|on|for)\b|{_CONCLUDING}")
_DISOWNED = _pattern(
    r"^\W*(?:per|from|by|according|says|was|would|(?:only )?if|unless|is (?:not|wrong|premature|un\w+))\b"
    r"|^\W*(?:the )?(?:consensus|trader|broker|analyst|rejected|overruled)|^\W*\?"
    r"|\b(?:which|but) (?:I|we) (?:\w+ )?(?:reject|overrule|override|disagree|do not|don't|cannot)"
)
# A source and its date, as in "(Northbank, 3 March)".
_CITED = re.compile(r" \([A-Z][\w .&]{2,30}, (?:\d{1,2} [A-Z][a-z]{2}|[A-Z][a-z]{2,8}\.? \d)")
_REBUTTAL = _pattern(
    r"(?:but |however,? )?(?:I|we) (?:\w+ )?(?:disagree|reject|overrule|override|(?:do not|don't) agree)"
    r"(?: with)?(?: (?:this|that|it)(?: (?:call|plan|proposal|rating|recommendation|view))?)?"
    r"(?:\s*[.,:;!]| because\b|$)"
)
_PROPOSAL, _PROSE = "transaction proposal", "prose"


def own_rating(report: str, agent: str) -> str | None:
    """Return the report's own rating (buy, overweight, hold, underweight or sell), or None if unclear."""
    sides: defaultdict[str, set[str]] = defaultdict(set)
    sentences = [*sentences_of(report, _LABEL_ALONE, _SIDE_ALONE), Sentence("", "", "", "", False)]
    for number, (sentence, following) in enumerate(pairwise(sentences)):
        text = sentence.text
        found = _LABELLED.match(text) or _CONCLUDED.match(text) or _IN_PROSE.search(text)
        if not found or _DISOWNED.search(rest := text[found.end() :]) or _CITED.match(rest):
            continue
        form, side = found.groupdict().get("label", _PROSE).lower(), found["side"].lower()
        is_rebutted = _REBUTTAL.match(following.text)
        # The tool itself opens a decision or a plan this way, so nothing later can outweigh it.
        is_structured = number == 0 and (form == "rating" or _RATIONALE.match(following.text))
        if is_structured and found.re is _LABELLED and not (is_rebutted and agent.endswith("analyst")):
            return side
        if not is_rebutted and _is_own(sentence, text[: found.start()], form, agent):
            sides[form if form in (_PROSE, _PROPOSAL) else "label"].add(side)
    # The tool asks analysts and the trader for a proposal. In a manager's report it may be an echo of theirs.
    forms = ["label", _PROSE, _PROPOSAL] if agent.endswith("manager") else [_PROPOSAL, "label", _PROSE]
    stated = next((sides[form] for form in forms if sides[form]), set())
    return stated.pop() if len(stated) == 1 else None


def _is_own(sentence: Sentence, before: str, form: str, agent: str) -> bool:
    """Return whether a rating is the writer's own, and not reported, conditional or negated."""
    before = _ASIDE.sub("", before)
    if _REPORTED.search(before) or _CONDITION.search(before) or _DOUBTED.search(before):
        return False
    if before.rstrip().endswith((":", "'", "\u2018")) and not _LABEL_ALONE.fullmatch(before):
        return False
    # In the news and in lists, a bare "Rating" is nearly always a broker's.
    if form == "rating" and agent.endswith("analyst") and not _FIRST_PERSON.match(sentence.text):
        return False
    if sentence.is_listed and form != _PROPOSAL and agent == "news_analyst":
        return False
    if _SPEAKER.match(_without_name(sentence.opening, agent)):
        return False
    # Only a bare label depends on the sentence before it, as in "Northbank upgraded. Rating: Buy."
    leans = sentence.text.lower().startswith(("rating", "recommendation"))
    lead_ins = [sentence.introduction, sentence.previous if leans else ""]
    return not any(_is_attributed_elsewhere(_without_name(each, agent), form, agent) for each in lead_ins)


def _is_attributed_elsewhere(lead_in: str, form: str, agent: str) -> bool:
    """Return whether the words before a rating make it somebody else's, or a hypothetical one."""
    if _REPORTED.search(lead_in):
        return True
    if form == _PROPOSAL and not agent.endswith("manager"):
        return False
    is_own = _FIRST_PERSON.search(lead_in)
    if _CONDITION.search(lead_in):
        return not (is_own and form == _PROPOSAL)
    return bool(_OTHERS.search(lead_in)) and not is_own and not _OWN_HEADING.match(lead_in)


def _without_name(text: str, agent: str) -> str:
    return text.lower().replace(agent.replace("_", " "), "")
