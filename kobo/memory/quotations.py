"""Answering without a model, by quoting the best passages."""

from kobo.memory.evidence import EvidencePack, Passage

PASSAGES_SEARCHED = 4
# A passage that scores far below the best adds nothing to the answer.
_SHARE_OF_BEST_SCORE = 0.7


def passages_to_quote(pack: EvidencePack) -> list[Passage]:
    """The passages that score close to the best, the strongest first. None if the evidence is too weak."""
    ranked = pack.by_strength if pack.is_enough else []
    return [each for each in ranked if each.hit.score >= _SHARE_OF_BEST_SCORE * ranked[0].hit.score]
