"""Walking the stored graphs, over the items that can be seen at one moment."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from kobo.memory.edges import CAUSAL, ENTITY, NAMED, SEMANTIC, TEMPORAL
from kobo.memory.index.arrays import View
from kobo.memory.index.interface import Index

# A name that this many items share or mention says little about any of them.
_MAX_FAN = 20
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
    item: int
    graph: str
    relation: str
    other: int
    # 1 where the name points to one item alone, and less the more share it.
    strength: float


class Graph:
    def __init__(self, index: Index, view: View, is_visible: np.ndarray) -> None:
        self._index, self._view, self._is_visible = index, view, is_visible

    def named(self, name: str) -> list[int]:
        return self._visible(
            self._index.rows(
                "select item from edges where name = ? and relation = ? limit ?", name, NAMED, 10 * _MAX_FAN
            )
        )

    def links(self, items: Collection[int], graphs: Collection[str]) -> Iterator[Link]:
        """From each item to its neighbours, along edges in either direction."""
        relations = [relation for graph in graphs for relation in _RELATIONS[graph]]
        for item, graph, relation, name in self._index.rows_among(
            "select item, graph, relation, name from edges where item in ({})", items
        ):
            if relation == NAMED:
                sql = "select item, graph, relation from edges where name = ? and relation in ({}) limit 200"
                rows = self._index.rows_among(sql, relations, name)
                seen = set(self._visible(rows)) - {item}
                for other, its_graph, its_relation in rows:
                    if other in seen and (len(seen) <= _MAX_FAN or its_relation in _OPPOSITES):
                        yield Link(
                            item,
                            its_graph,
                            _OPPOSITES.get(its_relation, its_relation),
                            other,
                            1 / (1 + len(seen)),
                        )
            elif graph in graphs and len(others := self.named(name)) <= _MAX_FAN:
                yield from (
                    Link(item, graph, relation, other, 1 / len(others)) for other in others if other != item
                )

    def walk(
        self, seeds: Mapping[int, float], weights: Mapping[str, float], hops: int, width: int
    ) -> dict[int, float]:
        """How strongly each item is reached from the seeds, fading with each hop."""
        reached: dict[int, float] = defaultdict(float)
        frontier, left = dict(seeds), set(seeds)
        for _ in range(hops):
            step: dict[int, float] = defaultdict(float)
            for link in self.links(frontier, [graph for graph, weight in weights.items() if weight]):
                step[link.other] = max(
                    step[link.other], frontier[link.item] * weights[link.graph] * link.strength
                )
            for item, strength in step.items():
                reached[item] = max(reached[item], strength)
            best = sorted(step.keys() - left, key=lambda item: (-step[item], item))[:width]
            frontier = {item: step[item] / 2 for item in best}
            left.update(best)
        return reached

    def _visible(self, rows: list[tuple]) -> list[int]:
        return [row[0] for row in rows if self._is_visible[self._view.first_place[row[0]]]]


def all_edges(
    index: Index, view: View, is_visible: np.ndarray
) -> Iterator[tuple[str, str, str, str, str, str]]:
    """Each edge as graph, doc_id, relation, target, source and time, which is its later end's."""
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
