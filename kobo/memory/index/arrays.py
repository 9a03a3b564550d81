"""The index's metadata and vectors as NumPy arrays, which a search filters and scores in memory."""

from collections.abc import Callable, Collection
from datetime import datetime
from functools import cached_property

import numpy as np

from kobo.memory.edges import entity_name
from kobo.memory.index.interface import Index
from kobo.memory.items import EPISODE
from kobo.scoring.running_sums import FOREVER, MOMENT, days


class IndexArrays:
    """One state of the index, as arrays with an element for each chunk, in order of chunk id.

    A chunk's "place" is its position in these arrays. Text columns are held as integer codes, with -1 for
    none.
    """

    def __init__(self, index: Index) -> None:
        state = index.state()
        self.generation, self.embedder = state.get("generation"), state.get("embedder")
        columns = (
            "chunks.id, item, doc_id, layer, author, thread, created_at, known_from, known_until, recorded_at"
        )
        rows = index.rows(f"select {columns} from chunks join items on items.id = item order by chunks.id")
        chunk, item, doc_id, layer, author, thread, *moments = zip(*rows, strict=True) if rows else [()] * 10
        self.chunk, self.item = np.array(chunk, int), np.array(item, int)
        self.doc, self.doc_code = _coded(doc_id)
        self.layer, self.layer_code = _coded(layer)
        self.author, self.author_code = _coded(author)
        self.thread, _ = _coded(thread)
        self.created_at, self.known_from, self.known_until, self.recorded_at = map(_moments, moments)
        self.has_vectors = bool(index.rows("select 1 from vectors limit 1"))
        self._vectors: np.ndarray | None = None
        self._by_item = np.argsort(self.item, kind="stable")
        self._sorted_items = self.item[self._by_item]
        self.first_place = dict(zip(reversed(item), range(len(item) - 1, -1, -1), strict=True))
        # A cache of how many chunks contain each word that has been searched for.
        self.word_counts: dict[str, int] = {}
        threaded = np.flatnonzero(self.thread >= 0)
        self._by_thread = threaded[
            np.lexsort((self.item[threaded], self.created_at[threaded], self.thread[threaded]))
        ]

    def __len__(self) -> int:
        return len(self.chunk)

    def visible(
        self, moment: datetime, episode_days: int, layers: Collection[str] | None = None
    ) -> np.ndarray:
        """Return a mask of the chunks that are current at `moment` and, if given, in one of `layers`.

        An episode expires `episode_days` after it was recorded, or never if that is 0.
        """
        then = np.datetime64(moment, "us")
        is_visible = (np.maximum(self.known_from, self.created_at) <= then) & (then < self.known_until)
        if episode_days:
            is_visible &= (self.layer != self.layer_code.get(EPISODE, -2)) | (
                then < self.recorded_at + days(episode_days)
            )
        if layers is not None:
            is_visible &= np.isin(self.layer, [self.layer_code.get(name, -2) for name in layers])
        return is_visible

    def cosines(self, index: Index, vector: np.ndarray) -> Callable[[], np.ndarray]:
        """Return a function that gives each chunk's cosine similarity to `vector`.

        The function does not use the index's connection, so another thread may call it.
        """
        if (found := index.cosines(vector, self.chunk)) is not None:
            return lambda: found
        vectors = self._vectors = read_vectors(index, self.chunk) if self._vectors is None else self._vectors
        # A matrix product would start BLAS threads, which spin when idle and slow the rest of the search.
        return lambda: np.einsum("ij,j->i", vectors, vector)

    def places_of_item(self, item: int) -> np.ndarray:
        first, last = np.searchsorted(self._sorted_items, [item, item + 1])
        return self._by_item[first:last]

    def in_thread_order(self, is_visible: np.ndarray) -> np.ndarray:
        """Return the places of the visible chunks, by thread and then by time. This is the temporal graph."""
        return self._by_thread[is_visible[self._by_thread]]

    @cached_property
    def authors_by_name(self) -> dict[str, list[int]]:
        """Authors' codes, keyed by the whole name and by each word of it that has three letters or more."""
        found: dict[str, list[int]] = {}
        for author, code in self.author_code.items():
            name = entity_name(author)
            for each in {name, *(word for word in name.split() if len(word) > 2)}:
                found.setdefault(each, []).append(code)
        return found


def read_vectors(index: Index, chunks: np.ndarray) -> np.ndarray:
    """Return a matrix with a row for each of these chunk ids. A chunk with no vector gets zeros."""
    place_of = {chunk: place for place, chunk in enumerate(chunks.tolist())}
    vectors = np.zeros((len(chunks), 0), np.float32)
    for chunk, vector in index.vectors():
        if not vectors.shape[1]:
            vectors = np.zeros((len(chunks), len(vector)), np.float32)
        if chunk in place_of:
            vectors[place_of[chunk]] = vector
    return vectors


def _coded(values: tuple[str | None, ...]) -> tuple[np.ndarray, dict[str, int]]:
    """Return an integer code for each value, with -1 for None, and the mapping from value to code."""
    code_of: dict[str, int] = {}
    return np.array(
        [-1 if each is None else code_of.setdefault(each, len(code_of)) for each in values], int
    ), code_of


def _moments(stamps: tuple[str | None, ...]) -> np.ndarray:
    """Parse the ledger's timestamps. A missing one becomes FOREVER."""
    return np.array([each[:-1] if each else str(FOREVER) for each in stamps], MOMENT)
