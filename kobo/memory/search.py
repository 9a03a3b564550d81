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
from kobo.memory.index.arrays import IndexArrays
from kobo.memory.index.interface import Index
from kobo.memory.index.opening import open_index
from kobo.memory.index.updating import Indexed, index_text, index_vectors
from kobo.memory.items import LAYERS
from kobo.memory.query import read_query
from kobo.memory.ranking import Ranking, top_places
from kobo.memory.summaries import summary_tree
from kobo.settings import MemorySettings

log = logging.getLogger("kobo")

_HITS_TO_RERANK = 20
_EVIDENCE_PASSAGES = 3
_NO_VECTOR_FACTOR = 0.85
# Each further passage from one document is discounted by this factor again, so that other documents get a
# place.
_REPEAT_FACTOR = 0.7
_SUPERSEDED_FACTOR = 0.8
_LONGEST_CHAIN = 20


class Memory:
    """A workspace's searchable memory.

    Each search first brings the index up to date with the ledger, so a document can be found as soon as it is
    imported.
    """

    def __init__(self, folder: Folder, ledger: Ledger, settings: MemorySettings) -> None:
        self.folder, self.ledger, self.settings = folder, ledger, settings
        self._view: IndexArrays | None = None
        # The warning that embeddings are unavailable, once it has been logged. They are not tried again after
        # that.
        self.notice: str | None = None

    def update(self, *, may_wait: bool = True) -> Indexed:
        """Index what is new in the ledger, and embed it.

        Unless `may_wait`, embedding is skipped while another process is doing it.
        """
        indexed = index_text(self.folder, self.ledger)
        if self.notice is None:
            try:
                index_vectors(self.folder, self.settings, may_wait=may_wait)
            except Unavailable as why:
                self._go_without_vectors(why)
        return indexed

    def view(self, index: Index) -> IndexArrays:
        """Return the index as arrays, which are read again only if it has changed."""
        view = self._view
        if view is None or view.generation != index.state().get("generation"):
            # Free the old vectors before reading the new ones.
            view = self._view = None
            view = self._view = IndexArrays(index)
        return view

    def search(
        self,
        text: str,
        k: int,
        moment: datetime,
        layers: Collection[str] | None = None,
        like: str | None = None,
    ) -> Hits:
        """Return the `k` best passages among those that were known at `moment`.

        `like` is a guess at what the answer might say. Its embedding is added to the query's, as in HyDE
        (hypothetical document embeddings).
        """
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
                index, view, is_visible, query, self._query_vector(view, query.text, like), self.settings
            )
            if query.is_broad and self.settings.use_summaries:
                return self._overview(ranking, k)
            scores = ranking.scores()
            if self.settings.reranker:
                scores = self._reranked(ranking, scores)
            scores = _promote_replacements(ranking, _diversified(view, scores, k), k)
            best = top_places(scores, k)
            return Hits(
                _hits_with_links(ranking, best, scores),
                _is_enough(ranking, top_places(scores, _EVIDENCE_PASSAGES)),
            )

    def still_holds(self, passages: Collection[tuple[str, str]], moment: datetime) -> bool:
        """Whether all these quotations, given as (doc_id, opening text), are still visible at `moment`."""
        with open_index(self.folder) as index:
            view = self.view(index)
            is_wanted = np.isin(view.doc, [view.doc_code.get(doc_id, -2) for doc_id, _ in passages])
            chunks = view.chunk[is_wanted & view.visible(moment, self.settings.episode_days)].tolist()
            texts = [text for (text,) in index.rows_among("select text from chunks where id in ({})", chunks)]
        return all(any(start in text for text in texts) for _, start in passages)

    def _query_vector(self, view: IndexArrays, text: str, like: str | None) -> np.ndarray | None:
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
        """Add a cross-encoder's ranking of the best hits to the fusion.

        It does not replace the other rankings, because it knows nothing of their matches on authors, dates
        and links.
        """
        from kobo.llm.cross_encoder import open_cross_encoder

        best = top_places(scores, _HITS_TO_RERANK)
        if len(best):
            passages = [
                ": ".join(filter(None, (hit.title, hit.author, hit.text)))
                for hit in _plain_hits(ranking, best, scores)
            ]
            logits = open_cross_encoder(self.settings.reranker)([ranking.query.text] * len(best), passages)[
                :, -1
            ]
            scores[best[np.argsort(-logits)]] += 2 / (self.settings.fusion_k + np.arange(1, len(best) + 1))
        return scores

    def _overview(self, ranking: Ranking, k: int) -> Hits:
        """Answer a broad query with the central sentence of each summary-tree branch, largest first."""
        tree = summary_tree(ranking.index, ranking.view, ranking.is_visible)
        branches, scores = (tree.children or [tree])[:k], np.zeros(len(ranking.view))
        places = np.array([branch.place for branch in branches])
        scores[places] = [branch.documents / tree.documents for branch in branches]
        hits = zip(_hits_with_links(ranking, places, scores), branches, strict=True)
        return Hits([replace(hit, text=branch.sentence) for hit, branch in hits], is_enough=True)


