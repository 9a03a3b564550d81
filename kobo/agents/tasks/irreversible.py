"""Whether a task's words ask for something that cannot be undone, such as deleting or signing.

Such a word counts unless it is plainly harmless, since a miss costs more than a needless review.
"""

import re


def _any_of(words: str) -> str:
    return f"(?:{'|'.join(words.split())})"


_GRAVE = re.compile(r"\b(?:delete|erase|purge|drop|wipe|terminate|fire|sign|wire|irreversibl\w+)\b")

# Compounds and idioms in which the word has another sense.
_OTHER_SENSE = re.compile(
    r"\b"
    + _any_of(r"""
        sign-(?:up|in|out|on|off)s? sign\s(?:ups?|ins?|out|on|language)
        drop-(?:down|off|in|out|shadow|zone|shipping)s? drop\s(?:downs?|offs?|in|by|shadows?)(?!-)
        drop\s\w+\sa\s(?:line|note|message)
        fire[\s-](?:up|drills?|alarms?)(?!-) fire-(?:safety|sales?|fighting)
        fire\s(?:(?:an?|the)\s)?(?:\w+\s)?(?:events?|webhooks?|requests?|alerts?)(?=$|\s(?:when|on|to|if)\b)
        (?:cease|sure|rapid)-fire wire[\s-](?:up(?!\sto\b)|frames?|formats?|protocols?) hard-wire
        soft[\s-]delete
    """)
    + r"\b"
)
# Where "sign up" and "sign off" commit the team, and "drop" is SQL's, whatever else is said.
_COMMITS = re.compile(
    r"(?:^|\b(?:we|i|please)\s)sign[\s-](?:up\s(?:for|to|with)|off|on)\b"
    r"|\b(?:table|database|schema|column)[\s-]drop\b"
)

# A verb is followed by its object, or follows one of these.
_BEFORE_VERB = re.compile(
    r"(?:^|\b" + _any_of(r"to we i you they please should must can will just now also let's \w+ly") + r"\s)$"
)
_OBJECT = re.compile(r"\s" + _any_of("the an? all every each our my your his her their its it them") + r"\b")
# "The delete button" is a thing, and its name does nothing.
_NAMED_THING = re.compile(
    r"[\s-]"
    + _any_of("""
        button icon link page screen dialog modal form menu endpoint handler method function feature flow
        permission confirmation rate
    """)
    + r"s?\b"
)
# As nouns, "drop", "fire" and "sign" name no action. "The wire" and "a hard delete" still do.
_BEFORE_NOUN = re.compile(
    r"\b"
    + _any_of(
        r"an? the any no our its \w+'s \d+% sharp sudden big small steep recent good bad warning dollar"
    )
    + r"\s$"
)
_HARMLESS_NOUNS = ("drop", "fire", "sign")
# What drops by itself.
_MEASURE = re.compile(
    r"\b" + _any_of("prices? revenue sales traffic churn usage rates? margins? accuracy") + r"[\s-]$"
)

_DRAFTS = re.compile(
    r"(?:(?:please|can\syou|could\syou|help\sme|first)\s)*"
    + _any_of("""
        draft write outline sketch design describe explain document summari[sz]e research
        investigate analy[sz]e compare estimate assess evaluate review proofread translate propose
    """)
    + r"\s(?!(?:is|was|has|says|shows|done|approved|complete)\b)"
)
_CARRIES_OUT = re.compile(
    r"(?:\w+ly\s|please\s)?"
    + _any_of(r"run execute apply send submit deploy do perform carry proceed go\sahead")
    + r"\b"
)
_CLAUSE_END = re.compile(r"[.!?:](?=\s|$)|[;,()\n—–]|\s-+\s|\b(?:and|then|but|so|before|after)\b|[&+]")


def is_irreversible(wording: str, is_decision: bool = False) -> bool:
    """Writing about such a step does not count, but a decision on it does, however it is put."""
    text = re.sub(r"[^\S\n]+", " ", wording.lower().replace("’", "'"))
    # These two would otherwise be cut at their "and".
    text = re.sub(r"\b(?:drag[ -](?:and|&|n)[ -]drop|fire[ -]and[ -]forget)\b", "it", text)
    clauses = [each.strip(" \"'*-") for each in _CLAUSE_END.split(text)]
    only_drafts = not is_decision and not any(_CARRIES_OUT.match(each) for each in clauses)
    return any(_acts(each) for each in clauses if not (only_drafts and _DRAFTS.match(each)))


def _acts(clause: str) -> bool:
    if _COMMITS.search(clause):
        return True
    clause = _OTHER_SENSE.sub("it", clause)
    return any(
        not _is_noun(each[0], clause[: each.start()], clause[each.end() :])
        for each in _GRAVE.finditer(clause)
    )


def _is_noun(word: str, before: str, after: str) -> bool:
    if word.startswith("irreversibl") or _BEFORE_VERB.search(before) or _OBJECT.match(after):
        return False
    if word == "drop" and _MEASURE.search(before):
        return True
    return bool(_NAMED_THING.match(after) or (word in _HARMLESS_NOUNS and _BEFORE_NOUN.search(before)))
