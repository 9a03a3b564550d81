"""Checking a claim against the passage that it cites: first its quote and numbers, then by a judge."""

import re
from collections.abc import Callable, Sequence

from kobo.agents.messages import CheckedClaim, Claim, Evidence
from kobo.agents.verification.plain_text import plain
from kobo.agents.verification.stated_numbers import language_hint, numbers_stand_in

# Given pairs of a claim and its passage, it returns whether each passage supports its claim.
Judge = Callable[[Sequence[tuple[str, str]]], list[bool]]

_SHORTEST_QUOTE = 8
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


def mechanical_problem(claim: Claim, passage: Evidence | None) -> str:
    """Return why a claim fails the checks that need no model, or "" if it passes them."""
    if not claim.evidence:
        return "it cites no evidence"
    if passage is None:
        return "its citation does not exist"
    if passage.is_suspect:
        return "its passage tries to give instructions"
    if not (quote := plain(claim.quote or "").strip("\"'. ")):
        return "it has no quote"
    if len(quote) < min(_SHORTEST_QUOTE, len(plain(passage.text)) - 1) or quote not in plain(passage.text):
        return "its quote is not in the passage"
    # The numbers must be in the quote too, or one number of a passage could stand in for another.
    if not numbers_stand_in(claim.text, passage.text, quote):
        return f"a number in it is not in the quote{language_hint(claim.text, [passage.text])}"
    return ""


def without_repeats(claims: Sequence[Claim], evidence: Sequence[Evidence]) -> list[Claim]:
    """Each claim once, with its best citation. A repeat would count twice toward the draft's confidence."""
    passages = {each.label: each for each in evidence}
    copies: dict[str, list[Claim]] = {}
    for claim in claims:
        copies.setdefault(plain(claim.text).rstrip(".!"), []).append(claim)
    return [
        min(same, key=lambda claim: bool(mechanical_problem(claim, passages.get(_label(claim)))))
        for same in copies.values()
    ]


def check_claims(
    claims: Sequence[Claim], evidence: Sequence[Evidence], judge: Judge | None
) -> list[CheckedClaim]:
    """Check each claim against the passage that it cites.

    A claim that repeats a whole sentence of its passage needs no judge. Any other needs the judge's support.
    """
    passages = {each.label: each for each in evidence}
    checked, open_to_judgement = [], []
    for claim in claims:
        label = _label(claim)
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


def _label(claim: Claim) -> str:
    return (claim.evidence or "").strip("[] ").upper()


def entailment_judge(model: str) -> Judge:
    from kobo.llm.cross_encoder import open_cross_encoder

    def judge(pairs: Sequence[tuple[str, str]]) -> list[bool]:
        encoder = open_cross_encoder(model)
        best = encoder([passage for _, passage in pairs], [claim for claim, _ in pairs]).argmax(axis=1)
        return [encoder.labels[each] == "entailment" for each in best]

    return judge
