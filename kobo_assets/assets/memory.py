"""The team's memory. These assets show counts, and never a document's words."""

import dagster as dg

from kobo.memory.sizes import index_sizes, map_sizes
from kobo_assets.assets.table_assets import CADENCE_TAG
from kobo_assets.metadata import rows_metadata
from kobo_assets.resources.workspace import WorkspaceResource


@dg.asset(
    # It does not read the snapshot, but comes after it, so that scores never wait for the index.
    deps=["ledger", "snapshot"],
    group_name="memory",
    kinds={"sqlite"},
    tags={CADENCE_TAG: "daily"},
)
def search_index(context: dg.AssetExecutionContext, workspace: WorkspaceResource) -> dg.MaterializeResult:
    """Keywords, vectors and edges for each new document, decision, outcome and review."""
    memory = workspace.session().memory
    indexed = memory.update()
    if memory.notice:
        context.log.warning(memory.notice)
    layers, vectors = index_sizes(memory)
    metadata = rows_metadata(sum(row[2] for row in layers), ["layer", "versions", "passages"], layers)
    return dg.MaterializeResult(
        metadata=metadata | {"added": indexed.added, "removed": indexed.removed, "vectors": vectors}
    )


@dg.multi_asset(
    specs=[
        dg.AssetSpec(
            name,
            deps=["ledger", "search_index"],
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
    edges, branches = map_sizes(workspace.session().memory)
    return (
        dg.MaterializeResult(
            asset_key="memory_graphs",
            metadata=rows_metadata(sum(row[2] for row in edges), ["graph", "relation", "edges"], edges),
        ),
        dg.MaterializeResult(
            asset_key="summary_tree", metadata=rows_metadata(len(branches), ["branch", "documents"], branches)
        ),
    )
