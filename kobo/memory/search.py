"""Searching one workspace's memory as it stood at any moment."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace
from datetime import datetime

import numpy as np

from kobo.base.clock import to_utc
from kobo.base.errors import KoboError, unknown_name
from kobo.base.folder import Folder
from kobo.ledger.store import Ledger
from kobo.llm.embeddings import Unavailable, embedder_name, open_embedder
from kobo.memory.edges import CAUSAL, SEMANTIC
from kobo.memory.graph import Link
from kobo.memory.hits import Hit, Hits
from kobo.memory.index.arrays import View
from kobo.memory.index.interface import Index
from kobo.memory.index.opening import open_index
from kobo.memory.index.updating import Indexed, index_text, index_vectors
from kobo.memory.items import LAYERS
from kobo.memory.query import read_query
from kobo.memory.ranking import Ranking, top
from kobo.memory.summaries import summary_tree
from kobo.settings import MemorySettings

log = logging.getLogger("kobo")

_RERANKED = 20
_GATE_PASSAGES = 3
_WORDS_ALONE = 0.85
# Each further passage of one document counts for this much of the one before, so that others get a place.
_REPEAT_FACTOR = 0.7
_SUPERSEDED_FACTOR = 0.8
_LONGEST_CHAIN = 20


class Memory:
    """It follows the ledger by itself, so a document can be found as soon as it is imported."""

    def __init__(self, folder: Folder, ledger: Ledger, settings: MemorySettings) -> None:
        self.folder, self.ledger, self.settings = folder, ledger, settings
        self._view: View | None = None
        # Why there are no embeddings, once that has been found and said.
        self.notice: str | None = None

    def update(self, *, may_wait: bool = True) -> Indexed:
        indexed = index_text(self.folder, self.ledger)
        if self.notice is None:
            try:
                index_vectors(self.folder, self.settings, may_wait=may_wait)
            except Unavailable as why:
                self._go_without_vectors(why)
        return indexed

    def view(self, index: Index) -> View:
        view = self._view
        if view is None or view.generation != index.state().get("generation"):
            # Let go of the old vectors before reading the new.
            view = self._view = None
            view = self._view = View(index)
        return view

    def search(
        self,
        text: str,
        k: int,
        moment: datetime,
        layers: Collection[str] | None = None,
        like: str | None = None,
    ) -> Hits:
        """`like` is a passage such as the answer might be, whose vector joins the question's."""
        query = read_query(text)
        if not isinstance(k, int) or k < 1:
            raise KoboError(f"k is a whole number of 1 or more, not {k!r}.")
        if unknown := set(layers or ()) - set(LAYERS):
            raise unknown_name("layer", min(unknown), LAYERS)
        self.update(may_wait=False)
        with open_index(self.folder) as index:
            view = self.view(index)
            is_visible = view.visible(moment, self.settings.episode_days, layers)
            if not is_visible.any():
                return Hits()
            ranking = Ranking(
                index, view, is_visible, query, self._vector(view, query.text, like), self.settings
            )
            if query.is_broad and self.settings.use_summaries:
                return self._overview(ranking, k)
            scores = ranking.scores()
            if self.settings.reranker:
                scores = self._reranked(ranking, scores)
            scores = _current_first(ranking, _varied(view, scores, k), k)
            best = top(scores, k)
            return Hits(_hits(ranking, best, scores), _is_enough(ranking, top(scores, _GATE_PASSAGES)))

    def still_holds(self, passages: Collection[tuple[str, str]], moment: datetime) -> bool:
        """Whether each of these documents can be seen, and has a passage that starts so."""
        with open_index(self.folder) as index:
            view = self.view(index)
            is_wanted = np.isin(view.doc, [view.doc_code.get(doc_id, -2) for doc_id, _ in passages])
            chunks = view.chunk[is_wanted & view.visible(moment, self.settings.episode_days)].tolist()
            texts = [text for (text,) in index.rows_among("select text from chunks where id in ({})", chunks)]
        return all(any(start in text for text in texts) for _, start in passages)

    def _vector(self, view: View, text: str, like: str | None) -> np.ndarray | None:
        if (
            self.notice
            or self.settings.embeddings == "none"
            or not view.has_vectors
            or view.embedder != embedder_name(self.settings)
        ):
            return None
        try:
            vector = open_embedder(self.settings)([text, like] if like else [text]).sum(axis=0)
        except Unavailable as why:
            self._go_without_vectors(why)
            return None
        return vector / max(np.linalg.norm(vector), 1e-12)

    def _go_without_vectors(self, why: Unavailable) -> None:
        self.notice = f"Search uses keywords and graphs only, because {why}."
        log.warning(self.notice)

    def _reranked(self, ranking: Ranking, scores: np.ndarray) -> np.ndarray:
        """The cross-encoder's order is one more in the fusion, since it sees no author, date or link."""
        from kobo.llm.cross_encoder import open_cross_encoder

        best = top(scores, _RERANKED)
        if len(best):
            passages = [
                ": ".join(filter(None, (hit.title, hit.author, hit.text)))
                for hit in _passages(ranking, best, scores)
            ]
            logits = open_cross_encoder(self.settings.reranker)([ranking.query.text] * len(best), passages)[
                :, -1
            ]
            scores[best[np.argsort(-logits)]] += 2 / (self.settings.fusion_k + np.arange(1, len(best) + 1))
        return scores

    def _overview(self, ranking: Ranking, k: int) -> Hits:
        """The passage that best stands for each branch of the summary tree, the largest first."""
        tree = summary_tree(ranking.index, ranking.view, ranking.is_visible)
        branches, scores = (tree.children or [tree])[:k], np.zeros(len(ranking.view))
        places = np.array([branch.place for branch in branches])
        scores[places] = [branch.documents / tree.documents for branch in branches]
        hits = zip(_hits(ranking, places, scores), branches, strict=True)
        return Hits([replace(hit, text=branch.sentence) for hit, branch in hits], is_enough=True)