def _diversified(view: IndexArrays, scores: np.ndarray, k: int) -> np.ndarray:
    """Discount each document's second and later passages."""
    seen: Counter[int] = Counter()
    varied = np.zeros(len(scores))
    for place in top_places(scores, 20 * k + 200):
        varied[place] = scores[place] * _REPEAT_FACTOR ** seen[view.doc[place]]
        seen[view.doc[place]] += 1
    return varied


def _promote_replacements(ranking: Ranking, scores: np.ndarray, k: int) -> np.ndarray:
    """Give a superseded hit's score to the document that replaces it, and rank the hit below that."""
    view, waiting = ranking.view, set(ranking.view.item[top_places(scores, 2 * k)].tolist())
    pairs: list[tuple[int, int]] = []
    while waiting:
        links = ranking.graph.links(waiting, [CAUSAL])
        found = sorted(
            {(link.item, link.other) for link in links if link.relation == "superseded_by"} - set(pairs)
        )
        pairs, waiting = pairs + found, {new for _, new in found}
    # Each pass moves a score one step along a chain of replacements. Limiting the passes also ends a cycle.
    for _ in range(min(len(pairs), _LONGEST_CHAIN)):
        for old, new in (map(view.places_of_item, pair) for pair in pairs):
            if scores[new].max() <= scores[old].max():
                scores[new[np.argmax(scores[new] + 1e-3 * ranking.cosines[new])]] = scores[old].max()
                scores[old] *= _SUPERSEDED_FACTOR
    return scores


def _plain_hits(ranking: Ranking, places: np.ndarray, scores: np.ndarray) -> list[Hit]:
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


def _hits_with_links(ranking: Ranking, places: np.ndarray, scores: np.ndarray) -> list[Hit]:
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
        for hit, item in zip(_plain_hits(ranking, places, scores), items, strict=True)
    ]


def _is_enough(ranking: Ranking, best: np.ndarray) -> bool:
    return bool(len(best)) and evidence_strength(ranking, best) >= ranking.settings.enough_evidence


def evidence_strength(ranking: Ranking, best: np.ndarray) -> float:
    """Estimate how well the `best` passages cover the query, from 0 to 1.

    It is the mean of two things: their highest cosine similarity, and the share of the query's terms that
    they contain, with rare terms weighing more.
    """
    chunks, terms = ranking.view.chunk[best].tolist(), ranking.query.terms
    if not terms:
        return 0.0
    rarity, holds = np.zeros(len(terms)), np.zeros((len(terms), len(chunks)))
    for place, term in enumerate(terms):
        count, holders = ranking.count(term), ranking.index.chunks_with(term, chunks)
        rarity[place] = math.log(1 + (len(ranking.view) + 1) / (count + 1))
        holds[place] = [chunk in holders or term in ranking.authors for chunk in chunks]
    rarity /= rarity.sum()
    coverage, cosine = rarity @ holds.max(axis=1), ranking.cosines[best].max()
    # With no embedding to confirm the meaning, terms scattered over several passages prove little. So only
    # the best single passage counts.
    return float((coverage + cosine) / 2 if cosine else _NO_VECTOR_FACTOR * (rarity @ holds).max())
