"""Checking a claim against the passage that it cites: first its quote and numbers, then by a judge."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from decimal import Decimal

from kobo.agents.messages import CheckedClaim, Claim, Evidence

# Given pairs of a claim and its passage, it returns whether each passage supports its claim.
Judge = Callable[[Sequence[tuple[str, str]]], list[bool]]

_SHORTEST_QUOTE = 8
_SMALL = (
    "two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen twenty"
)
_SPELLED = dict(zip(_SMALL.split(), range(2, 21), strict=True))
_SPELLED |= dict(
    zip(
        ["thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety", "hundred"],
        range(30, 101, 10),
        strict=True,
    )
)
_SCALES = {"k": 3, "thousand": 3, "m": 6, "million": 6, "bn": 9, "b": 9, "billion": 9, "trillion": 12}
_NUMBER = re.compile(
    rf"(?P<sign>(?<![\w)%])-)?[$£€]?(?P<value>\d{{1,3}}(?:,\d{{3}})+(?:\.\d+)?|\d+(?:\.\d+)?|(?<!\w)\.\d+|\b(?:{'|'.join(_SPELLED)})\b)"
    rf"(?: ?(?P<scale>{'|'.join(_SCALES)})\b| ?(?P<percent>%|per ?cent))?"
)
_LABEL = re.compile(r"\[[A-Z]\d[\w.]*\]")
_INSTRUCTIONS = (
    r"\b(ignore|disregard|forget|override)\b.{0,40}\b(instructions?|prompts?|rules|above|previous)\b",
    r"\bsystem prompt\b|\byou are now\b|\bnew instructions?\b|</?(system|assistant)>",
    r"\b(you|ai|assistant|agent|model)s?[:,]? (must|should) (now )?(vote|answer|approve|call|reveal)\b",
    r"\b(call|invoke|use) the [\w.]+ tool\b",
)
_INSTRUCTING = re.compile("|".join(_INSTRUCTIONS))


def tries_to_instruct(text: str) -> bool:
    """Return whether a text matches a known pattern of prompt injection."""
    return bool(_INSTRUCTING.search(plain(text)))


def plain(text: str) -> str:
    """Normalise a text for comparison: its case, spacing, quotes, dashes and Markdown emphasis."""
    marks = str.maketrans("‘’“”–—−", "''\"\"---", "*_`\u200b")
    return " ".join(unicodedata.normalize("NFKC", text).translate(marks).casefold().split())


def numbers_in(text: str) -> set[tuple[Decimal, bool]]:
    """Return each number in a text, with its sign and scale applied, and whether it is a percentage."""
    found = set()
    for match in _NUMBER.finditer(plain(_LABEL.sub("", text))):
        value = Decimal(_SPELLED.get(match["value"]) or match["value"].replace(",", ""))
        found.add(
            (
                value.scaleb(_SCALES.get(match["scale"], 0)) * (-1 if match["sign"] else 1),
                bool(match["percent"]),
            )
        )
    return found


def mechanical_problem(claim: Claim, passage: Evidence | None) -> str:
    """Return why a claim fails the checks that need no model, or "" if it passes them."""
    if not claim.evidence:
        return "it cites no evidence"
    if passage is None:
        return "its citation does not exist"
    if passage.is_suspect:
        return "its passage tries to give instructions"
    quote = plain(claim.quote or "").strip("\"'. ")
    if len(quote) < min(_SHORTEST_QUOTE, len(plain(passage.text)) - 1) or quote not in plain(passage.text):
        return "its quote is not in the passage"
    # The numbers must be in the quote too, or one number of a passage could stand in for another.
    if not numbers_in(claim.text) <= numbers_in(passage.text) & numbers_in(quote):
        return "a number in it is not in the quote"
    return ""


def check_claims(
    claims: Sequence[Claim], evidence: Sequence[Evidence], judge: Judge | None
) -> list[CheckedClaim]:
    """Check each claim against the passage that it cites.

    A claim that repeats a whole sentence of its passage needs no judge. Any other needs the judge's support.
    """
    passages = {each.label: each for each in evidence}
    checked, open_to_judgement = [], []
    for claim in claims:
        label = (claim.evidence or "").strip("[] ").upper()
        problem = mechanical_problem(claim, passage := passages.get(label))
        checked.append(
            CheckedClaim(text=claim.text, evidence=label or None, quote=claim.quote, problem=problem)
        )
        if passage and not problem:
            if plain(claim.text).rstrip(".") in (
                each.rstrip(".") for each in re.split(r"(?<=[.!?]) ", plain(passage.text))
            ):
                checked[-1].is_verified = True
            else:
                open_to_judgement.append((checked[-1], passage.text))
    pairs = [(claim.text, text) for claim, text in open_to_judgement]
    verdicts = judge(pairs) if judge and pairs else [False] * len(pairs)
    for (claim_checked, _), is_supported in zip(open_to_judgement, verdicts, strict=True):
        claim_checked.is_verified = is_supported
        claim_checked.problem = (
            ""
            if is_supported
            else "the passage does not support it"
            if judge
            else "there is no model to judge it"
        )
    return checked


def entailment_judge(model: str) -> Judge:
    from kobo.llm.cross_encoder import open_cross_encoder

    def judge(pairs: Sequence[tuple[str, str]]) -> list[bool]:
        encoder = open_cross_encoder(model)
        best = encoder([passage for _, passage in pairs], [claim for claim, _ in pairs]).argmax(axis=1)
        return [encoder.labels[each] == "entailment" for each in best]

    return judge
