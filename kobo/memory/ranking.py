"""Ranking chunks for a query, by reciprocal rank fusion of keyword, vector and graph search."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kobo.memory.edges import CAUSAL, ENTITY, SEMANTIC, entities_in
from kobo.memory.graph import Graph
from kobo.memory.index.arrays import IndexArrays
from kobo.memory.index.interface import Index
from kobo.memory.query import Query
from kobo.settings import MemorySettings

# Only this many of the best chunks in each ranking take part in the fusion.
_FUSION_DEPTH = 200
_KEYWORD_MATCHES = 1000
_COMMON_TERM_CHUNKS = 2000
_SEEDS = 3
_MAX_ITEMS_PER_TITLE = 5
# A chunk whose cosine similarity is below this gets no vector score. With no word of the query either, it is
# unrelated.
_MIN_COSINE = 0.15


@dataclass
class Ranking:
    """The scoring of one query. Each array has one element for each chunk of `view`."""

    index: Index
    view: IndexArrays
    is_visible: np.ndarray
    query: Query
    vector: np.ndarray | None
    settings: MemorySettings

    def __post_init__(self) -> None:
        self._cosines = None if self.vector is None else self.view.cosines(self.index, self.vector)

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.index, self.view, self.is_visible)

    @cached_property
    def cosines(self) -> np.ndarray:
        """Each visible chunk's cosine similarity to the query. All are zero if there are no embeddings."""
        return self._cosines() * self.is_visible if self._cosines else np.zeros(len(self.view))

    @cached_property
    def authors(self) -> dict[str, list[int]]:
        """The codes of the authors that the query names, keyed by the words that name them."""
        known = self.view.authors_by_name if self.settings.use_authors_and_dates else {}
        named = {word for name in entities_in(self.query.text) for word in (name, *name.split())}
        return {name: known[name] for name in named if name in known}

    @cached_property
    def terms(self) -> list[str]:
        """The query's terms without authors' names, unless that would leave none."""
        # In a conversation, a person's name appears mostly in what others say to them, not in what they
        # wrote.
        return [term for term in self.query.terms if term not in self.authors] or self.query.terms

    def count(self, term: str) -> int:
        """Return how many chunks contain the term."""
        if term not in self.view.word_counts:
            self.view.word_counts[term] = self.index.count_with(term)
        return self.view.word_counts[term]

    def scores(self) -> np.ndarray:
        """Return each chunk's fused score, which is zero if it is hidden or unrelated to the query."""
        settings = self.settings
        with ThreadPoolExecutor(1) as pool:
            by_vector = pool.submit(self._vector_scores)
            by_keyword = self._keyword_scores()
        signals = [self._along_threads(each) for each in (by_keyword, by_vector.result()) if each.any()]
        if len(signals) > 1:
            # Ranks hide how far ahead a match is. So also rank by the sum of the scaled scores, and give that
            # ranking as much weight as the other two together.
            signals += [np.sum([each / each.max() for each in signals], axis=0)] * 2
        fused = sum((self._reciprocal_rank(each) for each in signals), np.zeros(len(self.view)))
        for is_wanted in self._author_and_date_masks():
            if not signals:
                fused = fused + self._reciprocal_rank(is_wanted * 1.0)
            fused = fused + sum(self._reciprocal_rank(each * is_wanted) for each in signals)
        if settings.hops and fused.any():
            fused = fused + self._graph_bonus(fused) * max(len(signals), 1)
        return fused

    def _reciprocal_rank(self, scores: np.ndarray) -> np.ndarray:
        best, ranks = top_places(scores, _FUSION_DEPTH), np.zeros(len(scores))
        ranks[best] = 1 / (self.settings.fusion_k + np.arange(1, len(best) + 1))
        return ranks

    def _keyword_scores(self) -> np.ndarray:
        scores = np.zeros(len(self.view))
        if self.settings.use_keywords and self.terms:
            # In a large index the commonest words cost most of the time, and say the least.
            terms = [
                term
                for term in self.terms
                if self.count(term) < max(len(self.view) / 25, _COMMON_TERM_CHUNKS)
            ] or self.terms
            # A search as of an early date may hide most of the best matches. If so, search again with no
            # limit.
            for limit in (_KEYWORD_MATCHES, len(self.view)):
                found = np.array(self.index.keyword_scores(terms, limit)).reshape(-1, 2)
                places = np.searchsorted(self.view.chunk, found[:, 0])
                scores[places] = found[:, 1] * self.is_visible[places]
                if len(found) < limit or self.is_visible[places].sum() >= _FUSION_DEPTH:
                    break
        return scores

    def _vector_scores(self) -> np.ndarray:
        """Return how far each cosine is above the median, or zero.

        Without that baseline, `_along_threads` would raise a chunk for merely having neighbours.
        """
        if self.vector is None:
            return self.cosines
        seen = self.cosines[self.is_visible]
        usual = np.median(seen[:: len(seen) // 5000 + 1]) if len(seen) > _FUSION_DEPTH else 0
        return np.maximum(self.cosines - max(usual, _MIN_COSINE), 0)

    def _along_threads(self, scores: np.ndarray) -> np.ndarray:
        """Give each chunk a share of its neighbours' scores, since a message often answers the one before."""
        order, share = self.view.in_thread_order(self.is_visible), self.settings.thread_share
        own, thread = scores[order], self.view.thread[order]
        # A thread that holds a good match is likely to be relevant, so its chunks also share its best score.
        # A chunk in no thread counts as a thread of its own.
        best = np.zeros(self.view.thread.max() + 2)
        places = top_places(scores, _FUSION_DEPTH)
        np.maximum.at(best, self.view.thread[places], scores[places])
        gained = best[thread]
        for distance in (1, 2):
            is_pair = (thread[:-distance] == thread[distance:]) / distance
            gained[distance:] += is_pair * own[:-distance]
            gained[:-distance] += is_pair * own[distance:] / 2
        shared = scores * (1 + share)
        shared[order] = own + share * gained
        return shared

    def _author_and_date_masks(self) -> list[np.ndarray]:
        """Return masks of the chunks by an author that the query names, and from a period that it names."""
        if not self.settings.use_authors_and_dates:
            return []
        by_author = np.isin(self.view.author, [code for codes in self.authors.values() for code in codes])
        wanted = [
            each & self.is_visible
            for each in (by_author, self.query.in_period(self.view.created_at))
            if each is not None
        ]
        return [each for each in wanted if each.any()]

    def _graph_bonus(self, fused: np.ndarray) -> np.ndarray:
        """Return a bonus for items that the query names by title, and for those linked to the best hits."""
        view, settings = self.view, self.settings
        weights = {
            ENTITY: settings.entity_weight,
            CAUSAL: settings.causal_weight,
            SEMANTIC: settings.semantic_weight,
        }
        if self.query.graph in weights:
            weights[self.query.graph] *= settings.asked_graph_factor
        named: dict[int, float] = {}
        for name in set(entities_in(self.query.text)):
            if len(items := self.graph.named(name)) <= _MAX_ITEMS_PER_TITLE:
                named |= {item: max(1 / len(items), named.get(item, 0)) for item in items}
        seeds = {
            int(view.item[place]): 1 / rank
            for rank, place in reversed(list(enumerate(top_places(fused, _SEEDS), 1)))
        }
        seeds = {
            item: max(seeds.get(item, 0), named.get(item, 0) / 2) for item in seeds.keys() | named.keys()
        }
        reached = self.graph.walk(seeds, weights, settings.hops, _SEEDS)
        gains = np.zeros(len(view))
        for item in reached.keys() | named.keys():
            places = view.places_of_item(item)
            strength = max(reached.get(item, 0), named.get(item, 0) * settings.entity_weight)
            gains[places[np.argmax(fused[places] + 1e-3 * self.cosines[places])]] = min(strength, 1)
        return gains / (settings.fusion_k + 1)


def top_places(scores: np.ndarray, count: int) -> np.ndarray:
    """Return the indices of up to `count` of the highest scores above zero, best first."""
    places = np.flatnonzero(scores > 0)
    if len(places) > count:
        places = np.sort(places[np.argpartition(-scores[places], count)[:count]])
    return places[np.argsort(-scores[places], kind="stable")]
