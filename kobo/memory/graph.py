"""Following edges between items, using only the items that are visible at one moment."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from kobo.memory.edges import CAUSAL, ENTITY, NAMED, SEMANTIC, TEMPORAL
from kobo.memory.index.arrays import IndexArrays
from kobo.memory.index.interface import Index

# A name that more items than this share or mention says little about any of them, and is not followed.
_MAX_ITEMS_PER_NAME = 20
_OPPOSITES = {
    "supersedes": "superseded_by",
    "partly_supersedes": "partly_superseded_by",
    "caused": "caused_by",
}
_OPPOSITES |= {second: first for first, second in _OPPOSITES.items()}
_RELATIONS = {
    CAUSAL: [*_OPPOSITES, "contradicts"],
    ENTITY: ["mentions", "written_by"],
    SEMANTIC: ["refers_to", "similar_to"],
}


class Link(NamedTuple):
    """An edge resolved to the items at its two ends. `relation` reads from `item` to `other`."""

    item: int
    graph: str
    relation: str
    other: int
    # At most 1, and lower the more items share or mention the name that joins the two.
    strength: float


class Graph:
    """The index's edges, limited to the items whose chunks are marked in `is_visible`."""

    def __init__(self, index: Index, view: IndexArrays, is_visible: np.ndarray) -> None:
        self._index, self._view, self._is_visible = index, view, is_visible

    def named(self, name: str) -> list[int]:
        """Return the visible items that go by this name."""
        return self._visible(
            self._index.rows(
                "select item from edges where name = ? and relation = ? limit ?",
                name,
                NAMED,
                10 * _MAX_ITEMS_PER_NAME,
            )
        )

    def links(self, items: Collection[int], graphs: Collection[str]) -> Iterator[Link]:
        """Yield the links from each item to its neighbours, following edges in both directions."""
        relations = [relation for graph in graphs for relation in _RELATIONS[graph]]
        for item, graph, relation, name in self._index.rows_among(
            "select item, graph, relation, name from edges where item in ({})", items
        ):
            if relation == NAMED:
                sql = "select item, graph, relation from edges where name = ? and relation in ({}) limit 200"
                rows = self._index.rows_among(sql, relations, name)
                seen = set(self._visible(rows)) - {item}
                for other, its_graph, its_relation in rows:
                    if other in seen and (len(seen) <= _MAX_ITEMS_PER_NAME or its_relation in _OPPOSITES):
                        yield Link(
                            item,
                            its_graph,
                            _OPPOSITES.get(its_relation, its_relation),
                            other,
                            1 / (1 + len(seen)),
                        )
            elif graph in graphs and len(others := self.named(name)) <= _MAX_ITEMS_PER_NAME:
                yield from (
                    Link(item, graph, relation, other, 1 / len(others)) for other in others if other != item
                )

    def walk(
        self, seeds: Mapping[int, float], weights: Mapping[str, float], hops: int, width: int
    ) -> dict[int, float]:
        """Return how strongly each item is reached from the `seeds`, by spreading activation.

        A link passes on its item's strength, scaled by its own and by its graph's weight. After each hop the
        `width` strongest new items go on, at half strength.
        """
        reached: dict[int, float] = defaultdict(float)
        frontier, visited = dict(seeds), set(seeds)
        for _ in range(hops):
            step: dict[int, float] = defaultdict(float)
            for link in self.links(frontier, [graph for graph, weight in weights.items() if weight]):
                step[link.other] = max(
                    step[link.other], frontier[link.item] * weights[link.graph] * link.strength
                )
            for item, strength in step.items():
                reached[item] = max(reached[item], strength)
            best = sorted(step.keys() - visited, key=lambda item: (-step[item], item))[:width]
            frontier = {item: step[item] / 2 for item in best}
            visited.update(best)
        return reached

    def _visible(self, rows: list[tuple]) -> list[int]:
        return [row[0] for row in rows if self._is_visible[self._view.first_place[row[0]]]]


def all_edges(
    index: Index, view: IndexArrays, is_visible: np.ndarray
) -> Iterator[tuple[str, str, str, str, str, str]]:
    """Yield each visible edge as (graph, doc_id, relation, target, source, time).

    The time is when the later of its two ends became known.
    """
    seen = set(view.item[is_visible].tolist())
    items = {
        row[0]: row[1:]
        for row in index.rows("select id, doc_id, source, known_from from items")
        if row[0] in seen
    }
    named = defaultdict(list)
    for item, name in index.rows("select item, name from edges where relation = ?", NAMED):
        if item in items:
            named[name].append(items[item])
    for item, graph, relation, name, basis in index.stream(
        "select item, graph, relation, name, basis from edges"
    ):
        if item in items and relation != NAMED:
            doc_id, source, known_from = items[item]
            if graph == ENTITY:
                yield graph, doc_id, relation, name, f"{basis} of {source}", known_from
            else:
                for other, _, other_from in named[name]:
                    yield graph, doc_id, relation, other, f"{basis} of {source}", max(known_from, other_from)
    for earlier, later in pairwise(view.in_thread_order(is_visible)):
        if view.thread[earlier] == view.thread[later] and view.item[earlier] != view.item[later]:
            doc_id, source, known_from = items[view.item[later]]
            yield TEMPORAL, doc_id, "follows", items[view.item[earlier]][0], f"thread of {source}", known_from
