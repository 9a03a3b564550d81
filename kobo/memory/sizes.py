"""How much the memory's index, graphs and summary tree hold, in counts that reveal no document's words."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from kobo.base.clock import naive_utc
from kobo.memory.graph import all_edges
from kobo.memory.index.opening import open_index
from kobo.memory.search import Memory
from kobo.memory.summaries import summary_tree


class IndexSizes(NamedTuple):
    # Each row is a layer, its versions of items, and its passages.
    layers: Sequence[Sequence[Any]]
    vectors: int


class MapSizes(NamedTuple):
    # Each row is a graph, a relation, and its number of edges.
    edges: Sequence[Sequence[Any]]
    # Each row is a branch of the summary tree, and its number of documents.
    branches: Sequence[Sequence[Any]]


def index_sizes(memory: Memory) -> IndexSizes:
    with open_index(memory.folder) as index:
        layers = index.rows(
            "select layer, count(distinct item), count(*) from chunks join items on items.id = item "
            "group by layer"
        )
        return IndexSizes(layers, index.rows("select count(*) from vectors")[0][0])


def map_sizes(memory: Memory) -> MapSizes:
    """The sizes of the graphs and the summary tree, over the items that are visible now."""
    with open_index(memory.folder) as index:
        view = memory.view(index)
        is_visible = view.visible(naive_utc(memory.ledger.clock()), memory.settings.episode_days)
        edges = Counter((edge[0], edge[2]) for edge in all_edges(index, view, is_visible))
        branches = summary_tree(index, view, is_visible).rows() if is_visible.any() else []
        return MapSizes(
            [(*kind, count) for kind, count in sorted(edges.items())], [row[:2] for row in branches]
        )
