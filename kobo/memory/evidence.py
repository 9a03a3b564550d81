"""Evidence packs: numbered passages for a prompt, chosen to fit a budget of tokens.

Models attend least to the middle of a long prompt ("lost in the middle"), so the weakest passages go there.
"""

import math
from dataclasses import dataclass, replace
from datetime import datetime

from kobo.base.clock import naive_utc
from kobo.memory.hits import Hit, Hits
from kobo.memory.keywords import words_of

NOT_ENOUGH = "Not enough evidence."
# The rest of the budget is left for the task and the reply.
_USABLE_SHARE = 0.7
_RECENCY_HALF_LIFE_DAYS = 180
# This many of the best matches come first whatever their importance, since they are what the question is
# about.
_ALWAYS_KEPT = 2
_MIN_QUOTE_BYTES = 40


@dataclass(frozen=True)
class Passage:
    # The label to cite it by: E1 for the best match, then E2, and so on.
    label: str
    hit: Hit

    def __str__(self) -> str:
        return f"[{self.label}] {self.hit.citation}\n{self.hit.text}"


@dataclass(frozen=True)
class EvidencePack:
    # In reading order: the strongest first, the second strongest last, the weakest in the middle.
    passages: tuple[Passage, ...] = ()
    is_enough: bool = False

    @property
    def by_strength(self) -> list[Passage]:
        return sorted(self.passages, key=lambda passage: int(passage.label[1:]))

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.passages)) or NOT_ENOUGH


def count_tokens(text: str) -> int:
    """Estimate the number of tokens without a tokenizer. The estimate errs high."""
    return math.ceil(len(text.encode()) / 3)


def importance(hit: Hit, now: datetime) -> float:
    """Score a hit from 0 to 1, by how recent it is, how well linked, and whether it bears on a decision."""
    recency = 0.5 ** (max((now - naive_utc(hit.created_at)).days, 0) / _RECENCY_HALF_LIFE_DAYS)
    return 0.40 * recency + 0.35 * hit.references / (hit.references + 1) + 0.25 * hit.is_decisive


def pack_evidence(hits: Hits, budget_tokens: int, now: datetime) -> EvidencePack:
    """Fit the hits into the budget, dropping duplicates and then the least important."""
    distinct: dict[tuple[str, ...], Hit] = {}
    for hit in hits:
        distinct.setdefault(tuple(words_of(hit.text)), hit)
    ranked = list(distinct.values())
    rest = sorted(range(_ALWAYS_KEPT, len(ranked)), key=lambda rank: -importance(ranked[rank], now))
    room = int(_USABLE_SHARE * budget_tokens)
    kept: dict[int, Hit] = {}
    for rank in [*range(min(_ALWAYS_KEPT, len(ranked))), *rest]:
        hit = ranked[rank]
        label_tokens = count_tokens(f"[E{len(ranked)}] {hit.citation}\n\n\n")
        if not kept and (room - label_tokens) * 3 >= _MIN_QUOTE_BYTES:
            hit = replace(hit, text=hit.text.encode()[: (room - label_tokens) * 3].decode(errors="ignore"))
        if (tokens := label_tokens + count_tokens(hit.text)) <= room:
            kept[rank], room = hit, room - tokens
    passages = [Passage(f"E{number}", kept[rank]) for number, rank in enumerate(sorted(kept), 1)]
    return EvidencePack((*passages[::2], *reversed(passages[1::2])), hits.is_enough and bool(passages))