def _varied(view: View, scores: np.ndarray, k: int) -> np.ndarray:
    seen: Counter[int] = Counter()
    varied = np.zeros(len(scores))
    for place in top(scores, 20 * k + 200):
        varied[place] = scores[place] * _REPEAT_FACTOR ** seen[view.doc[place]]
        seen[view.doc[place]] += 1
    return varied


def _current_first(ranking: Ranking, scores: np.ndarray, k: int) -> np.ndarray:
    """What supersedes a hit takes its score, and the hit falls below it."""
    view, waiting = ranking.view, set(ranking.view.item[top(scores, 2 * k)].tolist())
    pairs: list[tuple[int, int]] = []
    while waiting:
        links = ranking.graph.links(waiting, [CAUSAL])
        found = sorted(
            {(link.item, link.other) for link in links if link.relation == "superseded_by"} - set(pairs)
        )
        pairs, waiting = pairs + found, {new for _, new in found}
    # A pass moves the end of a chain up by one place. The count also ends a cycle.
    for _ in range(min(len(pairs), _LONGEST_CHAIN)):
        for old, new in (map(view.places_of_item, pair) for pair in pairs):
            if scores[new].max() <= scores[old].max():
                scores[new[np.argmax(scores[new] + 1e-3 * ranking.cosines[new])]] = scores[old].max()
                scores[old] *= _SUPERSEDED_FACTOR
    return scores


def _passages(ranking: Ranking, places: np.ndarray, scores: np.ndarray) -> list[Hit]:
    chunks = ranking.view.chunk[places].tolist()
    columns = "chunks.id, doc_id, text, title, heading, source, author, created_at, layer, version"
    sql = f"select {columns} from chunks join items on items.id = item where chunks.id in ({{}})"
    rows = {row[0]: row[1:] for row in ranking.index.rows_among(sql, chunks)}
    hits = []
    for chunk, score in zip(chunks, scores[places].tolist(), strict=True):
        doc_id, text, title, heading, source, author, created_at, layer, version = rows[chunk]
        hits.append(
            Hit(doc_id, text, score, title, heading, source, author, to_utc(created_at), layer, version)
        )
    return hits


def _hits(ranking: Ranking, places: np.ndarray, scores: np.ndarray) -> list[Hit]:
    items = ranking.view.item[places].tolist()
    links: dict[int, list[Link]] = defaultdict(list)
    for link in ranking.graph.links(set(items), [CAUSAL, SEMANTIC]):
        links[link.item].append(link)
    others = {link.other for each in links.values() for link in each}
    doc_id_of = dict(ranking.index.rows_among("select id, doc_id from items where id in ({})", others))

    def related(item: int, relation: str) -> tuple[str, ...]:
        return tuple(sorted({doc_id_of[link.other] for link in links[item] if link.relation == relation}))

    return [
        replace(
            hit,
            superseded_by=related(item, "superseded_by"),
            partly_superseded_by=related(item, "partly_superseded_by"),
            contradicted_by=related(item, "contradicts"),
            references=len({link.other for link in links[item] if link.relation != "similar_to"}),
            is_decisive=hit.layer == "decision" or any(link.graph == CAUSAL for link in links[item]),
        )
        for hit, item in zip(_passages(ranking, places, scores), items, strict=True)
    ]


def _is_enough(ranking: Ranking, best: np.ndarray) -> bool:
    return bool(len(best)) and evidence_strength(ranking, best) >= ranking.settings.enough_evidence


def evidence_strength(ranking: Ranking, best: np.ndarray) -> float:
    """The mean of the top cosine and the share of the question's words, by rarity, in the best passages."""
    chunks, terms = ranking.view.chunk[best].tolist(), ranking.query.terms
    if not terms:
        return 0.0
    rarity, holds = np.zeros(len(terms)), np.zeros((len(terms), len(chunks)))
    for place, term in enumerate(terms):
        count, holders = ranking.count(term), ranking.index.chunks_with(term, chunks)
        rarity[place] = math.log(1 + (len(ranking.view) + 1) / (count + 1))
        holds[place] = [chunk in holders or term in ranking.authors for chunk in chunks]
    rarity /= rarity.sum()
    together, cosine = rarity @ holds.max(axis=1), ranking.cosines[best].max()
    # With no vector to vouch for the meaning, words scattered over several passages prove little.
    return float((together + cosine) / 2 if cosine else _WORDS_ALONE * (rarity @ holds).max())
