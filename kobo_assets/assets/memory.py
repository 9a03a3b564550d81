"""The team's memory. These assets show counts, and never a document's words."""

from collections import Counter

import dagster as dg

from kobo.base.clock import naive_utc
from kobo.memory.graph import all_edges
from kobo.memory.index.opening import open_index
from kobo.memory.search import Memory
from kobo.memory.summaries import summary_tree
from kobo.settings.workspace import written_settings
from kobo_assets.assets.metadata import rows_metadata
from kobo_assets.assets.table_assets import CADENCE_TAG
from kobo_assets.resources.workspace import WorkspaceResource


def _memory(workspace: WorkspaceResource) -> Memory:
    return Memory(workspace.folder, workspace.ledger(), written_settings(workspace.folder).memory)


@dg.asset(
    # After the snapshot, so that scores never wait for it.
    deps=["raw_decisions", "raw_outcomes", "raw_reviews", "snapshot"],
    group_name="memory",
    kinds={"sqlite"},
    tags={CADENCE_TAG: "daily"},
)
def search_index(context: dg.AssetExecutionContext, workspace: WorkspaceResource) -> dg.MaterializeResult:
    """Keywords, vectors and edges for each new document, decision, outcome and review."""
    memory = _memory(workspace)
    indexed = memory.update()
    if memory.notice:
        context.log.warning(memory.notice)
    with open_index(workspace.folder) as index:
        rows = index.rows(
            "select layer, count(distinct item), count(*) from chunks join items on items.id = "
            "item group by layer"
        )
        vectors = index.rows("select count(*) from vectors")[0][0]
    metadata = rows_metadata(sum(row[2] for row in rows), ["layer", "versions", "passages"], rows)
    return dg.MaterializeResult(
        metadata=metadata | {"added": indexed.added, "removed": indexed.removed, "vectors": vectors}
    )


@dg.multi_asset(
    specs=[
        dg.AssetSpec(
            name,
            deps=["search_index"],
            description=about,
            group_name="memory",
            kinds={"python"},
            tags={CADENCE_TAG: "weekly"},
        )
        for name, about in {
            "memory_graphs": "The semantic, temporal, causal and entity graphs. `kobo graph` prints "
            "their edges.",
            "summary_tree": "The branches that serve broad questions. `kobo graph --summaries` prints them.",
        }.items()
    ]
)
def memory_maps(workspace: WorkspaceResource) -> tuple[dg.MaterializeResult, dg.MaterializeResult]:
    memory = _memory(workspace)
    with open_index(workspace.folder) as index:
        view = memory.view(index)
        is_visible = view.visible(naive_utc(memory.ledger.clock()), memory.settings.episode_days)
        edges = Counter((edge[0], edge[2]) for edge in all_edges(index, view, is_visible))
        branches = (
            [row[:2] for row in summary_tree(index, view, is_visible).rows()] if is_visible.any() else []
        )
    counts = [(*kind, count) for kind, count in sorted(edges.items())]
    return (
        dg.MaterializeResult(
            asset_key="memory_graphs",
            metadata=rows_metadata(edges.total(), ["graph", "relation", "edges"], counts),
        ),
        dg.MaterializeResult(
            asset_key="summary_tree", metadata=rows_metadata(len(branches), ["branch", "documents"], branches)
        ),
    )
